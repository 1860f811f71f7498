//! The `local` cluster: upstream's control plane as processes on loopback, and a small kubelet of ours.

mod control_plane;
mod inventory;
mod kubelet;
mod load_balancer;
mod network;
mod persist;
mod pki;
mod ports;
mod scheduling;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::task::JoinSet;
use upgauge_api::resource::{CLAIM, NODE, POD, SERVICE, VOLUME};
use upgauge_api::{Client, Informer};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;
use upgauge_server::Server;
use upgauge_tools::Program;

use self::control_plane::ControlPlane;
use self::inventory::Inventory;
use self::kubelet::Kubelet;
use self::network::Network;
use self::pki::Authority;
use self::scheduling::extender;
use self::scheduling::nodes::Nodes;
use crate::assumptions::Assumptions;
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
        let informer = Arc::new(Informer::start(&node, &[&CLAIM, &NODE, &POD, &SERVICE, &VOLUME]).await);
        let network = Arc::new(Network::new(informer.clone(), authority.clone(), setup.sink.clone()));
        let assumptions = Assumptions::new(setup.sink.clone());
        let inventory = Arc::new(Inventory::new(node.clone(), assumptions.clone()));
        let has_scheduler = setup.tools.0.contains_key(&Program::KubeScheduler);
        if !has_scheduler {
            assumptions.add("kube-scheduler does not run; pods go to the first node that fits".to_owned());
        }
        let nodes = Nodes {
            client: node.clone(),
            informer: informer.clone(),
            inventory: inventory.clone(),
            assumptions,
            fixed: nodes,
            has_scheduler,
        };
        nodes.register_first().await;
        let kubelet = Kubelet::new(
            &setup,
            node.clone(),
            informer.clone(),
            inventory.clone(),
            network.clone(),
            &authority,
            &control_plane.url,
        )?;

        let mut tasks: JoinSet<()> = JoinSet::new();
        tasks.spawn(network.clone().carry_egress(egress));
        tasks.spawn(inventory.follow());
        tasks.spawn(extender::serve(listener, informer.clone()));
        tasks.spawn(nodes.run());
        tasks.spawn(kubelet::life::run(kubelet.clone()));
        tasks.spawn(load_balancer::run(node.clone(), informer, setup.sink.clone()));
        tasks.spawn(volumes::start(&node, &setup).await?);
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
