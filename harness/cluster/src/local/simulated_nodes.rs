//! Nodes that are only objects, with the kubelet and the load balancer that go with them.

use std::sync::atomic::{AtomicUsize, Ordering};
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
use super::memory::{Claimed, Memory};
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
    inventory: Arc<Inventory>,
    addresses: Arc<AtomicUsize>,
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
        Self::resume(setup, client, authority, server, fixed, None).await
    }

    /// With `earlier`, the nodes and their pods are there already.
    pub(super) async fn resume(
        setup: &Setup,
        client: &Client,
        authority: Arc<Authority>,
        server: &str,
        fixed: Option<u32>,
        earlier: Option<Claimed>,
    ) -> Result<Self, Error> {
        let is_restored = earlier.is_some();
        let Claimed { memory, ports } = earlier.unwrap_or_default();
        let informer = Arc::new(Informer::start(client, &[&CLAIM, &NODE, &POD, &SERVICE, &VOLUME]).await);
        let network = Arc::new(Network::new(informer.clone(), authority.clone(), setup.sink.clone(), ports));
        let assumptions = Assumptions::new(setup.sink.clone());
        let inventory = Arc::new(Inventory::new(client.clone(), assumptions.clone(), memory.absent));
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
        tasks.spawn(inventory.clone().follow());
        if is_restored {
            inventory.listed().await;
            kubelet.take_over(memory.rules, &memory.processes).await?;
        }
        let addresses = Arc::new(AtomicUsize::new(memory.addresses));
        tasks.spawn(nodes.run());
        tasks.spawn(kubelet::life::run(kubelet.clone()));
        tasks.spawn(load_balancer::run(
            client.clone(),
            informer.clone(),
            setup.sink.clone(),
            addresses.clone(),
        ));
        (setup.sink)(Event::Component(Component::built_in("kubelet", Fidelity::Simulated)));
        Ok(Self { informer, kubelet, network, inventory, addresses, tasks: Mutex::new(tasks) })
    }

    pub(super) fn memory(&self) -> Option<Memory> {
        let (rules, processes) = self.kubelet.hand_over()?;
        Some(Memory {
            authority: None,
            ports: self.network.named.numbers(),
            rules,
            processes,
            absent: self.inventory.absent(),
            addresses: self.addresses.load(Ordering::Relaxed),
        })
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
