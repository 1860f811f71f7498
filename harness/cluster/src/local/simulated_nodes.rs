//! Nodes that are only objects, with the kubelet and the load balancer that go with them.

use std::sync::{Arc, Mutex};

use tokio::task::JoinSet;
use upgauge_api::resource::{CLAIM, NODE, POD, SERVICE, VOLUME};
use upgauge_api::{Client, Informer};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;
use upgauge_tools::Program;

use super::inventory::Inventory;
use super::kubelet::{self, Kubelet};
use super::load_balancer;
use super::network::Network;
use super::pki::Authority;
use super::scheduling::nodes::Nodes;
use crate::assumptions::Assumptions;
use crate::error::Error;
use crate::mutex::lock;
use crate::setup::{ClusterKind, Setup};

pub struct SimulatedNodes {
    pub informer: Arc<Informer>,
    pub kubelet: Arc<Kubelet>,
    pub network: Arc<Network>,
    tasks: Mutex<JoinSet<()>>,
}

impl SimulatedNodes {
    /// `authority` and `server` are what a mapped program's kubeconfig names. With `fixed`, no node is added.
    pub async fn start(
        setup: &Setup,
        client: &Client,
        authority: Arc<Authority>,
        server: &str,
        fixed: Option<u32>,
    ) -> Result<Self, Error> {
        let informer = Arc::new(Informer::start(client, &[&CLAIM, &NODE, &POD, &SERVICE, &VOLUME]).await);
        let network = Arc::new(Network::new(informer.clone(), authority.clone(), setup.sink.clone()));
        let assumptions = Assumptions::new(setup.sink.clone());
        let inventory = Arc::new(Inventory::new(client.clone(), assumptions.clone()));
        let beside_real = setup.kind == ClusterKind::Kind;
        let has_scheduler = beside_real || setup.tools.0.contains_key(&Program::KubeScheduler);
        if !has_scheduler {
            assumptions.add("kube-scheduler does not run; pods go to the first node that fits".to_owned());
        }
        let nodes = Nodes {
            client: client.clone(),
            informer: informer.clone(),
            inventory: inventory.clone(),
            assumptions,
            fixed,
            has_scheduler,
            beside_real,
        };
        nodes.register_first().await;
        let kubelet = Kubelet::new(
            setup,
            client.clone(),
            informer.clone(),
            inventory.clone(),
            network.clone(),
            &authority,
            server,
        )?;

        let mut tasks: JoinSet<()> = JoinSet::new();
        tasks.spawn(inventory.follow());
        tasks.spawn(nodes.run());
        tasks.spawn(kubelet::life::run(kubelet.clone()));
        tasks.spawn(load_balancer::run(client.clone(), informer.clone(), setup.sink.clone()));
        (setup.sink)(Event::Component(Component::built_in("kubelet", Fidelity::Simulated)));
        Ok(Self { informer, kubelet, network, tasks: Mutex::new(tasks) })
    }

    /// The task ends with the nodes.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        lock(&self.tasks).spawn(task);
    }

    pub async fn stop(&self) {
        let mut tasks = std::mem::take(&mut *lock(&self.tasks));
        tasks.shutdown().await;
        self.kubelet.stop().await;
    }
}
