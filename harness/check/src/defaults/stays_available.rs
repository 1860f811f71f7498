//! `stays-available`: what served before the upgrade goes on serving while it lasts.
//!
//! A simulated pod is ready at once, so the length of an outage here says little. What counts is the order of
//! events, and what the specs ask for.

mod endpoints;
mod placement;
mod replicas;
mod route;

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;
use upgauge_kube::flux::{self, inventory_key};
use upgauge_kube::object::{self, Key, items, text};
use upgauge_kube::origin::applied_by;
use upgauge_kube::workload::Rollout;

use self::replicas::Autoscalers;
pub use self::route::ready_pods;
use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::pods::Pods;
use super::pruning;
use super::upgrade::Upgrade;
use crate::history::Timeline;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "stays-available",
        description: "What served before the upgrade went on serving while it lasted.",
        fails_when: Some("A long-running workload that both refs have was deleted on the way"),
        warns_when: Some(
            "A Service had no ready endpoint for a time; ready replicas fell below what the strategy promises; a rollout works only on some placements",
        ),
        advice: "Let new pods become ready before old ones go, or plan for the outage.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let (pods, autoscalers) = (Pods::new(upgrade), Autoscalers::new(upgrade));
    let declared = declared(upgrade);
    let mut workloads = upgrade.workloads();
    workloads.retain(|it| upgrade.before(it).and_then(Rollout::of).is_some_and(|rollout| rollout.wanted > 0));
    workloads.retain(|it| {
        upgrade.after(it).is_some_and(|now| !object::is_deleting(now)) || declared.contains(&it.key)
    });

    // Each finding is filed under its cause, and `causes` leads from a workload to that.
    let (mut found, mut causes) = (BTreeMap::<Key, Finding>::new(), BTreeMap::<&Key, Key>::new());
    for workload in &workloads {
        let dip = || replicas::dip(upgrade, &pods, &autoscalers, workload);
        let Some(finding) = deleted(upgrade, workload).or_else(dip) else { continue };
        causes.insert(&workload.key, finding.object.clone());
        finding.file(&mut found);
    }
    let services = upgrade.users("", "Service");
    let served =
        services.iter().filter_map(|it| Some((it, endpoints::follow(upgrade, &pods, &autoscalers, it)?)));
    let served: Vec<_> = served.collect();
    let subjects = workloads.len() + served.len();
    let summary = match subjects {
        0 => "no workload or Service served under both refs".to_owned(),
        _ => format!(
            "{} and {} went on serving",
            plural(workloads.len(), "workload"),
            plural(served.len(), "Service")
        ),
    };
    for (service, outage) in served {
        let Some(outage) = outage else { continue };
        let cause = outage.workloads.iter().find_map(|workload| causes.get(workload));
        let finding = cause.and_then(|cause| found.remove(cause)).unwrap_or(outage.cause);
        let is_own = finding.object == service.key;
        let finding = if is_own { finding } else { finding.consequence(&service.key, outage.what) };
        finding.file(&mut found);
    }
    Findings::new(subjects, summary, found.into_values().chain(placement::findings(upgrade)).collect())
}

/// What the Ready releases and Kustomizations count as theirs at the end, whether or not it is there.
fn declared(upgrade: &Upgrade) -> HashSet<Key> {
    let states = upgrade.releases.iter().chain(&upgrade.kustomizations).filter_map(|it| upgrade.after(it));
    let active = states.filter(|state| object::is_true(state, "Ready") && !flux::is_suspended(state));
    let entries = active.flat_map(|state| items(state, "/status/inventory/entries"));
    entries.filter_map(|entry| inventory_key(text(entry, "/id"))).collect()
}

fn deleted(upgrade: &Upgrade, workload: &Timeline) -> Option<Finding> {
    let Some(at) = pruning::deletion(upgrade, workload) else {
        let giver = pruning::lost_race(upgrade, workload)?;
        let what =
            "prunes what it hands over to another Kustomization, unless that one happens to be quicker";
        let finding = Finding::new(Severity::Failure, &giver.key, upgrade.window.end, what.to_owned());
        let finding = finding.field("/spec/prune").values(true, true).remedy(pruning::HAND_OVER);
        return Some(finding.consequence(&workload.key, "survived only by luck"));
    };
    // Its pods were left running, for its successor to adopt.
    let orphans = |state: &Value| items(state, "/metadata/finalizers").iter().any(|it| it == "orphan");
    if workload.at(at).is_some_and(orphans) {
        return None;
    }
    let back = workload.created().find(|t| (at..=upgrade.window.end).contains(t));
    let until = back.map_or("and is still missing".to_owned(), |t| format!("and made again at {t:.2} s"));
    let what = format!("was deleted with its pods at {at:.2} s, {until}");

    let (before, after) = (upgrade.before(workload)?, upgrade.after(workload));
    let applier = applied_by(before).and_then(|key| upgrade.objects.get(&key));
    let is_moved = after.is_some_and(|after| applied_by(after) != applied_by(before));
    let finding = match applier.filter(|it| is_moved || pruning::deletion(upgrade, it).is_some()) {
        Some(applier) => {
            let how =
                if upgrade.after(applier).is_some() { "gave up what it had applied" } else { "was deleted" };
            let remedy = match applier.key.kind.as_str() {
                "Kustomization" => pruning::HAND_OVER,
                _ => {
                    "Keep the HelmRelease's name, or suspend it before it goes and give its successor the same `releaseName`."
                }
            };
            Finding::new(Severity::Failure, &applier.key, at, how.to_owned())
                .remedy(remedy)
                .consequence(&workload.key, what)
        }
        None => Finding::new(Severity::Failure, &workload.key, at, what)
            .field("/metadata/uid")
            .values(text(before, "/metadata/uid"), after.map_or("none", |it| text(it, "/metadata/uid")))
            .remedy(
                "Leave its immutable fields alone, or start a successor under another name before it goes.",
            ),
    };
    Some(finding)
}
