//! Starts clusters and installs Flux.
//!
//! A [`Cluster`] hides everything in which the kinds of cluster differ: how an image becomes a running
//! program, how pods are made slow, and how logs and metrics are reached.

pub mod flux;
pub mod kind;
mod local;
pub mod process;
pub mod tail;
mod volumes;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_api::Client;
use upgauge_kube::selector::Selector;
use upgauge_model::component::Component;
use upgauge_model::plan::{ImageMapping, PodBehaviour};
use upgauge_model::recording::Event;
use upgauge_tools::{Program, Tool};

use crate::flux::Install;
use crate::kind::Kind;
use crate::local::Local;

/// In the cluster's folder: the administrator's kubeconfig.
pub const KUBECONFIG: &str = "kubeconfig";
/// In the cluster's folder: a file for each program that ran.
pub const LOGS: &str = "logs";
/// The hidden subcommand of upgauge that runs a fixture.
pub const FIXTURE_SUBCOMMAND: &str = "__fixture";
/// The API server's audit policy.
const AUDIT_POLICY: &str = include_str!("audit-policy.yaml");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {doing}: {source}")]
    Io { doing: String, source: std::io::Error },
    #[error(transparent)]
    Api(#[from] upgauge_api::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("cannot make the cluster's certificates: {0}")]
    Certificates(#[from] rcgen::Error),
    /// The case asks for something that has no real equivalent on kind.
    #[error("it needs the local cluster: {0}")]
    NeedsLocal(String),
    #[error("{0}")]
    Other(String),
}

/// Says what was being done when a file or a socket failed.
fn io(doing: impl fmt::Display) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io { doing: doing.to_string(), source }
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let parent = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    parent.and_then(|()| std::fs::write(path, content)).map_err(io(format!("write {}", path.display())))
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
            Self::Local => &[Program::Etcd, Program::KubeApiserver, Program::KubeControllerManager],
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
    fn path(&self, program: Program) -> Result<&Path, Error> {
        let tool =
            self.0.get(&program).ok_or_else(|| Error::Other(format!("{} was not installed", program.name())));
        tool.map(|tool| tool.path.as_path())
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

pub struct Setup {
    pub kind: ClusterKind,
    /// An empty, private folder, which outlives the cluster.
    pub dir: PathBuf,
    pub tools: Tools,
    /// The `local` cluster does not look at these.
    pub kind_options: kind::Options,
    /// Divides the kubelet's restart delays.
    pub time_scale: f64,
    pub sink: Sink,
}

pub enum Cluster {
    Local(Box<Local>),
    Kind(Box<Kind>),
}

impl Cluster {
    /// Returns when the API server answers. If this future is dropped, the processes that it started are ended.
    /// Containers stay, for their logs, until [`kind::remove`].
    pub async fn start(setup: Setup) -> Result<Self, Error> {
        match setup.kind {
            ClusterKind::Local => Ok(Self::Local(Box::new(Local::start(setup).await?))),
            ClusterKind::Kind => Ok(Self::Kind(Box::new(Kind::start(setup).await?))),
        }
    }

    /// The administrator's client.
    pub fn client(&self) -> &Client {
        match self {
            Self::Local(local) => &local.client,
            Self::Kind(kind) => &kind.client,
        }
    }

    pub fn audit_log(&self) -> PathBuf {
        match self {
            Self::Local(local) => local.audit_log(),
            Self::Kind(kind) => kind.audit_log(),
        }
    }

    /// For pods that start from now on. Where two mappings fit, the earlier counts.
    pub async fn map_images(&self, images: &[Image]) -> Result<(), Error> {
        match self {
            Self::Local(local) => images.iter().for_each(|image| local.kubelet.map_image(image.clone())),
            Self::Kind(kind) => kind.map_images(images).await?,
        }
        Ok(())
    }

    /// Maps Flux's images, and fits its objects to this cluster. The caller then applies them.
    pub async fn prepare_flux(&self, install: &mut Install) -> Result<(), Error> {
        match self {
            Self::Local(_) => self.map_images(&install.images).await,
            Self::Kind(kind) => kind.prepare_flux(install).await,
        }
    }

    /// Serves a folder with [`upgauge_server`], and returns the URL at which pods reach it. It comes before
    /// any image is mapped, because the built-in workload's image holds that URL.
    pub async fn serve(&self, root: &Path) -> Result<String, Error> {
        match self {
            Self::Local(local) => local.serve(root).await,
            Self::Kind(kind) => kind.serve(root).await,
        }
    }

    pub async fn simulate_pods(
        &self,
        pods: Selector,
        behaviour: PodBehaviour,
        existing: bool,
    ) -> Result<(), Error> {
        match self {
            Self::Local(local) => local.kubelet.simulate(pods, behaviour, existing),
            Self::Kind(kind) => kind.simulate_pods(pods, behaviour, existing)?,
        }
        Ok(())
    }

    pub fn simulate_webhook(&self, namespace: &str, service: &str) -> Result<(), Error> {
        match self {
            Self::Local(local) => local.network.simulate_webhook(namespace, service),
            Self::Kind(_) => Err(Kind::simulate_webhook()),
        }
    }

    /// Freezes or thaws the processes of a pod.
    pub async fn set_paused(&self, pod: &Value, paused: bool) -> Result<(), Error> {
        match self {
            Self::Local(local) => local.kubelet.set_paused(pod, paused),
            Self::Kind(kind) => kind.set_paused(pod, paused).await,
        }
    }

    /// Deletes a pod, and gives its processes no chance to tidy up.
    pub async fn kill(&self, pod: &Value) -> Result<(), Error> {
        match self {
            Self::Local(local) => Ok(local.client.delete(&upgauge_api::resource::POD, pod, Some(0)).await?),
            Self::Kind(kind) => kind.kill(pod).await,
        }
    }

    /// What the present run of a pod's first container logs, from its start until it ends.
    pub async fn logs(&self, pod: &Value) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        match self {
            Self::Local(local) => local.kubelet.logs(pod),
            Self::Kind(kind) => kind.logs(pod).await,
        }
    }

    /// The page at `/metrics` on a pod's named port.
    pub async fn metrics(&self, pod: &Value, port: &str) -> Result<String, Error> {
        match self {
            Self::Local(local) => local.kubelet.get(pod, port, "/metrics").await,
            Self::Kind(kind) => kind.metrics(pod, port).await,
        }
    }

    /// Resolves, with the cause, if the cluster itself breaks or gets a pod that it cannot run as the case asks.
    pub async fn broken(&self) -> Error {
        match self {
            Self::Local(local) => local.control_plane.exited().await,
            Self::Kind(kind) => kind.broken().await,
        }
    }

    /// Returns when nothing of the cluster runs any more.
    pub async fn stop(&self) -> Result<(), Error> {
        match self {
            Self::Local(local) => local.stop().await,
            Self::Kind(kind) => kind.stop().await?,
        }
        Ok(())
    }
}
