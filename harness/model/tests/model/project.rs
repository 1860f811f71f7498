//! A user's folder of files, and the repository's own as the library.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;
use upgauge_model::plan::CasePlan;
use upgauge_model::scenario::{self, Library, Options, Origin, Problem, Problems, Scenario};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    let mut pending =
        ["scenarios", "fixtures/platform", "fixtures/cdi", "fixtures/charts"].map(String::from).to_vec();
    while let Some(path) = pending.pop() {
        let full = repository().join(&path);
        if full.is_dir() {
            let names = fs::read_dir(full).unwrap().map(|entry| entry.unwrap().file_name());
            pending.extend(names.map(|name| format!("{path}/{}", name.display())));
        } else if full.is_file() {
            files.insert(path, &*fs::read(full).unwrap().leak());
        }
    }
    Library::new(files)
});

pub struct Project(pub TempDir);

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The text starts on line 1. Whatever required key it lacks is added after it.
    pub fn new(text: &str) -> Self {
        let required = [
            ("upgauge:", "1"),
            ("name:", "test"),
            ("steps:", "[{soak: 1m}]"),
            ("checks:", "[{name: c, state: {object: Pod, always: {}}}]"),
        ];
        let missing = required.iter().filter(|(key, _)| !text.lines().any(|line| line.starts_with(key)));
        let rest: String = missing.map(|(key, value)| format!("{key} {value}\n")).collect();
        Self::empty().file("scenario.yaml", format!("{text}\n{rest}"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn load(&self, options: &Options) -> Result<Scenario, Problems> {
        scenario::load(&LIBRARY, &Origin::File(self.path("scenario.yaml")), options)
    }

    #[track_caller]
    pub fn scenario(&self) -> Scenario {
        self.load(&Options::default()).unwrap_or_else(|problems| panic!("{problems}"))
    }

    #[track_caller]
    pub fn plan(&self) -> CasePlan {
        self.scenario().plans.remove(0)
    }

    /// The only problem.
    #[track_caller]
    pub fn problem(&self) -> Problem {
        let problems = self.load(&Options::default()).expect_err("the scenario was accepted");
        assert_eq!(problems.len(), 1, "{problems}");
        problems[0].clone()
    }
}

pub fn set(name: &str, value: &str) -> Options {
    Options { set: vec![(name.to_owned(), value.to_owned())], ..Options::default() }
}

/// Each step's action as JSON.
pub fn actions(plan: &CasePlan) -> Vec<serde_json::Value> {
    plan.steps.iter().map(|step| serde_json::to_value(&step.action).unwrap()).collect()
}

/// A scenario that applies this manifest.
pub fn applying(head: &str, manifest: impl AsRef<[u8]>) -> Project {
    Project::new(&format!("{head}\nsteps: [{{apply: objects.yaml}}]")).file("objects.yaml", manifest)
}

/// The first object of the first step.
pub fn applied(plan: &CasePlan) -> serde_json::Value {
    actions(plan)[0]["create"]["objects"][0].clone()
}

pub const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
