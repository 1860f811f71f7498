//! Which traffic NetworkPolicies admit.

use std::collections::HashMap;

use k8s_openapi::api::networking::v1::{NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::labels;
use super::lookup::typed;
use super::selectors::without_controller_labels;
use super::service::{Port, protocol};
use super::snapshot::Snapshot;
use super::workload::Workload;
use crate::object::Key;
use crate::workload::selects;

/// From how far a port can be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nowhere,
    /// Only from pods of its namespace that have labels which no workload has.
    UnknownPods,
    OwnNamespace,
    /// From some other namespaces or addresses.
    Beyond,
    Everywhere,
}

/// One direction of one policy.
struct Policy<'s> {
    key: &'s Key,
    rules: Vec<Rule>,
}

/// An empty list stands for all.
struct Rule {
    peers: Vec<NetworkPolicyPeer>,
    ports: Vec<NetworkPolicyPort>,
}

pub struct Policies<'s> {
    snapshot: &'s Snapshot<'s>,
    policies: Vec<Policy<'s>>,
    /// The policies that isolate each workload.
    ingress: HashMap<&'s Key, Vec<usize>>,
    egress: HashMap<&'s Key, Vec<usize>>,
}

impl<'s> Policies<'s> {
    pub fn new(snapshot: &'s Snapshot<'s>) -> Self {
        let (mut policies, mut ingress, mut egress) = (Vec::new(), HashMap::new(), HashMap::new());
        let is_policy = |key: &Key| key.group == "networking.k8s.io" && key.kind == "NetworkPolicy";
        for (key, object) in snapshot.objects().filter(|(key, _)| is_policy(key)) {
            let Some(spec) = typed::<NetworkPolicySpec>(&object["spec"]) else { continue };
            let selector = without_controller_labels(&spec.pod_selector.unwrap_or_default());
            let rule = |peers: Option<_>, ports: Option<_>| Rule {
                peers: peers.unwrap_or_default(),
                ports: ports.unwrap_or_default(),
            };
            let inwards: Vec<Rule> =
                spec.ingress.into_iter().flatten().map(|it| rule(it.from, it.ports)).collect();
            let outwards: Vec<Rule> =
                spec.egress.into_iter().flatten().map(|it| rule(it.to, it.ports)).collect();
            for (direction, rules, isolated) in
                [("Ingress", inwards, &mut ingress), ("Egress", outwards, &mut egress)]
            {
                if spec.policy_types.iter().flatten().any(|it| it == direction) {
                    for workload in snapshot.select_workloads(Some(&key.namespace), &selector) {
                        isolated.entry(&workload.key).or_insert_with(Vec::new).push(policies.len());
                    }
                    policies.push(Policy { key, rules });
                }
            }
        }
        Self { snapshot, policies, ingress, egress }
    }

    pub fn is_empty(&self) -> bool {
        self.policies.is_empty()
    }

    fn applying(&self, isolated: &HashMap<&'s Key, Vec<usize>>, workload: &Workload) -> Vec<&Policy<'s>> {
        isolated.get(&workload.key).into_iter().flatten().map(|number| &self.policies[*number]).collect()
    }

    /// The policies that decide what may reach the workload.
    pub fn guarding(&self, server: &Workload) -> Vec<&'s Key> {
        self.applying(&self.ingress, server).iter().map(|policy| policy.key).collect()
    }

    /// The policies that decide what the workload may reach.
    pub fn confining(&self, client: &Workload) -> Vec<&'s Key> {
        self.applying(&self.egress, client).iter().map(|policy| policy.key).collect()
    }

    pub fn reach(&self, server: &Workload, port: &Port) -> Reach {
        let policies = self.applying(&self.ingress, server);
        let of_peer = |peer: &NetworkPolicyPeer| match (&peer.namespace_selector, &peer.ip_block) {
            (Some(all), _)
                if labels::is_empty(all) && peer.pod_selector.as_ref().is_none_or(labels::is_empty) =>
            {
                Reach::Everywhere
            }
            (Some(_), _) | (_, Some(_)) => Reach::Beyond,
            _ if self.chosen(peer, &server.key.namespace, 1).is_empty() => Reach::UnknownPods,
            _ => Reach::OwnNamespace,
        };
        let of_rule = |rule: &Rule| rule.peers.iter().map(of_peer).max().unwrap_or(Reach::Everywhere);
        let widest = policies.iter().flat_map(|it| &it.rules).filter(|it| it.covers(port)).map(of_rule).max();
        widest.unwrap_or(if policies.is_empty() { Reach::Everywhere } else { Reach::Nowhere })
    }

    /// The ports that the workload's policies open, as they are written.
    pub fn open_ports(&self, server: &Workload) -> Vec<String> {
        let rules = self.applying(&self.ingress, server).into_iter().flat_map(|it| &it.rules);
        let describe = |it: &NetworkPolicyPort| match &it.port {
            Some(IntOrString::Int(number)) => format!("{number}/{}", protocol(&it.protocol)),
            Some(IntOrString::String(name)) => name.clone(),
            None => protocol(&it.protocol).to_owned(),
        };
        rules.flat_map(|rule| &rule.ports).map(describe).collect()
    }

    /// The policies of the end that drops this traffic. There are none if it gets through.
    pub fn dropping(&self, client: &Workload, server: &Workload, port: &Port) -> Vec<&'s Key> {
        let passes = |policies: Vec<&Policy>, other: &Workload| {
            policies.is_empty()
                || policies.iter().any(|policy| {
                    let is_peer = |peer| self.is_peer(peer, &policy.key.namespace, other);
                    let mut rules = policy.rules.iter().filter(|rule| rule.covers(port));
                    rules.any(|rule| rule.peers.is_empty() || rule.peers.iter().any(is_peer))
                })
        };
        match () {
            () if !passes(self.applying(&self.ingress, server), client) => self.guarding(server),
            () if !passes(self.applying(&self.egress, client), server) => self.confining(client),
            () => Vec::new(),
        }
    }

    /// The workloads that the server's policies admit to this port by their labels.
    pub fn named_clients(&self, server: &Workload, port: &Port) -> Vec<&'s Workload<'s>> {
        self.named(self.applying(&self.ingress, server), |rule| rule.covers(port))
    }

    /// The workloads that the client's policies let it reach by their labels.
    pub fn named_servers(&self, client: &Workload) -> Vec<&'s Workload<'s>> {
        self.named(self.applying(&self.egress, client), |_| true)
    }

    /// Whether the workload may send anything to port 53, whatever runs the cluster's DNS.
    pub fn allows_dns(&self, client: &Workload) -> bool {
        let policies = self.applying(&self.egress, client);
        let dns = Port { number: 53, name: Some("dns".to_owned()), protocol: "UDP".to_owned() };
        let is_far = |peer: &NetworkPolicyPeer| peer.namespace_selector.is_some() || peer.ip_block.is_some();
        let mut rules = policies.iter().flat_map(|it| &it.rules).filter(|rule| rule.covers(&dns));
        policies.is_empty() || rules.any(|rule| rule.peers.is_empty() || rule.peers.iter().any(is_far))
    }

    /// Whether the workload's policies let it reach any pod at all.
    pub fn allows_egress(&self, client: &Workload) -> bool {
        let mut rules = self.applying(&self.egress, client).into_iter().flat_map(|it| &it.rules);
        rules.any(|rule| rule.peers.is_empty() || rule.peers.iter().any(|peer| peer.ip_block.is_none()))
    }

    fn named(&self, policies: Vec<&Policy>, counts: impl Fn(&Rule) -> bool) -> Vec<&'s Workload<'s>> {
        let mut named = Vec::new();
        for policy in policies {
            let peers = policy.rules.iter().filter(|rule| counts(rule)).flat_map(|rule| &rule.peers);
            for peer in
                peers.filter(|peer| peer.pod_selector.as_ref().is_some_and(|it| !labels::is_empty(it)))
            {
                named.extend(self.chosen(peer, &policy.key.namespace, usize::MAX));
            }
        }
        named
    }

    fn chosen(&self, peer: &NetworkPolicyPeer, namespace: &str, most: usize) -> Vec<&'s Workload<'s>> {
        let selector = without_controller_labels(&peer.pod_selector.clone().unwrap_or_default());
        let scope = Some(namespace).filter(|_| peer.namespace_selector.is_none());
        let candidates = self.snapshot.select_workloads(scope, &selector);
        candidates.filter(|it| self.is_peer(peer, namespace, it)).take(most).collect()
    }

    /// The pods' addresses are not known, so a block of addresses is taken to hold them.
    fn is_peer(&self, peer: &NetworkPolicyPeer, namespace: &str, workload: &Workload) -> bool {
        let own = &workload.key.namespace;
        let by_namespace = match &peer.namespace_selector {
            Some(_) if !self.snapshot.watches("", "Namespace") => true,
            Some(selector) => selects(selector, self.snapshot.namespace(own)),
            None => own == namespace,
        };
        let by_labels = |selector| selects(&without_controller_labels(selector), workload.template);
        peer.ip_block.is_some() || by_namespace && peer.pod_selector.as_ref().is_none_or(by_labels)
    }
}

impl Rule {
    fn covers(&self, port: &Port) -> bool {
        let mut of_protocol = self.ports.iter().filter(|it| protocol(&it.protocol) == port.protocol);
        self.ports.is_empty()
            || of_protocol.any(|it| match &it.port {
                None => true,
                Some(IntOrString::Int(first)) => {
                    (*first..=it.end_port.unwrap_or(*first)).contains(&port.number)
                }
                Some(IntOrString::String(name)) => port.name.as_ref() == Some(name),
            })
    }
}
