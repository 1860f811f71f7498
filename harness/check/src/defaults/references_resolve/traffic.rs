//! Traffic to a Service that NetworkPolicies admitted before the upgrade, and drop after it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use upgauge_kube::object::{Key, text};
use upgauge_kube::references::{Activity, Backend, Outcome, Part, Policies, Reach, Reference, Workload};

use super::Comparison;
use super::wording::list;
use crate::defaults::finding::{Finding, Severity};

const PEERS: &str =
    "Admit the client by the labels that its pods have now, on the container's port and not the Service's.";
const PORTS: &str = "Admit the container's port, not the Service's, from wherever its clients are.";
const DNS: &str = "Allow egress to port 53, over UDP and TCP, in the namespace of the cluster's DNS.";

struct Traffic<'c, 'a> {
    comparison: &'c Comparison<'a>,
    before: Policies<'a>,
    after: Policies<'a>,
    /// For each workload, those whose egress rules named it by its labels.
    callers: HashMap<&'a Key, Vec<&'a Key>>,
    /// For each ConfigMap that only one workload reads, that workload. A shared one has everyone's addresses.
    readers: HashMap<(&'a str, &'a str), &'a Key>,
    /// How many long-running workloads each namespace has.
    neighbours: HashMap<&'a str, usize>,
}

/// One of a Service's ports at both ends of the upgrade.
type Path<'b, 'a> = (&'b Backend<'a>, &'b Backend<'a>);

struct Loss<'a> {
    policies: Vec<&'a Key>,
    severity: Severity,
    /// The rest of a sentence that starts with the policy.
    what: String,
    field: &'static str,
    remedy: &'static str,
}

/// One finding for each policy.
pub fn dropped(comparison: &Comparison, explained: &mut HashSet<Key>) -> Vec<Finding> {
    let after = &comparison.after;
    let Some(traffic) = Traffic::new(comparison) else { return Vec::new() };
    let services =
        after.snapshot.objects().map(|(key, _)| key).filter(|it| it.group.is_empty() && it.kind == "Service");
    let losses = services.filter(|it| after.is_users(it)).flat_map(|service| traffic.to_service(service));
    let mut by_policy: BTreeMap<&Key, Vec<Loss>> = BTreeMap::new();
    for loss in losses.chain(after.active_workloads().filter_map(|client| traffic.to_dns(client))) {
        explained.extend(loss.policies.iter().map(|it| (*it).clone()));
        // Policies only add up, so the one to blame is one that the upgrade has touched.
        let spec = |side: &super::Side<'_>, key| side.snapshot.get(key).map(|it| it["spec"].clone());
        let changed = loss.policies.iter().find(|key| spec(&comparison.before, key) != spec(after, key));
        by_policy.entry(changed.unwrap_or(&loss.policies[0])).or_default().push(loss);
    }
    let report = |(policy, mut losses): (&Key, Vec<Loss>)| {
        losses.sort_by_key(|it| it.severity);
        let Loss { severity, what, field, remedy, .. } = losses.remove(0);
        let finding = Finding::new(severity, policy, comparison.upgrade.window.end, what);
        let finding = finding.field(field).values("admitted", "dropped").remedy(remedy);
        losses.iter().fold(finding, |finding, it| finding.consequence(policy, format!("also {}", it.what)))
    };
    by_policy.into_iter().map(report).collect()
}

impl<'c, 'a> Traffic<'c, 'a> {
    /// There is none to judge without policies, or if it is not known which there were.
    fn new(comparison: &'c Comparison<'a>) -> Option<Self> {
        let (old, new) = (comparison.before.snapshot, comparison.after.snapshot);
        let after = Some(Policies::new(new))
            .filter(|it| !it.is_empty() && old.watches("networking.k8s.io", "NetworkPolicy"))?;
        let before = Policies::new(old);
        let (mut callers, mut readers, mut neighbours) =
            (HashMap::<_, Vec<_>>::new(), HashMap::new(), HashMap::new());
        for client in old.workloads() {
            before
                .named_servers(client)
                .iter()
                .for_each(|it| callers.entry(&it.key).or_default().push(&client.key));
        }
        for workload in comparison.after.active_workloads() {
            let namespace = workload.key.namespace.as_str();
            *neighbours.entry(namespace).or_default() +=
                usize::from(workload.activity == Activity::LongRunning);
            readers.extend(
                workload.config_maps().into_iter().map(|(name, _)| ((namespace, name), &workload.key)),
            );
        }
        Some(Self { comparison, before, after, callers, readers, neighbours })
    }

    fn to_service(&self, service: &Key) -> Vec<Loss<'a>> {
        let Comparison { before, after, .. } = self.comparison;
        let (old, new) = (before.snapshot.backends(service), after.snapshot.backends(service));
        let counterpart = |now: &Backend| {
            let (is, workload) = (&now.service_port, &now.workload.key);
            let same_port = old.iter().filter(|it| it.service_port.protocol == is.protocol);
            let same_port =
                same_port.filter(|it| it.service_port.port == is.port || it.service_port.name == is.name);
            same_port.max_by_key(|it| it.workload.key == *workload)
        };
        let paths: Vec<Path> = new.iter().filter_map(|now| Some((counterpart(now)?, now))).collect();
        let mut losses: Vec<Loss> =
            paths.iter().filter_map(|path| self.narrowed(service, *path, &paths)).collect();
        if losses.iter().all(|it| it.severity == Severity::Warning) {
            let of_clients: Vec<Loss> = self
                .clients(service, &paths)
                .into_iter()
                .filter_map(|(client, port)| self.cut_off(service, &paths, client, port))
                .collect();
            if !of_clients.is_empty() {
                losses = of_clients;
            }
        }
        losses
    }

    fn narrowed(&self, service: &Key, (old, now): Path, paths: &[Path]) -> Option<Loss<'a>> {
        let (was, is) =
            (self.before.reach(old.workload, &old.port), self.after.reach(now.workload, &now.port));
        let is_named = || !self.before.named_clients(old.workload, &old.port).is_empty();
        let has_other_ways =
            || paths.iter().any(|(_, it)| self.after.reach(it.workload, &it.port) > Reach::UnknownPods);
        let has_neighbours = self.neighbours.get(service.namespace.as_str()).is_some_and(|count| *count > 1);
        let (is_broken, from) = match is {
            _ if is >= was => return None,
            // Its clients are judged one by one, since they may have been removed.
            _ if was == Reach::OwnNamespace && is_named() => return None,
            Reach::Nowhere => (
                true,
                format!(
                    "all traffic (it opens {})",
                    Some(list(&self.after.open_ports(now.workload)))
                        .filter(|it| !it.is_empty())
                        .unwrap_or("no port".to_owned())
                ),
            ),
            _ if is < Reach::Beyond && was >= Reach::Beyond && self.is_exposed(service, now) => {
                (true, "the traffic that comes from outside the namespace".to_owned())
            }
            Reach::UnknownPods => {
                (has_neighbours && !has_other_ways(), "the traffic of every known workload".to_owned())
            }
            _ => (false, "the traffic of any client that it does not list".to_owned()),
        };
        let what = format!("now drops {from} to {service} at its pods' port {}", now.port);
        let severity = if is_broken { Severity::InferredFailure } else { Severity::Warning };
        Some(Loss {
            policies: self.after.guarding(now.workload),
            severity,
            what,
            field: "spec.ingress",
            remedy: PORTS,
        })
    }

    /// Whether a load balancer, an ingress controller or the API server sends traffic to the port.
    fn is_exposed(&self, service: &Key, backend: &Backend) -> bool {
        let after = &self.comparison.after;
        let leads_here = |it: &&Reference| match &it.target.part {
            Part::Port(port) => it.from.group.ends_with(".k8s.io") && is_port(backend, port),
            _ => false,
        };
        after
            .snapshot
            .get(service)
            .is_some_and(|it| matches!(text(it, "/spec/type"), "LoadBalancer" | "NodePort"))
            || after.to_object(service).iter().any(leads_here)
    }

    /// The workloads that have the Service's address, or that a policy named, each with the port if it is known.
    fn clients(&self, service: &Key, paths: &[Path]) -> BTreeSet<(&'a Key, Option<&'a str>)> {
        let addresses =
            self.comparison.after.to_object(service).iter().filter(|it| it.outcome == Outcome::Resolved);
        let mut clients: BTreeSet<_> =
            addresses.filter_map(|it| Some((self.speaker(it)?, port_of(it)))).collect();
        for (old, _) in paths {
            let named = self.before.named_clients(old.workload, &old.port).into_iter().map(|it| &it.key);
            let callers = self.callers.get(&old.workload.key).into_iter().flatten().copied();
            clients.extend(named.chain(callers).map(|client| (client, None)));
        }
        clients
    }

    /// The workload that is told an address.
    fn speaker(&self, address: &'a Reference<'a>) -> Option<&'a Key> {
        let from = address.from;
        match from.kind.as_str() {
            "ConfigMap" if self.comparison.after.snapshot.readers(from) == 1 => {
                self.readers.get(&(from.namespace.as_str(), from.name.as_str())).copied()
            }
            _ => address.field.contains("ontainers[").then_some(from),
        }
    }

    fn cut_off(&self, service: &Key, paths: &[Path], client: &Key, port: Option<&str>) -> Option<Loss<'a>> {
        let Comparison { before, after, .. } = self.comparison;
        let (was, is) =
            (before.snapshot.workload(client)?, after.snapshot.workload(client).filter(|it| it.is_active())?);
        let used = || paths.iter().filter(|(_, now)| port.is_none_or(|port| is_port(now, port)));
        let (_, lost) =
            used().find(|(old, _)| self.before.dropping(was, old.workload, &old.port).is_empty())?;
        if used().any(|(_, now)| self.after.dropping(is, now.workload, &now.port).is_empty()) {
            return None;
        }
        let policies = self.after.dropping(is, lost.workload, &lost.port);
        let field =
            if policies == self.after.guarding(lost.workload) { "spec.ingress" } else { "spec.egress" };
        let what =
            format!("now drops the traffic from {client} to {service} at its pods' port {}", lost.port);
        Some(Loss { policies, severity: Severity::InferredFailure, what, field, remedy: PEERS })
    }

    fn to_dns(&self, client: &Workload) -> Option<Loss<'a>> {
        let was = self.comparison.before.snapshot.workload(&client.key)?;
        if self.after.allows_dns(client) || !self.before.allows_dns(was) {
            return None;
        }
        // A workload that may talk to nothing needs no names either.
        let severity =
            if self.after.allows_egress(client) { Severity::InferredFailure } else { Severity::Warning };
        let what = format!("now drops the traffic from {} to the cluster's DNS at port 53", client.key);
        Some(Loss {
            policies: self.after.confining(client),
            severity,
            what,
            field: "spec.egress",
            remedy: DNS,
        })
    }
}

fn port_of<'a>(reference: &'a Reference) -> Option<&'a str> {
    match &reference.target.part {
        Part::Port(port) => Some(port),
        _ => None,
    }
}

fn is_port(backend: &Backend, port: &str) -> bool {
    backend.service_port.name.as_deref() == Some(port) || port.parse() == Ok(backend.service_port.port)
}
