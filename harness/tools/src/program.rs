//! The programs that upgauge can get.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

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
}

impl Program {
    pub const ALL: [Self; 8] = [
        Self::Etcd,
        Self::KubeApiserver,
        Self::KubeControllerManager,
        Self::Flux,
        Self::Kind,
        Self::SourceController,
        Self::KustomizeController,
        Self::HelmController,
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
        }
    }

    /// The flag that makes it print its version. Flux's controllers have none.
    pub(crate) fn version_flag(self) -> Option<&'static str> {
        (!self.is_flux_controller()).then_some("--version")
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

impl FromStr for Program {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL
            .into_iter()
            .find(|program| program.name() == name)
            .ok_or_else(|| Error::UnknownProgram { name: name.to_owned() })
    }
}
