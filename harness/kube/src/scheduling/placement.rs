//! Whether a pod has a node, and what would give it one.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, PersistentVolume, Pod};
use serde_json::Value;

use super::constraints::{
    Alternatives, HOSTNAME, NAME, Requirement, affinities, alternatives, anti_affinities, concerns,
    exclusions, label, meets, node_rules,
};
use super::node::Shape;
use super::volumes::{claims, is_attached_to_one_node};
use crate::workload::pod_has_ended;

/// Bounds the combinations of the terms of a pod and of its volumes.
const MOST_ALTERNATIVES: usize = 256;

#[derive(Default)]
pub struct Cluster {
    pub nodes: Vec<Node>,
    /// Those that have a node, and have neither ended nor been deleted.
    pub pods: Vec<Pod>,
    /// By the namespace and name of the claim that is bound to each, or is waiting to be.
    pub volumes: BTreeMap<(String, String), PersistentVolume>,
}

/// A node to add, or to put in place of the one of its name.
#[derive(Debug, PartialEq)]
pub struct Remedy {
    pub node: Shape,
    pub is_new: bool,
    /// The labels and resources that it has for this pod's sake.
    pub extras: Vec<String>,
}

impl Cluster {
    /// The nodes that the pod's required rules allow. Spread and what other pods request are left to the scheduler.
    pub fn candidates<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Node> {
        self.nodes.iter().filter(move |node| self.fits(pod, node))
    }

    /// The node to which one of the pod's volumes is attached.
    pub fn attachment(&self, pod: &Pod) -> Option<&Node> {
        let exclusive = |claim: &&str| self.volume(pod, claim).is_some_and(is_attached_to_one_node);
        let neighbours = || self.pods.iter().filter(|it| it.metadata.namespace == pod.metadata.namespace);
        let user = |claim| neighbours().find(|other| claims(other).any(|it| it == claim));
        self.node_of(claims(pod).filter(exclusive).find_map(user)?)
    }

    /// A new node, unless the pod must join one that is there and that only lacks labels or resources.
    pub fn remedy(&self, pod: &Pod) -> Option<Remedy> {
        let lacking = |node: &&Node| !self.fits(pod, node);
        let extend = |node| self.fit(pod, Shape::of(node), false);
        let number = self.nodes.len() + 1;
        (self.attachment(pod).filter(lacking).and_then(extend))
            .or_else(|| self.fit(pod, Shape::standard(number, number), true))
            .or_else(|| self.nodes.iter().filter(lacking).find_map(extend))
    }

    fn fit(&self, pod: &Pod, base: Shape, is_new: bool) -> Option<Remedy> {
        self.rules(pod).into_iter().find_map(|mut term| {
            for affinity in affinities(pod) {
                let key = affinity.topology_key.as_str();
                let mut partners = self.pods.iter().filter(|other| concerns(affinity, pod, other));
                let domain = partners.find_map(|other| label(self.node_of(other)?, key));
                term.extend(domain.map(|value| Requirement::equals(key, value)));
            }
            let mut shape = base.clone().satisfy(&term, &self.nodes)?;
            topology_keys(pod).for_each(|key| shape.join_topology(key));
            shape.make_room(pod);
            let node = shape.node();
            let is_taken = |key| self.nodes.iter().any(|other| label(other, key) == label(&node, key));
            let possible = if is_new {
                !is_taken(NAME) && !is_taken(HOSTNAME)
            } else {
                shape != base && shape.keeps(&base)
            };
            (possible && self.fits(pod, &node)).then(|| Remedy {
                extras: shape.beyond(&base),
                node: shape,
                is_new,
            })
        })
    }

    fn fits(&self, pod: &Pod, node: &Node) -> bool {
        let beside = |other: &Pod, key: &str| {
            label(node, key).is_some_and(|own| self.node_of(other).and_then(|it| label(it, key)) == Some(own))
        };
        let attracted = affinities(pod).iter().all(|term| {
            let mut partners = self.pods.iter().filter(|other| concerns(term, pod, other)).peekable();
            // The first of a group of pods that attract each other may go anywhere.
            let is_first = partners.peek().is_none() && concerns(term, pod, pod);
            label(node, &term.topology_key).is_some()
                && (is_first || partners.any(|it| beside(it, &term.topology_key)))
        });
        let repelled = |other: &Pod| exclusions(pod, other).any(|it| beside(other, it.topology_key()));
        is_open(pod, node)
            && meets(&self.rules(pod), node)
            && Shape::of(node).lacks(pod).is_empty()
            && attracted
            && !self.pods.iter().any(repelled)
    }

    /// What the pod and its volumes ask of a node's labels.
    fn rules<'a>(&'a self, pod: &'a Pod) -> Alternatives<'a> {
        let volumes = claims(pod).filter_map(|claim| self.volume(pod, claim));
        let selectors = volumes.filter_map(|it| it.spec.as_ref()?.node_affinity.as_ref()?.required.as_ref());
        selectors.map(alternatives).fold(node_rules(pod), |so_far, more| {
            let both =
                so_far.iter().flat_map(|term| more.iter().map(move |other| [&term[..], &other[..]].concat()));
            both.take(MOST_ALTERNATIVES).collect()
        })
    }

    fn volume(&self, pod: &Pod, claim: &str) -> Option<&PersistentVolume> {
        self.volumes.get(&(pod.metadata.namespace.clone()?, claim.to_owned()))
    }

    fn node_of(&self, pod: &Pod) -> Option<&Node> {
        self.nodes
            .iter()
            .find(|node| pod.spec.as_ref().is_some_and(|spec| spec.node_name == node.metadata.name))
    }
}

/// Whether the pod has neither ended nor been deleted.
pub fn is_live(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_null() && !pod_has_ended(pod)
}

/// Whether the node is not cordoned, and has no taint whose key the pod does not tolerate.
fn is_open(pod: &Pod, node: &Node) -> bool {
    let Some(spec) = &node.spec else { return true };
    let tolerations = || pod.spec.iter().flat_map(|it| it.tolerations.iter().flatten());
    let mut taints = spec.taints.iter().flatten().filter(|taint| taint.effect != "PreferNoSchedule");
    spec.unschedulable != Some(true)
        && taints.all(|taint| tolerations().any(|it| it.key.as_ref().is_none_or(|key| *key == taint.key)))
}

fn topology_keys(pod: &Pod) -> impl Iterator<Item = &str> {
    let spread = pod.spec.iter().flat_map(|it| it.topology_spread_constraints.iter().flatten());
    let spread =
        spread.filter(|it| it.when_unsatisfiable == "DoNotSchedule").map(|it| it.topology_key.as_str());
    affinities(pod).iter().chain(anti_affinities(pod)).map(|term| term.topology_key.as_str()).chain(spread)
}
