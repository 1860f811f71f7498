//! The steps that take a repository from one ref to another: `disarm`, `serve` and `settle`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_kube::object::Key;

use super::{Artifact, Commit, Files};
use crate::Seconds;

/// An environment in which a Go program reaches only loopback: all else goes to a proxy on port 0, where
/// nothing can listen.
pub const NO_ROUTE: [(&str, &str); 3] = [
    ("ALL_PROXY", "socks5://127.0.0.1:0"),
    ("HTTPS_PROXY", "http://127.0.0.1:0"),
    ("HTTP_PROXY", "http://127.0.0.1:0"),
];

/// One way in which the run differs from the user's own cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Assumption {
    pub topic: Topic,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Assumed,
    Disarmed,
    Scaled,
    /// A part of the change that could not be tested, so that the run cannot pass.
    Untested,
    Waived,
    /// It has expired, or matched no finding.
    UnusedWaiver,
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Assumed => "Assumed",
            Self::Disarmed => "Disarmed",
            Self::Scaled => "Scaled",
            Self::Untested => "Untested",
            Self::Waived => "Waived",
            Self::UnusedWaiver => "Unused waiver",
        })
    }
}

/// What is changed in objects as they are admitted, whoever rendered them. A later one takes the place of an
/// earlier one when the next ref is served.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Guard {
    pub time_scale: f64,
    /// Where a source goes that has no redirect. Nothing is served there.
    pub nowhere: String,
    pub redirects: Vec<Redirect>,
    /// What a Kustomization, named as `namespace/name`, renders and must not apply.
    pub left_out: BTreeMap<String, Vec<Key>>,
    /// What cannot be installed here, and so is taken out of every `dependsOn` and `healthChecks`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<Key>,
    /// The Kustomizations that have no `decryption`, to which SOPS files must still look encrypted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undecrypted: Vec<String>,
    /// On kind, the HelmReleases and Kustomizations whose pods are real, while all others are simulated. When it is
    /// unset, every pod there is real.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub real: Option<Vec<Key>>,
    /// The kinds, as `Kind.group`, whose operators do not run, so that no `healthCheckExprs` waits for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unattended: Vec<String>,
    /// Values for a Kustomization's `postBuild`.
    pub variables: BTreeMap<String, BTreeMap<String, String>>,
    /// The ExternalArtifacts, as `namespace/name`, that upgauge makes for an ArtifactGenerator.
    pub generated: Vec<String>,
    /// Secrets that Flux will apply, so that their values are known before anything can quote them.
    pub secrets: Vec<Value>,
    /// What is known before the run.
    pub assumptions: Vec<Assumption>,
}

/// Sends a source to upgauge's server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Redirect {
    /// The source's kind, URL and reference.
    pub from: String,
    pub url: String,
    /// Takes the place of `spec.ref`.
    pub reference: Option<Value>,
}

/// Puts one ref before Flux, and asks every GitRepository to look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Serve {
    pub version: String,
    /// Whether anything that Flux renders or installs differs from the ref before.
    pub changed: bool,
    pub commits: Vec<Commit>,
    /// Helm repositories and OCI artifacts, by their paths on the server.
    pub files: Files,
    pub artifacts: Vec<Artifact>,
    /// Flux gives these charts the versions that they have, and does not add their digests.
    #[serde(default)]
    pub keep_versions: bool,
    pub objects: Vec<Value>,
    /// What was scaled in those objects.
    #[serde(default)]
    pub assumptions: Vec<Assumption>,
}

/// Waits until Flux has nothing left to try. It completes when its patience ends, too: checks judge the state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settle {
    pub phase: Phase,
    pub patience: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Fails if the cluster lacks something that a stub could provide.
    Install,
    /// Canaries are asked to reconcile meanwhile. With `kill`, the first Helm action loses its controller.
    Upgrade { kill: bool },
    /// Begins by forcing every Ready release to upgrade.
    SecondRender,
}
