//! The scenario language: from the YAML that a user writes to one [`CasePlan`] for each case.
//!
//! `grammar` lists every key once, for the readers and for the JSON Schema. The readers note a problem and go
//! on, so that one pass finds them all.

mod assemble;
mod cases;
mod catalogue;
mod checks;
pub mod configuration;
mod fields;
mod files;
mod flux;
mod grammar;
mod images;
mod manifest;
mod moments;
mod placeholder;
mod platform;
mod reader;
mod scalar;
mod schema;
mod script;
mod starter;
mod steps;
mod subject;
mod time;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::catalogue::{CheckDefinition, RecordStep};
use self::reader::{Reader, Workspace};
pub use self::schema::{schema, schema_with};
pub use self::script::{Item, Script, script};
pub use self::starter::{starter, starter_with};
use crate::check::Rule;
use crate::check::defaults::DefaultCheck;
use crate::plan::{CasePlan, Files};
use crate::problem::{Location, Log, Place, Read};
pub use crate::problem::{Problem, Problems};
use crate::yaml;

/// A folder that holds a file of this name is a ref that a scenario serves. No file in it is a scenario.
pub const REF_FILE: &str = "ref.yaml";

/// What is inside the binary: files, by their paths in the repository, and the default checks.
#[derive(Clone, Debug)]
pub struct Library {
    files: BTreeMap<String, Cow<'static, [u8]>>,
    checks: Vec<CheckDefinition>,
}

impl Default for Library {
    fn default() -> Self {
        Self::new(BTreeMap::new())
    }
}

impl Library {
    /// It knows the checks of [`DefaultCheck::ALL`].
    pub fn new(files: BTreeMap<String, &'static [u8]>) -> Self {
        let files = files.into_iter().map(|(path, bytes)| (path, bytes.into())).collect();
        Self { files, checks: DefaultCheck::ALL.map(CheckDefinition::released).into() }
    }

    /// Scenarios may name these default checks, and no others.
    pub fn with_checks(self, checks: Vec<CheckDefinition>) -> Self {
        Self { checks, ..self }
    }

    fn definition(&self, rule: &Rule) -> Option<&CheckDefinition> {
        let (name, _) = rule.as_default()?;
        self.checks.iter().find(|check| check.name == name)
    }

    /// With one more scenario, from the files of its folder.
    pub fn with_scenario(mut self, name: &str, files: Files) -> Self {
        let placed = files.into_iter().map(|(path, it)| (format!("scenarios/{name}/{path}"), it.0.into()));
        self.files.extend(placed);
        self
    }

    /// The names of the built-in scenarios, sorted.
    pub fn scenarios(&self) -> Vec<String> {
        let names = self
            .files
            .keys()
            .filter_map(|path| path.strip_prefix("scenarios/")?.strip_suffix("/scenario.yaml"));
        let mut names: Vec<String> = names.filter(|name| !name.contains('/')).map(str::to_owned).collect();
        names.sort();
        names
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// One of [`Library::scenarios`].
    Builtin(String),
    File(PathBuf),
}

impl Origin {
    fn location(&self) -> Location {
        match self {
            Self::Builtin(name) => Location::Builtin(format!("scenarios/{name}/scenario.yaml")),
            Self::File(path) => Location::Disk(path.clone()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The cases to plan; all of them when empty. A name that the scenario lacks is ignored.
    pub case: Vec<String>,
    /// Parameters, which override a case's own. One that the scenario does not declare is ignored.
    pub set: Vec<(String, String)>,
    pub time_scale: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub name: String,
    pub description: String,
    /// The names of the declared parameters.
    pub parameters: Vec<String>,
    /// Of every case, planned or not.
    pub case_names: Vec<String>,
    pub plans: Vec<CasePlan>,
}

pub fn load(library: &Library, origin: &Origin, options: &Options) -> Result<Scenario, Problems> {
    let workspace = Workspace::new(library);
    let scenario = read(&Reader::new(&workspace), origin.location(), options);
    time::report_tightest(&workspace);
    workspace.log.conclude(scenario)
}

fn read(r: &Reader, location: Location, options: &Options) -> Read<Scenario> {
    let start = Place::start_of(location.clone(), String::new());
    let root = files::definition(r, &start, &location)?;
    if root.get("versions").is_some() && root.get("steps").is_none() {
        let hint = "give the scenario that names it under `platform`";
        return Err(r.refuse(&root, "this is a platform file, not a scenario", hint));
    }
    let top = fields::of(r, &root, &grammar::SCENARIO)?;
    let name = top.required("name", scalar::folder_name);
    let description = top.optional("description", scalar::prose).unwrap_or_default();
    let parameters = top.optional("parameters", cases::parameters).unwrap_or_default();
    let cases = cases::expand(&top, &parameters, options);
    let plans: Vec<Read<CasePlan>> = cases
        .iter()
        .filter(|case| options.case.is_empty() || options.case.contains(&case.name))
        .map(|case| case.plan(&top, name.as_deref().unwrap_or_default(), &description))
        .collect();
    Ok(Scenario {
        name: name?,
        description,
        parameters: parameters.into_iter().map(|parameter| parameter.name).collect(),
        case_names: cases.into_iter().map(|case| case.name).collect(),
        plans: plans.into_iter().collect::<Read<_>>()?,
    })
}

/// Tells a scenario from the manifests and platform files beside it. A broken scenario counts as one, so
/// that it is reported and not passed over.
pub fn is_scenario(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    if path.file_name().is_some_and(|name| name == "scenario.yaml") {
        return true;
    }
    if configuration::is_configuration(path) {
        return false;
    }
    let Ok(bytes) = files::read_disk(path, files::LARGEST_YAML) else { return false };
    let log = Log::default();
    let start = yaml::decode(&log, Location::Disk(path.to_owned()), &bytes);
    let documents = start.as_ref().ok().and_then(|start| yaml::parse(&log, start).ok());
    let text =
        start.map_or_else(|_| String::from_utf8_lossy(&bytes).into(), |start| start.source.text.clone());
    let has = |key: &str| match &documents {
        Some(documents) if documents.iter().all(yaml::Node::is_map) => {
            documents.iter().any(|document| document.get(key).is_some())
        }
        _ => text.lines().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'))),
    };
    (has("upgauge") && !has("versions")) || (has("steps") && has("checks"))
}
