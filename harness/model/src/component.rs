//! What took part in a run, and how close each part is to the real thing.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A program, or a simulation of one, that took part in a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    pub name: String,
    pub version: String,
    pub fidelity: Fidelity,
    /// Where it came from, such as `conda-forge` or `built from source`. Never a path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// `sha256:…` of the binary or the image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl Component {
    /// A part of upgauge itself that takes the place of something real.
    pub fn built_in(name: &str, fidelity: Fidelity) -> Self {
        Self {
            name: name.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            fidelity,
            source: Some("upgauge".to_owned()),
            digest: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fidelity {
    /// The upstream project's own program.
    Upstream,
    /// A program that the user supplied.
    User,
    /// Our program in place of an upstream one, built from upstream's libraries.
    StandIn,
    /// Our program, which imitates what another writes to the API server.
    Fake,
    /// No program runs; upgauge writes the status that one would have.
    Simulated,
}

impl fmt::Display for Fidelity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Upstream => "upstream",
            Self::User => "user",
            Self::StandIn => "stand-in",
            Self::Fake => "fake",
            Self::Simulated => "simulated",
        })
    }
}
