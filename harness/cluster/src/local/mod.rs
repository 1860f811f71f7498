//! The `local` cluster: upstream's control plane as processes on loopback, and a small kubelet of ours.

mod control_plane;
mod inventory;
mod kubelet;
mod load_balancer;
pub mod memory;
mod network;
mod persist;
pub mod pki;
mod ports;
mod scheduling;
pub mod simulated_nodes;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use upgauge_api::Client;
use upgauge_kube::selector::Selector;
use upgauge_server::Server;

use self::control_plane::ControlPlane;
use self::memory::{Claimed, Memory};
use self::pki::Authority;
use self::scheduling::extender;
use self::simulated_nodes::SimulatedNodes;
use crate::error::{Error, io, write};
use crate::mutex::lock;
use crate::setup::{KUBECONFIG, Setup};
use crate::volumes::{self, Backing};

pub struct Local {
    pub(crate) client: Client,
    pub(crate) control_plane: ControlPlane,
    pub(crate) nodes: SimulatedNodes,
    authority: Arc<Authority>,
    dir: PathBuf,
    servers: Mutex<Vec<Server>>,
}

impl Local {
    /// With `earlier`, the folder holds the files of that cluster.
    pub(crate) async fn start(
        setup: Setup,
        nodes: Option<u32>,
        mut earlier: Option<Claimed>,
    ) -> Result<Self, Error> {
        let kept = earlier.as_mut().and_then(|it| it.memory.authority.take());
        let authority = Arc::new(kept.map_or_else(Authority::new, Authority::import)?);
        let egress = network::egress_socket(&setup.dir)?;
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .map_err(io("listen on loopback"))?;
        let address = listener.local_addr().map_err(io("listen on loopback"))?;
        let control_plane = ControlPlane::start(&setup, &authority, address).await?;
        let client = Client::from_kubeconfig(&setup.dir.join(KUBECONFIG), "upgauge").await?;

        // The node has a user of its own, so that the audit log tells its writes from the scenario's.
        let node_config = setup.dir.join("pki/kubelet.kubeconfig");
        write(&node_config, authority.kubeconfig(&control_plane.url, "upgauge-kubelet", "system:masters")?)?;
        let node = Client::from_kubeconfig(&node_config, "kubelet").await?;
        let nodes =
            SimulatedNodes::resume(&setup, &node, authority.clone(), &control_plane.url, nodes, earlier)
                .await?;
        nodes.spawn(nodes.network.clone().carry_egress(egress));
        nodes.spawn(extender::serve(listener, nodes.informer.clone()));
        nodes.spawn(volumes::start(&node, &setup, Backing::Nothing, true).await?);
        Ok(Self { client, control_plane, nodes, authority, dir: setup.dir, servers: Mutex::default() })
    }

    /// Gives nothing if a pod is in a state from which it could not go on as it would have.
    pub fn memory(&self) -> Option<Memory> {
        Some(Memory { authority: Some(self.authority.export()), ..self.nodes.memory()? })
    }

    /// Nothing is written to the cluster while `copy` runs.
    pub fn frozen<T>(&self, copy: impl FnOnce() -> T) -> T {
        self.control_plane.with_etcd_paused(copy)
    }

    /// In a restored cluster, no process starts until its pod is among these.
    pub fn let_start(&self, pods: Selector) {
        self.nodes.kubelet.let_start(pods);
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.dir.join(control_plane::AUDIT_LOG)
    }

    pub(crate) async fn serve(&self, root: &Path) -> Result<String, Error> {
        let listener = self.nodes.network.named.listen(format!("server {}", lock(&self.servers).len()))?;
        let server = Server::start(root, listener).await;
        let url = server.url();
        lock(&self.servers).push(server);
        Ok(url)
    }

    /// An API server that has lost its etcd takes long to end by itself, so everything is killed, from the top down.
    pub(crate) async fn stop(&self) {
        self.nodes.stop().await;
        self.control_plane.stop().await;
    }
}
