//! Rollouts that got through here, and stall on a cluster with fewer nodes or with another placement.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;
use upgauge_kube::object::{Key, items, text, view};
use upgauge_kube::scheduling::{
    accepts, claims, exclusion, is_attached_to_one_node, is_live, is_tied, workload,
};
use upgauge_kube::selector::Selector;
use upgauge_kube::workload::Rollout;
use upgauge_model::Seconds;

use super::replicas::may_lose;
use crate::defaults::finding::{Finding, Severity};
use crate::defaults::upgrade::Upgrade;
use crate::history::Timeline;

const MAX_UNAVAILABLE: &str = "/spec/strategy/rollingUpdate/maxUnavailable";

/// A pod that had a node at some time in the window.
struct Placed {
    pod: Pod,
    workload: Key,
    node: String,
    since: Seconds,
    /// When it ended or was deleted.
    until: Seconds,
}

impl Placed {
    fn runs_at(&self, at: Seconds) -> bool {
        self.since <= at && at < self.until
    }
}

/// At most one for each workload.
pub(super) fn findings(upgrade: &Upgrade) -> Vec<Finding> {
    let of_kind = |kind| upgrade.objects.select(&Selector::all("", kind), upgrade.window);
    let added = of_kind("Node").into_iter().filter(|node| upgrade.before(node).is_none());
    let added: BTreeSet<&str> = added.map(|node| node.key.name.as_str()).collect();
    let matters = |pod: &Value| {
        !added.is_empty()
            || items(pod, "/spec/volumes").iter().any(|it| it["persistentVolumeClaim"].is_object())
    };
    let pods: Vec<Placed> = of_kind("Pod").into_iter().flat_map(|it| placed(upgrade, it, matters)).collect();
    let mut users: BTreeMap<(&str, &str), Vec<&Placed>> = BTreeMap::new();
    for it in &pods {
        claims(&it.pod).for_each(|claim| users.entry((&it.workload.namespace, claim)).or_default().push(it));
    }

    let mut found: BTreeMap<&Key, Finding> = BTreeMap::new();
    let mut tried: BTreeSet<(&Key, &str)> = BTreeSet::new();
    for new in pods.iter().filter(|it| it.since > upgrade.window.start && it.workload.kind != "DaemonSet") {
        if found.contains_key(&new.workload) {
            continue;
        }
        let shares =
            |claim| shared_claim(upgrade, new, claim, &users[&(new.workload.namespace.as_str(), claim)]);
        let finding = claims(&new.pod).find_map(shares).or_else(|| {
            let is_first = added.contains(new.node.as_str()) && tried.insert((&new.workload, &new.node));
            is_first.then(|| spare_node(upgrade, new, &pods))?
        });
        found.extend(finding.map(|finding| (&new.workload, finding)));
    }
    found.into_values().collect()
}

/// A StatefulSet's pods follow each other under one name.
fn placed(upgrade: &Upgrade, timeline: &Timeline, matters: impl Fn(&Value) -> bool) -> Vec<Placed> {
    let mut all: Vec<Placed> = Vec::new();
    for (at, state) in timeline.during(upgrade.window) {
        let state = state.filter(|pod| is_live(pod) && pod["spec"]["nodeName"].is_string() && matters(pod));
        if let Some(open) = all.last_mut().filter(|it| it.until.is_infinite()) {
            if state.is_some_and(|pod| pod["metadata"]["uid"].as_str() == open.pod.metadata.uid.as_deref()) {
                continue;
            }
            open.until = at;
        }
        all.extend(state.map(|state| {
            let (pod, node): (Pod, _) = (view(state), text(state, "/spec/nodeName").to_owned());
            Placed { workload: workload(&pod), pod, node, since: at, until: Seconds::INFINITY }
        }));
    }
    all
}

fn spare_node(upgrade: &Upgrade, new: &Placed, pods: &[Placed]) -> Option<Finding> {
    let is_usable = |other: &&Placed| {
        let node = upgrade.objects.find("Node", "", &other.node).and_then(|it| it.at(other.since));
        node.is_some_and(|node| accepts(&new.pod, &view(node)))
    };
    let competes = |other: &&Placed| exclusion(&new.pod, &other.pod).is_some();
    let rivals: Vec<&Placed> = pods.iter().filter(competes).filter(is_usable).collect();
    let nodes_at = |at: Seconds| {
        let running = rivals.iter().chain([&new]).filter(|it| it.runs_at(at));
        running.map(|it| &it.node).collect::<BTreeSet<_>>().len()
    };
    let (peak, steady) =
        (nodes_at(new.since), nodes_at(upgrade.window.start).max(nodes_at(upgrade.window.end)));
    let mut in_the_way = rivals.iter().filter(|it| it.node != new.node && it.runs_at(new.since));
    let strategy = Strategy::of(upgrade, new);
    let rival = match &strategy {
        Some(strategy) => in_the_way.find(|it| it.workload == new.workload && strategy.may_stop == 0),
        None => in_the_way.find(|it| it.until >= new.until && new.until.is_finite()),
    };
    let why = exclusion(&new.pod, &rival.filter(|_| peak > steady)?.pod)?;
    let what = format!(
        "needed {peak} nodes on the way, and {steady} before and after, because {why} keeps its new pod from the nodes of \
         running ones; on a cluster with no node to spare, that pod stays Pending"
    );
    let finding = Finding::new(Severity::Warning, &new.workload, upgrade.window.end, what);
    Some(match strategy {
        Some(strategy) => strategy.blame(finding).remedy("let an old pod go first, with maxUnavailable: 1"),
        None => {
            finding.remedy("give the pod labels and ports of its own, or make the anti-affinity a preference")
        }
    })
}

fn shared_claim(upgrade: &Upgrade, new: &Placed, claim: &str, users: &[&Placed]) -> Option<Finding> {
    let strategy = Strategy::of(upgrade, new);
    let waits_for_new = |old: &Placed| {
        old.workload == new.workload && strategy.as_ref().is_some_and(|it| it.may_stop < it.replicas)
    };
    let holder = users.iter().find(|other| {
        !std::ptr::eq(**other, new)
            && other.runs_at(new.since)
            && (other.until >= new.until || waits_for_new(other))
            && !is_tied(&new.pod, &other.pod)
    })?;
    let claim = upgrade.objects.find("PersistentVolumeClaim", &new.workload.namespace, claim)?;
    let name = claim.states().rev().find_map(|(_, state)| state?["spec"]["volumeName"].as_str())?;
    let volume = upgrade.objects.find("PersistentVolume", "", name)?.states().find_map(|(_, state)| state)?;
    let whose = if holder.workload == new.workload {
        "another of its pods".to_owned()
    } else {
        holder.workload.to_string()
    };
    let what = format!(
        "started a pod while {whose} had {}, which is ReadWriteOnce; that works only if both are on one node, and \
         elsewhere the new pod waits with a Multi-Attach error",
        claim.key
    );
    let finding = is_attached_to_one_node(&view(volume))
        .then(|| Finding::new(Severity::Warning, &new.workload, upgrade.window.end, what))?;
    Some(match strategy.filter(|it| holder.workload == new.workload && it.replicas == 1) {
        Some(strategy) => strategy
            .blame(finding)
            .remedy("stop the old pod first, with the strategy Recreate or maxUnavailable: 1"),
        None => {
            finding.remedy("keep the pods together with a required podAffinity, or use a ReadWriteMany claim")
        }
    })
}

/// How a Deployment replaces its pods.
struct Strategy {
    replicas: i32,
    /// How many old pods may go before a new one is ready.
    may_stop: i32,
    /// `maxUnavailable` before the upgrade and during it.
    written: [String; 2],
}

impl Strategy {
    fn of(upgrade: &Upgrade, new: &Placed) -> Option<Self> {
        let timeline = upgrade.objects.get(&new.workload).filter(|it| it.key.kind == "Deployment")?;
        let deployment = timeline.at(new.since)?;
        let replicas = Rollout::of(deployment)?.wanted;
        let written = [upgrade.before(timeline), Some(deployment)].map(|state| {
            state
                .and_then(|it| it.pointer(MAX_UNAVAILABLE))
                .map_or("none".to_owned(), |it| it.to_string().replace('"', ""))
        });
        Some(Self { replicas, may_stop: may_lose(deployment, replicas), written })
    }

    fn blame(&self, finding: Finding) -> Finding {
        finding.field(MAX_UNAVAILABLE).values(&self.written[0], &self.written[1])
    }
}
