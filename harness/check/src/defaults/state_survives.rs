//! `state-survives`: what holds data is the same object after the upgrade, and is still in use.

use serde_json::Value;
use upgauge_kube::object::{self, items, text};
use upgauge_kube::selector::Selector;
use upgauge_kube::workload::pod_template;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::upgrade::{Upgrade, first_difference};
use crate::history::Timeline;
use crate::interval::Interval;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "state-survives",
        description: "What holds data is the same object after the upgrade, and is still in use.",
        fails_when: Some(
            "A claim, volume, Namespace or CRD vanished or has a new UID, or a workload no longer uses its claims",
        ),
        warns_when: Some("A Secret's content changed, or it was deleted"),
        advice: "Keep the old name, or protect the object from Helm and from pruning before you move it.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

const CLAIM: &str = "PersistentVolumeClaim";
/// Those whose loss takes others with it come first.
const HOLDERS: [(&str, &str); 4] = [
    ("", "Namespace"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("", CLAIM),
    ("", "PersistentVolume"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    /// It is among the pod's volumes.
    Declared,
    Mounted,
}

fn judge(upgrade: &Upgrade) -> Findings {
    let start = Interval::new(upgrade.window.start, upgrade.window.start);
    let existing = |(group, kind)| upgrade.objects.select(&Selector::all(group, kind), start);
    let mut holders: Vec<&Timeline> = HOLDERS.into_iter().flat_map(existing).collect();
    holders.retain(|timeline| upgrade.before(timeline).is_some_and(|state| is_meant_to_last(upgrade, state)));
    let mut secrets = existing(("", "Secret"));
    secrets
        .retain(|secret| upgrade.before(secret).is_some_and(|state| state["type"] != "helm.sh/release.v1"));
    if holders.is_empty() && secrets.is_empty() {
        return Findings::not_applicable("there was no claim, volume, Namespace, CRD or Secret");
    }

    let workloads = upgrade.objects.all().filter(|timeline| {
        upgrade.before(timeline).or(upgrade.after(timeline)).is_some_and(|state| pod_spec(state).is_some())
    });
    let workloads: Vec<&Timeline> = workloads.collect();
    let found = holders.iter().filter_map(|holder| {
        lost(upgrade, holder)
            .or_else(|| abandoned(upgrade, holder, &workloads).filter(|_| holder.key.kind == CLAIM))
    });
    let found = found.chain(secrets.iter().filter_map(|secret| rewritten(upgrade, secret))).collect();
    let summary = format!(
        "{} survived among claims, volumes, Namespaces and CRDs, and {} stayed the same",
        plural(holders.len(), "object"),
        plural(secrets.len(), "Secret")
    );
    Findings::new(holders.len() + secrets.len(), summary, found)
}

/// A pod's ephemeral claim goes with the pod, and its volume with it.
fn is_meant_to_last(upgrade: &Upgrade, state: &Value) -> bool {
    let (namespace, name) = (text(state, "/spec/claimRef/namespace"), text(state, "/spec/claimRef/name"));
    let claim = upgrade.objects.find(CLAIM, namespace, name).and_then(|claim| upgrade.before(claim));
    let owners = items(claim.unwrap_or(state), "/metadata/ownerReferences");
    !object::is_deleting(state) && !owners.iter().any(|owner| owner["kind"] == "Pod")
}

fn lost(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    let uid = &timeline.at(upgrade.window.start)?["metadata"]["uid"];
    let is_same = |state: &Value| state["metadata"]["uid"] == *uid;
    let intact = |state: &Value| is_same(state) && !object::is_deleting(state);
    let (at, _) = timeline.during(upgrade.window).find(|(_, state)| !state.is_some_and(intact))?;
    let what = match timeline.at(upgrade.window.end) {
        None => format!("was deleted at {at:.2} s"),
        Some(state) if is_same(state) => format!("has been marked for deletion since {at:.2} s"),
        Some(_) => format!("was deleted at {at:.2} s, and came back with a new UID"),
    };
    let now = upgrade.after(timeline).map_or("none", |state| text(state, "/metadata/uid"));
    let finding = Finding::new(Severity::Failure, &timeline.key, at, what);
    Some(finding.field("/metadata/uid").values(uid.as_str().unwrap_or_default(), now))
}

/// A workload that was renamed may hand its claims on. One that stays has to keep them.
fn abandoned<'a>(upgrade: &Upgrade<'a>, claim: &Timeline, workloads: &[&Timeline<'a>]) -> Option<Finding> {
    let near = || workloads.iter().filter(|workload| workload.key.namespace == claim.key.namespace);
    let usage = |state: Option<&Value>| state.map_or(Use::None, |state| usage(state, &claim.key.name));
    near().find_map(|workload| {
        let had = usage(upgrade.before(workload));
        let what = match upgrade.after(workload) {
            now @ Some(_) if usage(now) < had => format!("is no longer used by {}", workload.key),
            None if had > Use::None && near().all(|heir| usage(upgrade.after(heir)) < had) => {
                format!("is used by nothing, now that {} is gone", workload.key)
            }
            _ => return None,
        };
        let finding = Finding::new(Severity::InferredFailure, &claim.key, upgrade.window.end, what);
        let finding =
            finding.remedy("Keep the names of the claim, its template and its workload, or copy the data.");
        Some(match upgrade.after(workload) {
            Some(_) => finding.consequence(&workload.key, "starts without that data"),
            None => finding,
        })
    })
}

/// ReplicaSets, Jobs and the pods of a controller come and go, and their owners speak for them.
fn pod_spec(workload: &Value) -> Option<&Value> {
    let is_owned = !items(workload, "/metadata/ownerReferences").is_empty();
    let is_hook = workload["metadata"]["annotations"]["helm.sh/hook"].is_string();
    match text(workload, "/kind") {
        "Job" => None,
        "ReplicaSet" | "Pod" if is_owned || is_hook => None,
        _ => pod_template(workload)?.get("spec"),
    }
}

fn usage(workload: &Value, claim: &str) -> Use {
    let Some(pod) = pod_spec(workload) else { return Use::None };
    let templates = items(workload, "/spec/volumeClaimTemplates").iter().map(|it| text(it, "/metadata/name"));
    let templates: Vec<&str> = templates.collect();
    let from_templates = templates.iter().copied().filter(|template| {
        let ordinal = claim.strip_prefix(&format!("{template}-{}-", text(workload, "/metadata/name")));
        ordinal.is_some_and(|ordinal| ordinal.parse::<u32>().is_ok())
    });
    // A template takes the place of a volume that has its name.
    let by_name = (items(pod, "/volumes").iter())
        .filter(|volume| volume["persistentVolumeClaim"]["claimName"] == claim)
        .map(|volume| text(volume, "/name"))
        .filter(|name| !templates.contains(name));
    let containers = || items(pod, "/containers").iter().chain(items(pod, "/initContainers"));
    let mounts =
        || containers().flat_map(|it| items(it, "/volumeMounts").iter().chain(items(it, "/volumeDevices")));
    let uses =
        from_templates.chain(by_name).map(|volume| match mounts().any(|mount| mount["name"] == volume) {
            true => Use::Mounted,
            false => Use::Declared,
        });
    uses.max().unwrap_or(Use::None)
}

fn rewritten<'a>(upgrade: &Upgrade<'a>, secret: &Timeline<'a>) -> Option<Finding> {
    let (before, end) = (upgrade.before(secret)?, upgrade.window.end);
    let Some(after) = upgrade.after(secret) else {
        return Some(Finding::new(Severity::Warning, &secret.key, end, "was deleted".to_owned()));
    };
    let path = first_difference(before.get("data").filter(|data| data.is_object())?, &after["data"])?;
    let finding = Finding::new(Severity::Warning, &secret.key, end, format!("changed at /data{path}"));
    Some(finding.field(format!("/data{path}")))
}
