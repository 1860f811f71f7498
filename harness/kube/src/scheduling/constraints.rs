//! The required rules of a pod: about its node's labels, and about other pods.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::api::core::v1::{ContainerPort, Node, NodeSelector, Pod, PodAffinityTerm};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::object::Key;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// The one field that a node selector can match. Here it is treated as one more label.
pub const NAME: &str = "metadata.name";

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub struct Requirement<'a> {
    pub key: &'a str,
    pub operator: &'a str,
    pub values: &'a [String],
}

impl<'a> Requirement<'a> {
    fn new(key: &'a str, operator: &'a str, values: &'a Option<Vec<String>>) -> Self {
        Self { key, operator, values: values.as_deref().unwrap_or_default() }
    }

    pub fn equals(key: &'a str, value: &'a String) -> Self {
        Self { key, operator: "In", values: std::slice::from_ref(value) }
    }

    pub fn allows(&self, value: Option<&String>) -> bool {
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        let order = number(value).zip(number(self.values.first())).map(|(value, bound)| value.cmp(&bound));
        match self.operator {
            "In" => value.is_some_and(|value| self.values.contains(value)),
            "NotIn" => value.is_none_or(|value| !self.values.contains(value)),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order.is_some_and(|order| order.is_gt()),
            "Lt" => order.is_some_and(|order| order.is_lt()),
            _ => false,
        }
    }
}

/// A node must meet every requirement of any one of these.
pub type Alternatives<'a> = Vec<Vec<Requirement<'a>>>;

pub fn alternatives(selector: &NodeSelector) -> Alternatives<'_> {
    let terms = selector.node_selector_terms.iter().map(|term| {
        let all = term.match_expressions.iter().chain(&term.match_fields).flatten();
        all.map(|it| Requirement::new(&it.key, &it.operator, &it.values)).collect::<Vec<_>>()
    });
    terms.filter(|term| !term.is_empty()).collect()
}

/// The pod's `nodeSelector` with each term of its required node affinity.
pub fn node_rules(pod: &Pod) -> Alternatives<'_> {
    let Some(spec) = &pod.spec else { return Vec::new() };
    let affinity = spec.affinity.as_ref().and_then(|it| it.node_affinity.as_ref());
    let required = affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
    let mut terms = required.map_or_else(|| vec![Vec::new()], alternatives);
    for term in &mut terms {
        term.extend(
            spec.node_name.iter().filter(|_| !is_scheduled(pod)).map(|name| Requirement::equals(NAME, name)),
        );
        term.extend(spec.node_selector.iter().flatten().map(|(key, value)| Requirement::equals(key, value)));
    }
    terms
}

/// A pod that came with its `nodeName` has no such condition.
fn is_scheduled(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|it| it.type_ == "PodScheduled" && it.status == "True")
}

pub fn label<'a>(node: &'a Node, key: &str) -> Option<&'a String> {
    if key == NAME { node.metadata.name.as_ref() } else { node.metadata.labels.as_ref()?.get(key) }
}

pub fn meets(rules: &Alternatives, node: &Node) -> bool {
    rules.iter().any(|term| term.iter().all(|it| it.allows(label(node, it.key))))
}

/// Whether the node has the labels that the pod asks for.
pub fn accepts(pod: &Pod, node: &Node) -> bool {
    meets(&node_rules(pod), node)
}

pub fn affinities(pod: &Pod) -> &[PodAffinityTerm] {
    let terms = || {
        pod.spec
            .as_ref()?
            .affinity
            .as_ref()?
            .pod_affinity
            .as_ref()?
            .required_during_scheduling_ignored_during_execution
            .as_deref()
    };
    terms().unwrap_or_default()
}

pub fn anti_affinities(pod: &Pod) -> &[PodAffinityTerm] {
    let terms = || {
        pod.spec
            .as_ref()?
            .affinity
            .as_ref()?
            .pod_anti_affinity
            .as_ref()?
            .required_during_scheduling_ignored_during_execution
            .as_deref()
    };
    terms().unwrap_or_default()
}

/// Whether a term of `pod` is about `other`. A namespace selector is taken to choose every namespace.
pub fn concerns(term: &PodAffinityTerm, pod: &Pod, other: &Pod) -> bool {
    let in_scope = match term.namespaces.as_deref().unwrap_or_default() {
        _ if term.namespace_selector.is_some() => true,
        [] => pod.metadata.namespace == other.metadata.namespace,
        listed => other.metadata.namespace.as_ref().is_some_and(|it| listed.contains(it)),
    };
    in_scope && term.label_selector.as_ref().is_some_and(|selector| selects(selector, other))
}

fn selects(selector: &LabelSelector, pod: &Pod) -> bool {
    let exact = selector.match_labels.iter().flatten().map(|(key, value)| Requirement::equals(key, value));
    let others = selector
        .match_expressions
        .iter()
        .flatten()
        .map(|it| Requirement::new(&it.key, &it.operator, &it.values));
    exact
        .chain(others)
        .all(|it| it.allows(pod.metadata.labels.as_ref().and_then(|labels| labels.get(it.key))))
}

/// Why two pods cannot be side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion<'a> {
    HostPort(i32),
    /// With its topology key.
    AntiAffinity(&'a str),
}

impl<'a> Exclusion<'a> {
    /// The label in which their nodes must differ.
    pub fn topology_key(self) -> &'a str {
        match self {
            Self::HostPort(_) => NAME,
            Self::AntiAffinity(key) => key,
        }
    }
}

impl fmt::Display for Exclusion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HostPort(port) => write!(f, "hostPort {port}"),
            Self::AntiAffinity(key) => write!(f, "the required podAntiAffinity on {key}"),
        }
    }
}

pub fn exclusions<'a>(a: &'a Pod, b: &'a Pod) -> impl Iterator<Item = Exclusion<'a>> {
    let repels =
        |pod: &'a Pod, other: &'a Pod| anti_affinities(pod).iter().filter(move |it| concerns(it, pod, other));
    let terms = repels(a, b).chain(repels(b, a)).map(|term| Exclusion::AntiAffinity(&term.topology_key));
    let clashes = host_ports(a).filter(move |own| host_ports(b).any(|other| clash(own, other)));
    terms.chain(clashes.filter_map(|port| port.host_port.map(Exclusion::HostPort)))
}

pub fn exclusion<'a>(a: &'a Pod, b: &'a Pod) -> Option<Exclusion<'a>> {
    exclusions(a, b).next()
}

fn host_ports(pod: &Pod) -> impl Iterator<Item = &ContainerPort> {
    let containers =
        pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers));
    containers.flat_map(|it| it.ports.iter().flatten()).filter(|it| it.host_port.is_some_and(|port| port > 0))
}

fn clash(a: &ContainerPort, b: &ContainerPort) -> bool {
    let everywhere = |port: &ContainerPort| matches!(port.host_ip.as_deref(), None | Some("" | "0.0.0.0"));
    (a.host_port, &a.protocol) == (b.host_port, &b.protocol)
        && (everywhere(a) || everywhere(b) || a.host_ip == b.host_ip)
}

/// Whether `pod` can only be on the node of `other`: it follows that pod, or names a single node.
pub fn is_tied(pod: &Pod, other: &Pod) -> bool {
    let names_one =
        |it: &Requirement| [HOSTNAME, NAME].contains(&it.key) && it.operator == "In" && it.values.len() == 1;
    affinities(pod).iter().any(|term| term.topology_key == HOSTNAME && concerns(term, pod, other))
        || matches!(&node_rules(pod)[..], [term] if term.iter().any(names_one))
}

/// The Deployment or other controller whose pod this is, or else the pod itself.
pub fn workload(pod: &Pod) -> Key {
    let metadata = &pod.metadata;
    let owner = metadata.owner_references.iter().flatten().find(|it| it.controller == Some(true));
    let hash = metadata.labels.as_ref().and_then(|labels| labels.get("pod-template-hash"));
    let deployment =
        owner.zip(hash).and_then(|(owner, hash)| owner.name.strip_suffix(hash)?.strip_suffix('-'));
    let (group, kind, name) = match (deployment, owner) {
        (Some(name), _) => ("apps", "Deployment", name),
        (None, Some(it)) => {
            (it.api_version.split_once('/').map_or("", |(group, _)| group), &*it.kind, &*it.name)
        }
        (None, None) => ("", "Pod", metadata.name.as_deref().unwrap_or_default()),
    };
    let namespace = metadata.namespace.clone().unwrap_or_default();
    Key { group: group.to_owned(), kind: kind.to_owned(), namespace, name: name.to_owned() }
}
