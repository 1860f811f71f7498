//! The `local` cluster: upstream's control plane as processes on loopback, and a small kubelet of ours.

mod control_plane;
mod kubelet;
mod network;
mod pki;
mod ports;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::task::JoinSet;
use upgauge_api::resource::{CLAIM, POD, SERVICE};
use upgauge_api::{Client, Informer};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;
use upgauge_server::Server;

use self::control_plane::ControlPlane;
use self::kubelet::Kubelet;
use self::network::Network;
use self::pki::Authority;
use crate::error::{Error, io, write};
use crate::mutex::lock;
use crate::setup::{KUBECONFIG, Setup};
use crate::volumes;

pub struct Local {
    pub(crate) client: Client,
    pub(crate) control_plane: ControlPlane,
    pub(crate) kubelet: Arc<Kubelet>,
    pub(crate) network: Arc<Network>,
    dir: PathBuf,
    servers: Mutex<Vec<Server>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Local {
    pub(crate) async fn start(setup: Setup) -> Result<Self, Error> {
        let authority = Arc::new(Authority::new()?);
        let egress = network::egress_socket(&setup.dir)?;
        let control_plane = ControlPlane::start(&setup, &authority).await?;
        let client = Client::from_kubeconfig(&setup.dir.join(KUBECONFIG), "upgauge").await?;

        // The node has a user of its own, so that the audit log tells its writes from the scenario's.
        let node_config = setup.dir.join("pki/kubelet.kubeconfig");
        write(&node_config, authority.kubeconfig(&control_plane.url, "upgauge-kubelet", "system:masters")?)?;
        let node = Client::from_kubeconfig(&node_config, "kubelet").await?;
        let informer = Arc::new(Informer::start(&node, &[&CLAIM, &POD, &SERVICE]).await);
        let network = Arc::new(Network::new(informer.clone(), authority.clone(), setup.sink.clone()));
        let kubelet = Kubelet::register(
            &setup,
            node.clone(),
            informer,
            network.clone(),
            &authority,
            &control_plane.url,
        )
        .await?;

        let mut tasks: JoinSet<()> = JoinSet::new();
        tasks.spawn(network.clone().carry_egress(egress));
        tasks.spawn(kubelet.clone().run());
        tasks.spawn(volumes::start(&node, setup.sink.clone()).await?);
        (setup.sink)(Event::Component(Component::built_in("kubelet", Fidelity::Simulated)));
        Ok(Self {
            client,
            control_plane,
            kubelet,
            network,
            dir: setup.dir,
            servers: Mutex::default(),
            tasks: Mutex::new(tasks),
        })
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
        let mut tasks = std::mem::take(&mut *lock(&self.tasks));
        tasks.shutdown().await;
        self.kubelet.stop().await;
        self.control_plane.stop().await;
    }
}
