//! `upgauge.yaml`: the arguments of `upgauge upgrade`, for each of a repository's clusters and charts. It is read by
//! the scenario language's reader, so that its problems and its schema are like a scenario's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::fields::{self, Fields};
use super::reader::{Reader, Workspace, all};
use super::{CheckDefinition, Library, Problems, assemble, files, grammar, scalar, time};
use crate::Seconds;
use crate::policy::FindingWaiver;
use crate::problem::{Location, Place, Read};
use crate::yaml::Node;

pub const FILE: &str = "upgauge.yaml";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Configuration {
    pub flux: Option<String>,
    pub kubernetes: Option<String>,
    pub defaults: Settings,
    /// In the file's order. Each has the defaults in it.
    pub cases: Vec<(String, Settings)>,
}

/// The paths of files are joined to the folder of the configuration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub path: Option<String>,
    pub only: Vec<String>,
    pub real: Vec<String>,
    pub chart: Option<String>,
    pub values: Vec<PathBuf>,
    pub namespace: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub stubs: Vec<PathBuf>,
    pub sources: BTreeMap<String, PathBuf>,
    pub mirrors: BTreeMap<String, String>,
    pub waivers: Vec<FindingWaiver>,
    pub offline: bool,
    pub auto_stubs: bool,
    pub changed: bool,
    pub time_scale: Option<f64>,
    pub nodes: Option<u32>,
    pub no_canary: bool,
    pub no_second_render: bool,
    pub no_fresh_install: bool,
    pub rollback: bool,
    pub fail_on_warning: bool,
    pub stuck_imports: bool,
    pub slow_source: Option<Seconds>,
    pub kill_controller: bool,
}

/// A scenario may have the same file name, and is told apart by its steps.
pub fn is_configuration(path: &Path) -> bool {
    let has_steps =
        || std::fs::read_to_string(path).is_ok_and(|text| text.lines().any(|it| it.starts_with("steps:")));
    path.file_name().is_some_and(|name| name == FILE) && path.is_file() && !has_steps()
}

/// The JSON Schema for editors.
pub fn schema(checks: &[CheckDefinition]) -> Value {
    super::schema::of_table("upgauge.yaml", &grammar::CONFIGURATION, checks)
}

pub fn load(library: &Library, path: &Path) -> Result<Configuration, Problems> {
    let workspace = Workspace::new(library);
    let configuration = read(&Reader::new(&workspace), Location::Disk(path.to_owned()));
    // The URL of a source or a mirror may hold a password.
    workspace.log.conclude(configuration).map_err(Problems::without_excerpts)
}

fn read(r: &Reader, location: Location) -> Read<Configuration> {
    let root = files::definition(r, &Place::start_of(location.clone(), String::new()), &location)?;
    let top = fields::of(r, &root, &grammar::CONFIGURATION)?;
    let defaults = top.optional("defaults", |r, node| {
        Ok(settings(&fields::of(r, node, &grammar::DEFAULTS)?, Settings::default()))
    });
    let defaults = defaults.unwrap_or_default();
    let entries = top.optional("cases", Reader::map).unwrap_or_default();
    let cases = entries.iter().enumerate().map(|(index, (key, node))| {
        // Some file systems do not tell `A` from `a`.
        if entries[..index].iter().any(|(other, _)| other.key().to_lowercase() == key.key().to_lowercase()) {
            r.refuse(key, format!("two cases are named `{}`", key.key()), "");
        }
        let (name, case) = (scalar::folder_name(r, key), case(r, node, &defaults));
        Ok((name?, case?))
    });
    let (flux, kubernetes) = (top.optional("flux", scalar::text), top.optional("kubernetes", scalar::text));
    Ok(Configuration { flux, kubernetes, cases: all(cases)?, defaults })
}

fn case(r: &Reader, node: &Node, defaults: &Settings) -> Read<Settings> {
    let fields = fields::of(r, node, &grammar::UPGRADE)?;
    let case = Settings {
        path: fields.optional("path", scalar::text),
        only: fields.optional("only", |r, node| r.several(node, scalar::text)).unwrap_or_default(),
        real: fields.optional("real", |r, node| r.several(node, scalar::text)).unwrap_or_default(),
        chart: fields.optional("chart", scalar::text),
        values: fields.optional("values", |r, node| r.several(node, file)).unwrap_or_default(),
        namespace: fields.optional("namespace", namespace),
        ..settings(&fields, defaults.clone())
    };
    match fields.choice()?.0 {
        "path" => ["values", "namespace"].into_iter().for_each(|key| fields.forbid(key, "path")),
        _ => fields.forbid("only", "chart"),
    }
    Ok(case)
}

/// Lists and maps add to the defaults, and anything else takes their place.
fn settings(fields: &Fields, mut defaults: Settings) -> Settings {
    let switch = |key, default| fields.optional(key, scalar::boolean).unwrap_or(default);
    let sources = fields.optional("sources", |r, node| r.by_key(node, |_, value| path(r, value)));
    let mirrors = fields.optional("mirrors", |r, node| r.by_key(node, |_, value| scalar::text(r, value)));
    defaults.stubs.extend(fields.optional("stubs", |r, node| r.several(node, file)).unwrap_or_default());
    defaults.waivers.extend(fields.optional("waivers", assemble::waivers).unwrap_or_default());
    defaults.sources.extend(sources.unwrap_or_default());
    defaults.mirrors.extend(mirrors.unwrap_or_default());
    Settings {
        from: fields.optional("from", scalar::text).or(defaults.from),
        to: fields.optional("to", scalar::text).or(defaults.to),
        offline: switch("offline", defaults.offline),
        auto_stubs: switch("autoStubs", defaults.auto_stubs),
        changed: switch("changed", defaults.changed),
        time_scale: fields.optional("timeScale", time_scale).or(defaults.time_scale),
        nodes: fields.optional("nodes", |r, node| scalar::integer(r, node, 1..=100)).or(defaults.nodes),
        no_canary: !switch("canary", !defaults.no_canary),
        no_second_render: !switch("secondRender", !defaults.no_second_render),
        no_fresh_install: !switch("freshInstall", !defaults.no_fresh_install),
        rollback: switch("rollback", defaults.rollback),
        fail_on_warning: switch("failOnWarning", defaults.fail_on_warning),
        stuck_imports: switch("stuckImports", defaults.stuck_imports),
        slow_source: fields.optional("slowSource", time::written).or(defaults.slow_source),
        kill_controller: switch("killController", defaults.kill_controller),
        ..defaults
    }
}

fn path(r: &Reader, node: &Node) -> Read<PathBuf> {
    match files::locate(r, node)? {
        Location::Disk(path) => Ok(path),
        Location::Builtin(_) => Err(r.mismatch(node, "a path on disk")),
    }
}

fn file(r: &Reader, node: &Node) -> Read<PathBuf> {
    let path = path(r, node)?;
    let hint = "a path is relative to the folder of this file";
    if path.is_file() {
        Ok(path)
    } else {
        Err(r.refuse(node, format!("`{}` is not a file", path.display()), hint))
    }
}

fn namespace(r: &Reader, node: &Node) -> Read<String> {
    let name = scalar::kubernetes_name(r, node)?;
    if name.len() > 63 || name.contains('.') {
        Err(r.mismatch(node, "the name of a namespace"))
    } else {
        Ok(name)
    }
}

fn time_scale(r: &Reader, node: &Node) -> Read<f64> {
    let scale = time::scale(r, node)?;
    if scale >= 1.0 { Ok(scale) } else { Err(r.mismatch(node, "a number of at least 1")) }
}
