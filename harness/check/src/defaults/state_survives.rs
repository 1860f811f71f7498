//! `state-survives`: what holds data or has an identity is itself after the upgrade, and its data is still in reach.

mod addresses;
mod claims;
mod host_paths;
mod mounts;
mod schemas;
mod secrets;

use std::collections::BTreeMap;

use serde_json::Value;
use upgauge_kube::object::{self, Key, items, text};
use upgauge_kube::origin::is_hook;
use upgauge_kube::selector::Selector;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::pruning;
use super::upgrade::Upgrade;
use crate::history::Timeline;
use crate::interval::Interval;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "state-survives",
        description: "What holds data or has an identity is still itself, and its data is still in reach.",
        fails_when: Some(
            "A claim, volume, Namespace, CRD or custom resource with storage vanished or has a new UID; data is out of a container's sight; a new schema drops stored fields",
        ),
        warns_when: Some(
            "A Secret's value changed or is gone; an address will change; data may be out of reach",
        ),
        advice: "Keep the old name, or protect the object from Helm and from pruning before you move it.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

const CLAIM: &str = "PersistentVolumeClaim";
const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

fn judge(upgrade: &Upgrade) -> Findings {
    let start = Interval::new(upgrade.window.start, upgrade.window.start);
    let existing = |(group, kind): (&str, &str)| upgrade.objects.select(&Selector::all(group, kind), start);
    let crds = existing(CRD);
    let stored = |crd: &Timeline| {
        upgrade.before(crd).map(|it| existing((text(it, "/spec/group"), text(it, "/spec/names/kind"))))
    };
    let resources: Vec<(&Timeline, Vec<&Timeline>)> =
        crds.iter().map(|crd| (*crd, stored(crd).unwrap_or_default())).collect();
    let with_storage = resources
        .iter()
        .flat_map(|(_, stored)| stored)
        .filter(|it| upgrade.before(it).is_some_and(asks_for_storage));

    // Those whose loss takes others with it come first.
    let mut holders = [existing(("", "Namespace")), crds.clone(), with_storage.copied().collect()].concat();
    holders.extend([CLAIM, "PersistentVolume"].into_iter().flat_map(|kind| existing(("", kind))));
    holders.retain(|timeline| upgrade.before(timeline).is_some_and(|state| is_meant_to_last(upgrade, state)));
    let mut secrets = existing(("", "Secret"));
    secrets
        .retain(|secret| upgrade.before(secret).is_some_and(|state| state["type"] != "helm.sh/release.v1"));

    let mut losses = Losses::default();
    for holder in &holders {
        let crd = resources.iter().find(|(_, stored)| {
            stored
                .first()
                .is_some_and(|it| (&it.key.group, &it.key.kind) == (&holder.key.group, &holder.key.kind))
        });
        losses.add(upgrade, holder, lost(upgrade, holder), crd.map(|(crd, _)| &crd.key));
    }
    let changes = secrets::Changes::new(upgrade);
    secrets.iter().for_each(|secret| losses.add(upgrade, secret, changes.of(secret), None));
    let claims = holders.iter().filter(|it| it.key.kind == CLAIM && !losses.causes.contains_key(&it.key));
    let mut found = claims::out_of_reach(upgrade, claims.copied());
    found.extend(resources.iter().filter_map(|(crd, stored)| schemas::dropped_fields(upgrade, crd, stored)));
    found.extend(addresses::changed(upgrade));
    found.splice(..0, losses.found);

    let count = |all: &[&Timeline]| all.iter().filter(|it| upgrade.is_users(it)).count();
    let summary = match (count(&holders), count(&secrets)) {
        (0, 0) => "the old ref has no claim, volume, Namespace, CRD or Secret".to_owned(),
        (holders, secrets) => format!(
            "{} survived among claims, volumes, Namespaces and CRDs, and {} stayed the same",
            plural(holders, "object"),
            plural(secrets, "Secret")
        ),
    };
    Findings::new(holders.len() + secrets.len(), summary, found)
}

/// What was deleted, each under the loss that took it along.
#[derive(Default)]
struct Losses {
    found: Vec<Finding>,
    /// The index of the finding that each lost object is in.
    causes: BTreeMap<Key, usize>,
}

impl Losses {
    fn add(&mut self, upgrade: &Upgrade, timeline: &Timeline, finding: Option<Finding>, crd: Option<&Key>) {
        let (Some(finding), Some(state)) = (finding, upgrade.before(timeline)) else { return };
        let namespace = &timeline.key.namespace;
        let owners = items(state, "/metadata/ownerReferences").iter();
        let owners =
            owners.map(|it| Key::new(object::group(it), text(it, "/kind"), namespace, text(it, "/name")));
        let claim =
            Key::new("", CLAIM, text(state, "/spec/claimRef/namespace"), text(state, "/spec/claimRef/name"));
        let mut above =
            [Key::new("", "Namespace", "", namespace), claim].into_iter().chain(crd.cloned()).chain(owners);
        let index = above.find_map(|key| self.causes.get(&key).copied());
        self.causes.insert(timeline.key.clone(), index.unwrap_or(self.found.len()));
        match index {
            Some(index) => self.found[index].absorb(finding),
            None => self.found.push(finding),
        }
    }
}

/// A pod's ephemeral claim goes with the pod, and its volume with it.
fn is_meant_to_last(upgrade: &Upgrade, state: &Value) -> bool {
    let claim =
        Key::new("", CLAIM, text(state, "/spec/claimRef/namespace"), text(state, "/spec/claimRef/name"));
    let claim = upgrade.objects.get(&claim).and_then(|claim| upgrade.before(claim));
    let owners = items(claim.unwrap_or(state), "/metadata/ownerReferences");
    !object::is_deleting(state) && !owners.iter().any(|owner| owner["kind"] == "Pod")
}

/// A database's or a disk's operator makes claims for such a resource, and they go when it does.
fn asks_for_storage(resource: &Value) -> bool {
    let sizes =
        |it: &Value| ["size", "resources", "volumeClaimTemplate"].iter().any(|name| it.get(name).is_some());
    let spec = &resource["spec"];
    !is_hook(resource)
        && (["storage", "persistence", "pvc"].iter().any(|name| sizes(&spec[name]))
            || spec["volumeClaimTemplates"].is_array())
}

fn lost(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    let Some(at) = pruning::deletion(upgrade, timeline) else {
        let giver = &pruning::lost_race(upgrade, timeline)?.key;
        let what = format!(
            "survived only by luck: {giver} prunes it, unless its new Kustomization happens to be quicker"
        );
        return Some(
            Finding::new(Severity::Failure, &timeline.key, upgrade.window.end, what)
                .remedy(pruning::HAND_OVER),
        );
    };
    let [was, is] =
        [upgrade.before(timeline), upgrade.after(timeline)].map(|it| it.map(|it| text(it, "/metadata/uid")));
    let what = match is {
        None => format!("was deleted at {at:.2} s"),
        Some(_) if is == was => format!("has been marked for deletion since {at:.2} s"),
        Some(_) => format!("was deleted at {at:.2} s, and came back with a new UID"),
    };
    Some(
        Finding::new(Severity::Failure, &timeline.key, at, what)
            .field("/metadata/uid")
            .values(was?, is.unwrap_or("none")),
    )
}
