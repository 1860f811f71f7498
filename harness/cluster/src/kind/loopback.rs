//! Ports of this machine's loopback that the node has on its own too: upgauge's webhooks, and a registry of the user's.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use tokio::sync::Mutex;

use super::helper::{Container, Helper};
use super::owned;
use crate::error::{Error, io};
use crate::relay;
use crate::setup::Setup;

pub struct Loopback {
    setup: Setup,
    cluster: String,
    relays: Mutex<BTreeMap<u16, Container>>,
}

impl Loopback {
    pub fn new(setup: &Setup, cluster: &str) -> Self {
        Self { setup: setup.clone(), cluster: cluster.to_owned(), relays: Mutex::default() }
    }

    pub async fn share(&self, port: u16) -> Result<(), Error> {
        let mut relays = self.relays.lock().await;
        if let Entry::Vacant(place) = relays.entry(port) {
            let folder = self.setup.dir.join("sockets");
            tokio::spawn(relay::offer(&folder, &port.to_string(), port).map_err(io("make a socket"))?);
            let network = format!("container:{}", owned::node_of(&self.cluster));
            let helper = Helper {
                name: format!("{}-port-{port}", self.cluster),
                fixture: "relay",
                folder: &folder,
                port,
                network,
            };
            place.insert(helper.start(&self.setup, &self.cluster).await?);
        }
        Ok(())
    }

    pub async fn take_containers(&self) -> Vec<Container> {
        std::mem::take(&mut *self.relays.lock().await).into_values().collect()
    }
}
