//! The `local` cluster: upstream's control plane as processes on loopback, and a small kubelet of ours.

mod control_plane;
mod inventory;
mod kubelet;
mod load_balancer;
mod network;
mod persist;
pub mod pki;
mod ports;
mod scheduling;
pub mod simulated_nodes;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use upgauge_api::Client;
use upgauge_server::Server;

use self::control_plane::ControlPlane;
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
    dir: PathBuf,
    servers: Mutex<Vec<Server>>,
}

impl Local {
    pub(crate) async fn start(setup: Setup, nodes: Option<u32>) -> Result<Self, Error> {
        let authority = Arc::new(Authority::new()?);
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
        let nodes = SimulatedNodes::start(&setup, &node, authority, &control_plane.url, nodes).await?;
        nodes.spawn(nodes.network.clone().carry_egress(egress));
        nodes.spawn(extender::serve(listener, nodes.informer.clone()));
        nodes.spawn(volumes::start(&node, &setup, Backing::Nothing, true).await?);
        Ok(Self { client, control_plane, nodes, dir: setup.dir, servers: Mutex::default() })
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.dir.join(control_plane::AUDIT_LOG)
    }

    pub(crate) async fn serve(&self, root: &Path) -> Result<String, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(io("listen on loopback"))?;
        let server = Server::start(root, listener).await;
        let url = server.url();
        lock(&self.servers).push(server);
        Ok(url)
    }

    /// Nothing here has state worth saving, and an API server that has lost its etcd takes long to end by
    /// itself, so everything is killed, from the top down.
    pub(crate) async fn stop(&self) {
        self.nodes.stop().await;
        self.control_plane.stop().await;
    }
}
