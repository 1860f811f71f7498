//! What a cluster is started with, and what its folder holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upgauge_model::component::Component;
use upgauge_model::plan::ImageMapping;
use upgauge_model::recording::Event;
use upgauge_tools::{Program, Tool};

use crate::error::Error;

/// In the cluster's folder: the administrator's kubeconfig.
pub const KUBECONFIG: &str = "kubeconfig";
/// In the cluster's folder: a file for each program that ran.
pub const LOGS: &str = "logs";
/// The hidden subcommand of upgauge that runs a fixture.
pub const FIXTURE_SUBCOMMAND: &str = "__fixture";
/// The API server's audit policy.
pub const AUDIT_POLICY: &str = include_str!("audit-policy.yaml");

/// Only a MutatingAdmissionPolicy can change a webhook's configuration. With WatchList, a watch that names no resource
/// version asks etcd for a notice that 3.4.16 cannot give, and hangs.
pub(crate) const FEATURE_GATES: [(&str, bool); 2] = [("MutatingAdmissionPolicy", true), ("WatchList", false)];
pub(crate) const BETA_POLICIES: &str = "admissionregistration.k8s.io/v1beta1";

/// Whether the API server of this release needs [`FEATURE_GATES`] and [`BETA_POLICIES`].
pub(crate) fn needs_gates(kubernetes: &str) -> bool {
    ["1.34.", "1.35."].iter().any(|series| kubernetes.trim_start_matches('v').starts_with(series))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClusterKind {
    #[default]
    Local,
    Kind,
}

impl ClusterKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Kind => "kind",
        }
    }

    /// What it needs before Flux is installed.
    pub fn programs(self) -> &'static [Program] {
        match self {
            Self::Local => &[
                Program::Etcd,
                Program::KubeApiserver,
                Program::KubeControllerManager,
                Program::KubeScheduler,
            ],
            Self::Kind => &[Program::Kind],
        }
    }
}

impl FromStr for ClusterKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Local, Self::Kind]
            .into_iter()
            .find(|kind| kind.name() == name)
            .ok_or_else(|| "expected local or kind".to_owned())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tools(pub BTreeMap<Program, Tool>);

impl Tools {
    pub(crate) fn path(&self, program: Program) -> Result<&Path, Error> {
        self.0.get(&program).map(|tool| tool.path.as_path()).ok_or(Error::NotInstalled(program))
    }
}

/// A program that stands behind an image.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub mapping: ImageMapping,
    pub program: PathBuf,
    /// These go before the container's own arguments.
    pub leading_args: Vec<String>,
    pub component: Component,
}

/// Takes what the cluster has to add to the recording.
pub type Sink = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone)]
pub struct Setup {
    pub kind: ClusterKind,
    /// An empty, private folder, which outlives the cluster.
    pub dir: PathBuf,
    pub tools: Tools,
    /// The `local` cluster does not look at these.
    pub kind_options: KindOptions,
    /// Divides the kubelet's restart delays.
    pub time_scale: f64,
    pub sink: Sink,
}

/// What is settled once for all the kind clusters of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KindOptions {
    /// The Docker engine has it.
    pub(crate) node_image: String,
    pub(crate) digest: String,
    /// The version that the user asked for, with its `v`.
    pub(crate) kubernetes: Option<String>,
    /// The version that the image has, if it says.
    #[serde(default)]
    pub(crate) node_version: String,
    /// `HOST[/PREFIX]`.
    pub(crate) mirror: Option<String>,
    /// Whether the node may pull images.
    pub(crate) registries: bool,
    /// This program, which is also the file server and the built-in workload.
    pub(crate) upgauge: PathBuf,
}
