//! The files of a scenario, held in memory until they are run or saved.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde_json::Value;
use upgauge_kube::object::text;
use upgauge_model::plan::{CasePlan, Content, Files, GIT_URL, ORIGIN_URL};
use upgauge_model::scenario::{self, Library, Options, Origin};
use upgauge_model::{archive, yaml};

use crate::error::Error;

pub const NAME: &str = "upgrade";

#[derive(Default)]
pub struct Folder(Files);

/// With every `${` made literal, but for the URLs of upgauge's server.
pub fn escaped(value: &Value) -> String {
    let all = yaml::to_string(value).replace("${", "$${");
    [GIT_URL, ORIGIN_URL].into_iter().fold(all, |text, url| text.replace(&format!("${url}"), url))
}

impl Folder {
    pub fn add(&mut self, path: &str, text: String) {
        self.0.insert(path.to_owned(), Content(text.into_bytes()));
    }

    pub fn set_waivers(&mut self, waivers: &Value) {
        let is_first = self
            .0
            .insert("waivers.yaml".to_owned(), Content(yaml::to_string(waivers).into_bytes()))
            .is_none();
        if let Some(scenario) = self.0.get_mut("scenario.yaml").filter(|_| is_first) {
            scenario.0.extend(b"\nwaivers: waivers.yaml\n");
        }
    }

    /// These return the folder's name from `base`, or null if there is nothing to put in it.
    pub fn add_files(&mut self, base: &str, name: &str, files: Files) -> Value {
        let named = (!files.is_empty()).then_some(name);
        let below = |path: String| format!("{base}/{name}/{path}").trim_start_matches('/').to_owned();
        self.0.extend(files.into_iter().map(|(path, content)| (below(path), content)));
        named.into()
    }

    /// One file for each, since a few real CRDs together would pass the limit of one.
    pub fn add_objects<'a>(
        &mut self,
        base: &str,
        name: &str,
        objects: impl IntoIterator<Item = &'a Value>,
    ) -> Value {
        let file = |(number, object): (usize, &Value)| {
            let label =
                format!("{}-{}", text(object, "/kind"), text(object, "/metadata/name")).to_lowercase();
            let label = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            (format!("{number:04}-{label:.80}.yaml"), Content(escaped(object).into_bytes()))
        };
        self.add_files(base, name, (1..).zip(objects).map(file).collect())
    }

    /// Read as `upgauge run` reads the saved folder, so that the two are the same run.
    pub fn plan(&self) -> Result<CasePlan, Error> {
        let library = Library::default()
            .with_checks(upgauge_check::default_checks())
            .with_scenario(NAME, self.0.clone());
        let loaded = scenario::load(&library, &Origin::Builtin(NAME.to_owned()), &Options::default());
        // The usual report of a problem quotes its line, which here may hold a secret.
        let causes = |problems: scenario::Problems| {
            let name = |file: &str| file.rsplit('/').next().unwrap_or_default().to_owned();
            let lines: Vec<String> =
                problems.iter().map(|it| format!("{}: {}", name(&it.file), it.cause)).collect();
            Error::Input(lines.join("\n"))
        };
        Ok(loaded.map_err(causes)?.plans.remove(0))
    }

    /// Only its owner may open a folder that this makes, since it holds the repository's Secrets.
    pub fn save(&self, dir: &Path) -> Result<(), Error> {
        if dir.read_dir().map_or(dir.exists(), |mut entries| entries.next().is_some()) {
            return Err(Error::Input(format!(
                "--save {}: it is not an empty folder; name another",
                dir.display()
            )));
        }
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        Ok(archive::write_folder(dir, &self.0)?)
    }
}
