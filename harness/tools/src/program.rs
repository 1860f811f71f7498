//! The programs that upgauge can get.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use upgauge_model::component::Component;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Program {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    Flux,
    Kind,
    SourceController,
    KustomizeController,
    HelmController,
    KubeScheduler,
    Helm,
}

/// A program that is ready to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    /// Absolute.
    pub path: PathBuf,
    pub component: Component,
}

impl Program {
    pub const KNOWN: &[Self] = &[
        Self::Etcd,
        Self::KubeApiserver,
        Self::KubeControllerManager,
        Self::Flux,
        Self::Kind,
        Self::SourceController,
        Self::KustomizeController,
        Self::HelmController,
        Self::KubeScheduler,
        Self::Helm,
    ];

    /// The name of its binary upstream.
    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::Flux => "flux",
            Self::Kind => "kind",
            Self::SourceController => "source-controller",
            Self::KustomizeController => "kustomize-controller",
            Self::HelmController => "helm-controller",
            Self::KubeScheduler => "kube-scheduler",
            Self::Helm => "helm",
        }
    }

    /// The arguments that make it print its version. Flux's controllers have none.
    pub(crate) fn version_args(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Helm => Some(&["version", "--short"]),
            _ if self.is_flux_controller() => None,
            _ => Some(&["--version"]),
        }
    }

    pub(crate) fn is_flux_controller(self) -> bool {
        matches!(self, Self::SourceController | Self::KustomizeController | Self::HelmController)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
