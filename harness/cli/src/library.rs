//! Finds the scenarios that the user names, among the built-in ones and on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use upgauge_model::scenario::configuration::{self, Configuration};
use upgauge_model::scenario::{self, Library, Options, Origin, Scenario, Script};

use crate::failure::Failure;

/// By their paths in the repository. `build.rs` names the same folders.
static EMBEDDED: [(&str, Dir<'_>); 3] = [
    ("scenarios", include_dir!("$CARGO_MANIFEST_DIR/../../scenarios")),
    ("fixtures/cdi/manifests", include_dir!("$CARGO_MANIFEST_DIR/../../fixtures/cdi/manifests")),
    ("fixtures/platform", include_dir!("$CARGO_MANIFEST_DIR/../../fixtures/platform")),
];

pub struct Loaded {
    /// What to give `upgauge run` for this scenario alone.
    pub argument: String,
    pub origin: Origin,
    pub scenario: Scenario,
}

#[derive(Debug, thiserror::Error)]
enum NotFound {
    #[error("cannot be read: {0}")]
    Read(#[from] std::io::Error),
    #[error("there is no such file, folder or built-in scenario; `upgauge list` shows those")]
    Unknown,
    #[error("the folder holds no scenario; a scenario file has the key `upgauge: 1`")]
    Empty,
}

/// With no names, every built-in scenario. The error has the problems of all of them.
pub fn load(names: &[String], options: &Options) -> Result<Vec<Loaded>, Failure> {
    let library = embedded();
    let built_in = library.scenarios();
    let mut problems: Vec<String> = Vec::new();
    let mut origins: Vec<(String, Origin)> = Vec::new();
    for name in if names.is_empty() { &built_in } else { names } {
        match find(name, &built_in) {
            Ok(found) => origins.extend(found),
            Err(problem) => problems.push(format!("{name}: {problem}")),
        }
    }
    let mut loaded: Vec<Loaded> = Vec::new();
    for (argument, origin) in origins {
        match scenario::load(&library, &origin, options) {
            Err(found) => problems.push(found.to_string().trim_end().to_owned()),
            Ok(scenario) => match loaded.iter().find(|other| other.scenario.name == scenario.name) {
                None => loaded.push(Loaded { argument, origin, scenario }),
                Some(other) if other.argument == argument => {}
                Some(other) => problems.push(format!(
                    "{argument}: the name `{}` is also that of {}, and their results would share a folder",
                    scenario.name, other.argument
                )),
            },
        }
    }
    if problems.is_empty() { Ok(loaded) } else { Err(Failure::input(problems.join("\n\n"))) }
}

pub fn script(origin: &Origin, options: &Options) -> Result<Script, Failure> {
    scenario::script(&embedded(), origin, options).map_err(Failure::input)
}

pub fn configuration(path: &Path) -> Result<Configuration, Failure> {
    let library = Library::default().with_checks(upgauge_check::default_checks());
    configuration::load(&library, path).map_err(Failure::input)
}

fn embedded() -> Library {
    fn add(prefix: &str, dir: &Dir<'static>, files: &mut BTreeMap<String, &'static [u8]>) {
        for entry in dir.entries() {
            match entry {
                DirEntry::Dir(dir) => add(prefix, dir, files),
                DirEntry::File(file) => {
                    files.insert(format!("{prefix}/{}", file.path().display()), file.contents());
                }
            }
        }
    }
    let mut files: BTreeMap<String, &'static [u8]> = BTreeMap::new();
    EMBEDDED.iter().for_each(|(prefix, dir)| add(prefix, dir, &mut files));
    Library::new(files).with_checks(upgauge_check::default_checks())
}

/// A built-in name wins over a folder of that name, which `./NAME` reaches.
fn find(name: &str, built_in: &[String]) -> Result<Vec<(String, Origin)>, NotFound> {
    let path = Path::new(name);
    let mut files: Vec<PathBuf> = Vec::new();
    if built_in.iter().any(|known| known == name) {
        return Ok(vec![(name.to_owned(), Origin::Builtin(name.to_owned()))]);
    } else if path.is_dir() {
        search(path, &mut files)?;
        files.sort();
    } else if path.exists() {
        files.push(path.to_owned());
    } else {
        return Err(NotFound::Unknown);
    }
    if files.is_empty() {
        return Err(NotFound::Empty);
    }
    Ok(files.into_iter().map(|file| (file.display().to_string(), Origin::File(file))).collect())
}

fn search(dir: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(dir)? {
        let entry = entry?;
        let path = entry.path();
        let is_yaml = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"));
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        } else if entry.file_type()?.is_dir() {
            if !path.join(scenario::REF_FILE).exists() || path.join("scenario.yaml").exists() {
                search(&path, found)?;
            }
        } else if is_yaml && scenario::is_scenario(&path) {
            found.push(path);
        }
    }
    Ok(())
}
