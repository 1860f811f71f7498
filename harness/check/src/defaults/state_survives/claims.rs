//! Claims that are still there, and whose data the workloads no longer get at.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_kube::origin::is_hook;
use upgauge_kube::workload::pod_template;

use super::super::finding::{Finding, Severity};
use super::super::upgrade::Upgrade;
use super::{host_paths, mounts};
use crate::history::Timeline;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    /// It is among the pod's volumes.
    Declared,
    Mounted,
}

pub fn out_of_reach<'a>(
    upgrade: &Upgrade<'a>,
    claims: impl Iterator<Item = &'a Timeline<'a>>,
) -> Vec<Finding> {
    // By namespace, and by the name of a claim or the name that a template's claims have before their ordinal.
    let mut users: HashMap<(&str, String), Vec<&Timeline>> = HashMap::new();
    let mut found = Vec::new();
    for workload in upgrade.objects.all() {
        let states = [upgrade.before(workload), upgrade.after(workload)]
            .map(|it| it.filter(|it| pod_spec(it).is_some()));
        let mut names: Vec<String> =
            states.iter().flatten().flat_map(|state| volumes(state)).map(|(_, name)| name).collect();
        names.sort();
        names.dedup();
        names
            .into_iter()
            .for_each(|name| users.entry((&workload.key.namespace, name)).or_default().push(workload));
        if let [Some(before), Some(after)] = states {
            found.extend(host_paths::left_behind(upgrade, &workload.key, before, after));
        }
    }

    // The claims of one template share their fate, so they share a finding.
    let mut by_volume: BTreeMap<_, Finding> = BTreeMap::new();
    for claim in claims {
        let name = &claim.key.name;
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let near = [name.as_str(), stem].map(|it| users.get(&(claim.key.namespace.as_str(), it.to_owned())));
        let near: Vec<&Timeline> = near.into_iter().flatten().flatten().copied().collect();
        let finding =
            near.iter().find_map(|workload| Some((*workload, lost_by(upgrade, claim, workload, &near)?)));
        let Some((workload, finding)) = finding else { continue };
        let volume = upgrade.before(workload).and_then(|state| volume_of(state, name));
        match by_volume.get_mut(&(&workload.key, volume)) {
            Some(first) if finding.object == claim.key => first.absorb(finding),
            Some(_) => {}
            None => drop(by_volume.insert((&workload.key, volume), finding)),
        }
    }
    by_volume.into_values().chain(found).collect()
}

/// A workload that was renamed may hand its claims on. One that stays has to keep them.
fn lost_by(upgrade: &Upgrade, claim: &Timeline, workload: &Timeline, near: &[&Timeline]) -> Option<Finding> {
    let name = &claim.key.name;
    let usage = |state: Option<&Value>| state.map_or(Use::None, |state| usage(state, name));
    let (before, after) = (upgrade.before(workload)?, upgrade.after(workload));
    let had = Some(usage(Some(before))).filter(|had| *had > Use::None)?;
    let heirs = || near.iter().filter(|heir| usage(upgrade.after(heir)) >= had);
    let abandoned = |what| {
        let finding = Finding::new(Severity::InferredFailure, &claim.key, upgrade.window.end, what);
        finding.remedy("Keep the names of the claim, its template and its workload, or copy the data.")
    };
    let heir = match after {
        Some(_) if usage(after) < had => {
            let finding = abandoned(format!("is no longer used by {}", workload.key));
            return Some(finding.consequence(&workload.key, "starts without that data"));
        }
        Some(_) => workload,
        None if heirs().next().is_none() => {
            return Some(abandoned(format!("is used by nothing, now that {} is gone", workload.key)));
        }
        // One that shared the claim all along has its own way of mounting it.
        None => heirs().find(|heir| upgrade.before(heir).is_none())?,
    };
    let after = upgrade.after(heir)?;
    mounts::hidden(
        upgrade,
        &claim.key,
        &heir.key,
        [(before, volume_of(before, name)?), (after, volume_of(after, name)?)],
    )
}

/// ReplicaSets, Jobs and the pods of a controller come and go, and their owners speak for them.
fn pod_spec(workload: &Value) -> Option<&Value> {
    let is_owned = || !items(workload, "/metadata/ownerReferences").is_empty();
    match text(workload, "/kind") {
        "Job" => None,
        "ReplicaSet" | "Pod" if is_owned() || is_hook(workload) => None,
        _ => pod_template(workload)?.get("spec"),
    }
}

/// Each volume that is a claim, with the claim's name. That of a template ends in `-`, where its ordinal goes.
fn volumes(workload: &Value) -> Vec<(&str, String)> {
    let templates = items(workload, "/spec/volumeClaimTemplates").iter().map(|it| text(it, "/metadata/name"));
    let mut all: Vec<_> =
        templates.map(|it| (it, format!("{it}-{}-", text(workload, "/metadata/name")))).collect();
    for volume in pod_spec(workload).map_or(&[][..], |pod| items(pod, "/volumes")) {
        let (name, claim) = (text(volume, "/name"), text(volume, "/persistentVolumeClaim/claimName"));
        // A template takes the place of a volume that has its name.
        if !claim.is_empty() && all.iter().all(|(taken, _)| *taken != name) {
            all.push((name, claim.to_owned()));
        }
    }
    all
}

fn volume_of<'a>(workload: &'a Value, claim: &str) -> Option<&'a str> {
    let first = workload["spec"]["ordinals"]["start"].as_u64().unwrap_or(0);
    let fits = |name: &str| match name.ends_with('-') {
        true => claim
            .strip_prefix(name)
            .and_then(|it| it.parse::<u64>().ok())
            .is_some_and(|ordinal| ordinal >= first),
        false => name == claim,
    };
    volumes(workload).into_iter().find(|(_, name)| fits(name)).map(|(volume, _)| volume)
}

fn usage(workload: &Value, claim: &str) -> Use {
    let (Some(pod), Some(volume)) = (pod_spec(workload), volume_of(workload, claim)) else {
        return Use::None;
    };
    let containers = items(pod, "/containers").iter().chain(items(pod, "/initContainers"));
    let mut mounts =
        containers.flat_map(|it| items(it, "/volumeMounts").iter().chain(items(it, "/volumeDevices")));
    if mounts.any(|mount| mount["name"] == volume) { Use::Mounted } else { Use::Declared }
}
