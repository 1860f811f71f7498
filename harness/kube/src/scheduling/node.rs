//! The labels and resources of a simulated node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, NodeStatus, Pod};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube_quantity::ParsedQuantity;

use super::constraints::{HOSTNAME, Labels, NAME, Requirement, label};

/// A user's nodes are of unknown size, so ours are large enough for size not to matter.
const RESOURCES: [(&str, &str); 4] =
    [("cpu", "256"), ("memory", "2Ti"), ("ephemeral-storage", "16Ti"), ("pods", "5000")];
/// For the same reason, a node that is made to fit a request has room for this many like it.
const ROOM: f64 = 64.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// With the node's name under [`NAME`].
    labels: Labels,
    resources: BTreeMap<String, Quantity>,
}

impl Shape {
    /// Nodes and zones are numbered from 1.
    pub fn standard(number: usize, zone: usize) -> Self {
        let name = if number == 1 { "upgauge".to_owned() } else { format!("upgauge-{number}") };
        let labels = [
            (NAME, name.as_str()),
            (HOSTNAME, &name),
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", "amd64"),
            ("topology.kubernetes.io/region", "region-1"),
            ("topology.kubernetes.io/zone", &format!("zone-{zone}")),
        ];
        Self {
            labels: labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
            resources: RESOURCES.map(|(name, amount)| (name.to_owned(), Quantity(amount.to_owned()))).into(),
        }
    }

    pub(super) fn of(node: &Node) -> Self {
        let mut labels = node.metadata.labels.clone().unwrap_or_default();
        labels.extend(node.metadata.name.clone().map(|name| (NAME.to_owned(), name)));
        Self {
            labels,
            resources: node.status.as_ref().and_then(|it| it.allocatable.clone()).unwrap_or_default(),
        }
    }

    pub fn name(&self) -> &str {
        self.labels.get(NAME).map_or("", String::as_str)
    }

    pub fn node(&self) -> Node {
        let mut labels = self.labels.clone();
        let metadata =
            ObjectMeta { name: labels.remove(NAME), labels: Some(labels), ..ObjectMeta::default() };
        let resources = Some(self.resources.clone());
        let status =
            NodeStatus { capacity: resources.clone(), allocatable: resources, ..NodeStatus::default() };
        Node { metadata, spec: None, status: Some(status) }
    }

    /// What it has that `base` lacks, such as `disk=ssd` or `nvidia.com/gpu`.
    pub(super) fn beyond(&self, base: &Self) -> Vec<String> {
        let labels = self.labels.iter().filter(|(key, value)| base.labels.get(*key) != Some(value));
        let resources =
            self.resources.iter().filter(|(name, amount)| base.resources.get(*name) != Some(amount));
        let resources = resources.map(|(name, _)| format!("room for its {name}"));
        labels.map(|(key, value)| format!("{key}={value}")).chain(resources).collect()
    }

    pub(super) fn keeps(&self, base: &Self) -> bool {
        base.labels.iter().all(|(key, value)| self.labels.get(key) == Some(value))
    }

    /// Gives it a value of its own for a topology key that it lacks.
    pub(super) fn join_topology(&mut self, key: &str) {
        let own = self.name().to_owned();
        self.labels.entry(key.to_owned()).or_insert(own);
    }

    /// Changes as few labels as it can. Of several values it takes the one that the fewest nodes have.
    pub(super) fn satisfy(mut self, requirements: &[Requirement], nodes: &[Node]) -> Option<Self> {
        for key in requirements.iter().map(|it| it.key) {
            let about: Vec<&Requirement> = requirements.iter().filter(|it| it.key == key).collect();
            let mut listed: Vec<String> = about.iter().flat_map(|it| it.values).cloned().collect();
            listed.sort_by_key(|value| nodes.iter().filter(|node| label(node, key) == Some(value)).count());
            let numbers = listed.iter().filter_map(|it| it.parse::<i64>().ok());
            let near: Vec<String> = numbers
                .flat_map(|it| [it.saturating_add(1), it.saturating_sub(1)])
                .map(|it| it.to_string())
                .collect();
            let others = listed.into_iter().chain([self.name().to_owned()]).chain(near).map(Some);
            let mut candidates = [self.labels.get(key).cloned()].into_iter().chain(others).chain([None]);
            match candidates.find(|value| about.iter().all(|it| it.allows(value.as_ref())))? {
                Some(value) => self.labels.insert(key.to_owned(), value),
                None => self.labels.remove(key),
            };
        }
        Some(self)
    }

    /// The requests of the pod that even an empty node of this shape cannot meet.
    pub(super) fn lacks(&self, pod: &Pod) -> Vec<(String, f64)> {
        let containers =
            pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers));
        let mut total: BTreeMap<&String, f64> = BTreeMap::new();
        for (name, request) in containers.filter_map(|it| it.resources.as_ref()?.requests.as_ref()).flatten()
        {
            *total.entry(name).or_default() += amount(&request.0);
        }
        let unmet = total
            .into_iter()
            .filter(|(name, total)| *total > self.resources.get(*name).map_or(0.0, |it| amount(&it.0)));
        unmet.map(|(name, total)| (name.clone(), total)).collect()
    }

    pub(super) fn make_room(&mut self, pod: &Pod) {
        for (name, total) in self.lacks(pod) {
            self.resources.insert(name, Quantity(format!("{:.0}", total.ceil() * ROOM)));
        }
    }
}

/// A quantity as a number, or 0 if it is none.
pub fn amount(quantity: &str) -> f64 {
    ParsedQuantity::try_from(quantity).ok().and_then(|it| it.to_bytes_f64()).unwrap_or_default()
}
