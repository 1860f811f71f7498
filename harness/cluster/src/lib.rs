//! Starts clusters and installs Flux.
//!
//! A [`Cluster`] hides everything in which the kinds of cluster differ: how an image becomes a running
//! program, how pods are made slow, and how logs and metrics are reached.

pub mod admission;
mod assumptions;
pub mod certificates;
mod error;
pub mod flux;
pub mod helm_storage;
pub mod isolation;
pub mod kind;
mod local;
mod mutex;
pub mod process;
pub mod relay;
mod setup;
pub mod tail;
mod volumes;

use std::path::{Path, PathBuf};

use futures::stream::BoxStream;
use serde_json::Value;
use upgauge_api::Client;
use upgauge_kube::object::Key;
use upgauge_kube::selector::Selector;
use upgauge_model::plan::PodBehaviour;

pub use crate::error::Error;
use crate::flux::Install;
use crate::kind::Kind;
pub use crate::local::{Local, memory};
pub use crate::setup::{ClusterKind, FIXTURE_SUBCOMMAND, Image, KUBECONFIG, LOGS, Setup, Sink, Tools};

pub enum Cluster {
    Local(Box<Local>),
    Kind(Box<Kind>),
}

impl Cluster {
    /// Returns when the API server answers. If this future is dropped, the processes that it started are ended.
    /// Containers stay, for their logs, until [`kind::remove`].
    pub async fn start(setup: Setup) -> Result<Self, Error> {
        Self::start_with_nodes(setup, None).await
    }

    /// With a number, `local` has that many nodes and adds none. kind always has one.
    pub async fn start_with_nodes(setup: Setup, nodes: Option<u32>) -> Result<Self, Error> {
        match setup.kind {
            ClusterKind::Local => Ok(Self::Local(Box::new(Local::start(setup, nodes, None).await?))),
            ClusterKind::Kind => Ok(Self::Kind(Box::new(Kind::start(setup).await?))),
        }
    }

    /// Starts a `local` cluster on the files of an earlier one, which are in its folder. See [`Local::let_start`].
    pub async fn restore(setup: Setup, nodes: Option<u32>, earlier: memory::Claimed) -> Result<Self, Error> {
        Ok(Self::Local(Box::new(Local::start(setup, nodes, Some(earlier)).await?)))
    }

    /// The administrator's client.
    pub fn client(&self) -> &Client {
        match self {
            Self::Local(local) => &local.client,
            Self::Kind(kind) => &kind.client,
        }
    }

    /// The user that [`Self::client`] is.
    pub fn administrator(&self) -> &'static str {
        match self {
            Self::Local(_) => "upgauge",
            Self::Kind(_) => "kubernetes-admin",
        }
    }

    /// As [`admission::serve`], for this cluster's API server.
    pub async fn admit_through(
        &self,
        mutate: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Result<Value, Error> {
        let (port, config) =
            admission::listen(admission::at_once(mutate)).await.map_err(error::io("serve a webhook"))?;
        if let Self::Kind(kind) = self {
            kind.loopback.share(port).await?;
        }
        Ok(config)
    }

    /// From now on, only the pods of these HelmReleases and Kustomizations are real, and no pod reaches beyond the
    /// cluster. On `local`, none was real before either.
    pub async fn simulate_all_but(&self, real: &[Key]) -> Result<(), Error> {
        match self {
            Self::Local(_) => Ok(()),
            Self::Kind(kind) => kind.simulate_all_but(real).await,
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
            Self::Local(local) => {
                images.iter().for_each(|image| local.nodes.kubelet.map_image(image.clone()))
            }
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
            Self::Local(local) => local.nodes.kubelet.simulate(pods, behaviour, existing),
            Self::Kind(kind) => kind.simulate_pods(pods, behaviour, existing)?,
        }
        Ok(())
    }

    pub fn simulate_webhook(&self, namespace: &str, service: &str) -> Result<(), Error> {
        match self {
            Self::Local(local) => local.nodes.network.simulate_webhook(namespace, service),
            Self::Kind(_) => Err(Kind::simulate_webhook()),
        }
    }

    /// Freezes or thaws the processes of a pod.
    pub async fn set_paused(&self, pod: &Value, paused: bool) -> Result<(), Error> {
        match self {
            Self::Local(local) => local.nodes.kubelet.set_paused(pod, paused),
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
            Self::Local(local) => local.nodes.kubelet.logs(pod),
            Self::Kind(kind) => kind.logs(pod).await,
        }
    }

    /// The page at `/metrics` on a pod's named port.
    pub async fn metrics(&self, pod: &Value, port: &str) -> Result<String, Error> {
        match self {
            Self::Local(local) => local.nodes.kubelet.get(pod, "http", port, "/metrics").await,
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
