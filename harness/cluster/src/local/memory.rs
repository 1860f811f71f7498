//! What a `local` cluster knows beyond its files, and needs again to go on from a copy of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use upgauge_kube::object::Key;

use super::kubelet::Rule;
use super::ports::NamedPorts;

/// In the cluster's folder: all that a cluster with nothing but Flux needs. No credential is in it.
pub const DATA: &str = "etcd";
/// What any other cluster needs as well.
pub const CREDENTIALS_AND_VOLUMES: [&str; 2] = ["pki", "pods"];

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// Objects quote its certificate.
    pub(super) authority: Option<[String; 2]>,
    pub(super) ports: BTreeMap<String, u16>,
    pub(super) rules: Vec<Rule>,
    /// The UIDs of the pods that run as processes.
    pub(super) processes: Vec<String>,
    /// What pods have needed and is not there, and whether it is taken to be supplied from outside.
    pub(super) absent: Vec<(Key, bool)>,
    /// How many addresses the load balancer has given out.
    pub(super) addresses: usize,
}

/// A memory whose ports are this process's.
#[derive(Default)]
pub struct Claimed {
    pub(super) memory: Memory,
    pub(super) ports: NamedPorts,
}

impl Memory {
    /// For a cluster with nothing but Flux, in which no object names a port and credentials can be made anew.
    pub fn without_credentials(self) -> Self {
        Self { authority: None, ports: BTreeMap::new(), ..self }
    }

    /// Gives nothing while another cluster has one of its ports.
    pub fn claim(self) -> Option<Claimed> {
        Some(Claimed { ports: NamedPorts::claim(&self.ports)?, memory: self })
    }
}
