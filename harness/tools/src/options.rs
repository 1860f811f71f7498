//! What the user chooses about programs.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Program};

/// Which helm-controller to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HelmController {
    /// Upstream's release if it can be had, else the stand-in.
    #[default]
    Auto,
    /// Upstream's release, or an error.
    Upstream,
    StandIn,
    Path(PathBuf),
}

impl FromStr for HelmController {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "auto" => Self::Auto,
            "upstream" => Self::Upstream,
            "stand-in" => Self::StandIn,
            path => Self::Path(path.into()),
        })
    }
}

impl FromStr for Program {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::KNOWN
            .iter()
            .copied()
            .find(|program| program.name() == name)
            .ok_or_else(|| Error::UnknownProgram { name: name.to_owned() })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub helm_controller: HelmController,
    /// A Flux release, with or without its `v`.
    pub flux: Option<String>,
    /// A Kubernetes release, with or without its `v`.
    pub kubernetes: Option<String>,
    /// `[http://|https://]HOST[:PORT][/PREFIX]`, which takes the place of every registry.
    pub registry_mirror: Option<String>,
    /// Binaries to use as they are.
    pub paths: BTreeMap<Program, PathBuf>,
}

impl Options {
    /// The binary that the user gave for a program.
    pub(crate) fn path(&self, program: Program) -> Option<&Path> {
        match (&self.helm_controller, program) {
            (HelmController::Path(path), Program::HelmController) => Some(path),
            (HelmController::StandIn, Program::HelmController) => None,
            _ => self.paths.get(&program).map(PathBuf::as_path),
        }
    }
}

/// Checks a version and drops its `v`. It goes into folder names, package specs and image tags.
pub(crate) fn version(of: &'static str, chosen: Option<&str>, pinned: &'static str) -> Result<String, Error> {
    let text = chosen.unwrap_or(pinned);
    match semver::Version::parse(text.strip_prefix('v').unwrap_or(text)) {
        Ok(version) if version.build.is_empty() => Ok(version.to_string()),
        _ => Err(Error::Version { of, text: text.to_owned(), example: pinned }),
    }
}
