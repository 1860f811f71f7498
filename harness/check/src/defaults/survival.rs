//! `state-survives`: what holds data is the same object after the upgrade, and is still in use.

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_kube::selector::Selector;

use super::scene::first_difference;
use super::{Problem, Scene, Survey, Weight};
use crate::history::{Timeline, release};
use crate::interval::Interval;
use crate::rules::plural;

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

pub fn survey(scene: &Scene) -> Survey {
    let start = Interval::new(scene.window.start, scene.window.start);
    let existing = |(group, kind)| scene.objects.select(&Selector::all(group, kind), start);
    let mut holders: Vec<&Timeline> = HOLDERS.into_iter().flat_map(existing).collect();
    holders.retain(|timeline| scene.before(timeline).is_some_and(|state| is_meant_to_last(scene, state)));
    let mut secrets = existing(("", "Secret"));
    secrets.retain(|secret| scene.before(secret).is_some_and(|state| state["type"] != "helm.sh/release.v1"));
    if holders.is_empty() && secrets.is_empty() {
        return Survey::not_applicable("there was no claim, volume, Namespace, CRD or Secret");
    }

    let workloads = scene.objects.all().filter(|timeline| {
        scene.before(timeline).or(scene.after(timeline)).is_some_and(|state| pod_spec(state).is_some())
    });
    let workloads: Vec<&Timeline> = workloads.collect();
    let problems = holders.iter().filter_map(|holder| {
        lost(scene, holder)
            .or_else(|| abandoned(scene, holder, &workloads).filter(|_| holder.key.kind == CLAIM))
    });
    let problems = problems.chain(secrets.iter().filter_map(|secret| rewritten(scene, secret))).collect();
    let summary = format!(
        "{} survived among claims, volumes, Namespaces and CRDs, and {} stayed the same",
        plural(holders.len(), "object"),
        plural(secrets.len(), "Secret")
    );
    Survey::new(holders.len() + secrets.len(), summary, problems)
}

/// A pod's ephemeral claim goes with the pod, and its volume with it.
fn is_meant_to_last(scene: &Scene, state: &Value) -> bool {
    let (namespace, name) = (text(state, "/spec/claimRef/namespace"), text(state, "/spec/claimRef/name"));
    let claim = scene.objects.find(CLAIM, namespace, name).and_then(|claim| scene.before(claim));
    let owners = items(claim.unwrap_or(state), "/metadata/ownerReferences");
    !release::is_deleting(state) && !owners.iter().any(|owner| owner["kind"] == "Pod")
}

fn lost(scene: &Scene, timeline: &Timeline) -> Option<Problem> {
    let uid = &timeline.at(scene.window.start)?["metadata"]["uid"];
    let is_same = |state: &Value| state["metadata"]["uid"] == *uid;
    let intact = |state: &Value| is_same(state) && !release::is_deleting(state);
    let (at, _) = timeline.during(scene.window).find(|(_, state)| !state.is_some_and(intact))?;
    let what = match timeline.at(scene.window.end) {
        None => format!("was deleted at {at:.2} s"),
        Some(state) if is_same(state) => format!("has been marked for deletion since {at:.2} s"),
        Some(_) => format!("was deleted at {at:.2} s, and came back with a new UID"),
    };
    Some(Problem::new(Weight::Seen, &timeline.key, at, what))
}

/// A workload that was renamed may hand its claims on. One that stays has to keep them.
fn abandoned<'a>(scene: &Scene<'a>, claim: &Timeline, workloads: &[&Timeline<'a>]) -> Option<Problem> {
    let near = || workloads.iter().filter(|workload| workload.key.namespace == claim.key.namespace);
    let usage = |state: Option<&Value>| state.map_or(Use::None, |state| usage(state, &claim.key.name));
    near().find_map(|workload| {
        let had = usage(scene.before(workload));
        let what = match scene.after(workload) {
            now @ Some(_) if usage(now) < had => format!("is no longer used by {}", workload.key),
            None if had > Use::None && near().all(|heir| usage(scene.after(heir)) < had) => {
                format!("is used by nothing, now that {} is gone", workload.key)
            }
            _ => return None,
        };
        Some(Problem::new(Weight::Inferred, &claim.key, scene.window.end, what))
    })
}

/// ReplicaSets, Jobs and the pods of a controller come and go, and their owners speak for them.
fn pod_spec(workload: &Value) -> Option<&Value> {
    let is_owned = !items(workload, "/metadata/ownerReferences").is_empty();
    let is_hook = workload["metadata"]["annotations"]["helm.sh/hook"].is_string();
    match text(workload, "/kind") {
        "Job" => None,
        "ReplicaSet" | "Pod" if is_owned || is_hook => None,
        "Pod" => workload.get("spec"),
        "CronJob" => workload.pointer("/spec/jobTemplate/spec/template/spec"),
        _ => workload.pointer("/spec/template/spec"),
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

fn rewritten<'a>(scene: &Scene<'a>, secret: &Timeline<'a>) -> Option<Problem> {
    let before = scene.before(secret).filter(|state| state["data"].is_object())?;
    let path = first_difference(&before["data"], &scene.after(secret)?["data"])?;
    Some(Problem::new(Weight::Warning, &secret.key, scene.window.end, format!("changed at /data{path}")))
}
