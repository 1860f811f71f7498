//! Saying what a binary is when the user supplies it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use upgauge_model::component::{Component, Fidelity};

use crate::buildinfo::{BuildInfo, DEVEL};
use crate::cache::Cache;
use crate::command::{self, Command};
use crate::fingerprint::{self, Stamp, executable, in_background};
use crate::{Error, Program, Tool, cache_dir, go};

const UNKNOWN: &str = "unknown";

/// What it takes a pass over the whole binary to learn.
#[derive(Serialize, Deserialize)]
struct Facts {
    stamp: Stamp,
    digest: String,
    module: Option<Module>,
}

#[derive(Serialize, Deserialize)]
struct Module {
    path: String,
    version: Option<String>,
    from_working_tree: bool,
}

/// Describes one of the user's own programs, without running it.
pub fn describe(name: &str, path: impl AsRef<Path>) -> Result<Component, Error> {
    let cache = cache_dir().ok().map(|folder| Cache::new(&folder));
    let facts = facts(&check(name, path.as_ref())?, cache.as_ref()).map_err(unusable(name, path.as_ref()))?;
    Ok(component(name, &facts))
}

/// Describes a binary that was given in place of a program that upgauge would install.
pub async fn tool(program: Program, given: &Path, cache: &Cache) -> Result<Tool, Error> {
    let name = program.name();
    let path = check(name, given)?;
    let (binary, cache) = (path.clone(), cache.clone());
    let facts = in_background(move || facts(&binary, Some(&cache))).await.map_err(unusable(name, given))?;
    let mut component = component(name, &facts);
    if let Some(version) = stated_version(program, &path).await.map_err(unusable(name, given))? {
        component.version = version;
    }
    match facts.module {
        Some(module) if program.is_flux_controller() && module.path == go::upstream_module(program) => {
            component.fidelity = Fidelity::Upstream;
            component.source = module.from_working_tree.then(|| "built from source".to_owned());
        }
        Some(module) if module.path == go::STAND_IN_MODULE => component.fidelity = Fidelity::StandIn,
        _ => {}
    }
    Ok(Tool { path, component })
}

/// The absolute path of a given binary, if it can be run.
pub fn check(name: &str, path: &Path) -> Result<PathBuf, Error> {
    executable(path).map_err(unusable(name, path))
}

/// Asks a binary for its version, if it is of a program that can be asked.
pub async fn stated_version(program: Program, path: &Path) -> Result<Option<String>, command::Error> {
    let Some(args) = program.version_args() else { return Ok(None) };
    let output =
        Command::new(path).args(args).env("KUBECONFIG", "/dev/null").run(Duration::from_secs(60)).await?;
    let version =
        output.split_whitespace().find_map(|word| semver::Version::parse(word.trim_start_matches('v')).ok());
    Ok(version.map(|version| format!("v{version}")))
}

fn unusable<E: ToString>(name: &str, path: &Path) -> impl FnOnce(E) -> Error {
    move |cause| Error::Path { name: name.to_owned(), path: path.to_owned(), cause: cause.to_string() }
}

fn component(name: &str, facts: &Facts) -> Component {
    let version = facts.module.as_ref().and_then(|module| module.version.as_deref());
    Component {
        name: name.to_owned(),
        version: version.unwrap_or(UNKNOWN).to_owned(),
        fidelity: Fidelity::User,
        source: None,
        digest: Some(facts.digest.clone()),
    }
}

fn facts(path: &Path, cache: Option<&Cache>) -> io::Result<Facts> {
    let key =
        format!("binary-{}", fingerprint::key([fs::canonicalize(path)?.as_os_str().as_encoded_bytes()]));
    let stamp = Stamp::of(path)?;
    if let Some(known) =
        cache.and_then(|cache| cache.recall::<Facts>(&key)).filter(|known| known.stamp == stamp)
    {
        return Ok(known);
    }
    let module = BuildInfo::read(File::open(path)?)?.as_ref().and_then(module);
    let facts = Facts { stamp, digest: fingerprint::digest(path)?, module };
    if let Some(cache) = cache {
        cache.remember(&key, &facts);
    }
    Ok(facts)
}

fn module(info: &BuildInfo) -> Option<Module> {
    let (path, version) = info.main_module()?;
    let from_working_tree = version == DEVEL;
    // Flux's controllers require their own `api` module at the version of the release.
    let version = if from_working_tree { info.required(&format!("{path}/api")) } else { Some(version) };
    Some(Module { path: path.to_owned(), version: version.map(str::to_owned), from_working_tree })
}
