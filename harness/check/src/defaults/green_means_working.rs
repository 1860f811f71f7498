//! `green-means-working`: what a Ready release or Kustomization has applied is really running.

use std::collections::HashSet;

use serde_json::Value;
use upgauge_kube::object::{self, Key, items, text};
use upgauge_kube::origin::is_hook;
use upgauge_kube::selector::Selector;
use upgauge_kube::workload::{self, Rollout};
use upgauge_model::Seconds;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::readiness::{lacks, was_broken};
use super::upgrade::Upgrade;
use crate::diagnosis;
use crate::history::Timeline;
use crate::interval::Interval;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "green-means-working",
        description: "What a Ready release or Kustomization has applied is running.",
        fails_when: Some(
            "Under something Ready, a rollout is unfinished, a claim unbound, a pod failing or WorkloadsReady False",
        ),
        advice: "Mend the object, and let Flux wait for it, so that Ready shows such a fault.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let end = upgrade.window.end;
    let is_green = |timeline: &&&Timeline| {
        let ready = |state| object::is_true(state, "Ready") || lacks(upgrade, timeline, end).is_none();
        // The Ready of a Kustomization that was unhealthy already cannot show what breaks in it now.
        let blind = timeline.key.kind == "Kustomization" && was_broken(upgrade, timeline);
        timeline.at(end).is_some_and(|state| ready(state) || blind)
    };
    let green: Vec<&&Timeline> =
        upgrade.releases.iter().chain(&upgrade.kustomizations).filter(is_green).collect();
    if green.is_empty() {
        return Findings::not_applicable("no HelmRelease or Kustomization is Ready");
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for top in &green {
        let owners = upgrade.after(top).map_or(&[][..], |state| items(state, "/metadata/ownerReferences"));
        let owners = owners.iter().filter_map(|owner| {
            let find =
                |namespace| upgrade.objects.find(text(owner, "/kind"), namespace, text(owner, "/name"));
            find(&top.key.namespace).or_else(|| find(""))
        });
        let mut report = |timeline: &Timeline, what: String, is_old: bool| {
            let what = format!("{what}, under {}", top.key);
            found.push(Finding::new(Severity::InferredFailure, &timeline.key, end, what).unless_old(is_old));
        };
        let parts = diagnosis::parts(upgrade.objects, top, end).into_iter();
        for part in parts.filter(|part| !diagnosis::is_flux(&part.key) && seen.insert(&part.key)) {
            let now = troubles(upgrade, part, end);
            let Some(first) = now.first() else { continue };
            let before = troubles(upgrade, part, upgrade.window.start);
            let new = now.iter().find(|trouble| !before.iter().any(|old| old.explains(trouble)));
            let Trouble { object, what, .. } = new.unwrap_or(first);
            let what =
                if **object == part.key { what.clone() } else { format!("owns {object}, which {what}") };
            report(part, what, new.is_none());
        }
        for summary in owners.chain([**top]) {
            let [before, now] = [upgrade.window.start, end].map(|at| workloads_unready(summary.at(at)?));
            if let Some((what, reason)) = now {
                report(summary, what, before.is_some_and(|(_, old)| old == reason));
            }
        }
    }
    let summary = format!("nothing is stuck among {} that Flux applied", plural(seen.len(), "object"));
    Findings::new(green.len(), summary, found)
}

struct Trouble<'a> {
    object: &'a Key,
    what: String,
    /// What kind of trouble it is.
    reason: String,
    /// How many of a workload's pods were not at work.
    unready: Option<i32>,
}

impl Trouble<'_> {
    /// Pods come and go under other names, and a workload that has lost pods since is in new trouble.
    fn explains(&self, later: &Self) -> bool {
        let same = self.object == later.object || self.object.kind == "Pod" && later.object.kind == "Pod";
        same && self.reason == later.reason && self.unready >= later.unready
    }
}

/// Those of the object and of anything that it owns, from the top down.
fn troubles<'a>(upgrade: &Upgrade<'a>, part: &'a Timeline<'a>, at: Seconds) -> Vec<Trouble<'a>> {
    let (mut left, mut seen, mut found) = (vec![part], HashSet::new(), Vec::new());
    while let Some(timeline) = left.pop() {
        // Flux's own objects are judged by themselves, and a hook is not part of what runs.
        let counts = |state: &&Value| !object::is_deleting(state) && !is_hook(state);
        let Some(state) = timeline.at(at).filter(counts) else { continue };
        if diagnosis::is_flux(&timeline.key) || !seen.insert(&timeline.key) {
            continue;
        }
        let rollout = Rollout::of(state).filter(|_| workload::KINDS.contains(&timeline.key.kind.as_str()));
        let trouble = match rollout {
            Some(it) if it.has_settled() => None,
            Some(it) => Some((format!("has not rolled out ({it})"), String::new())),
            None => trouble(upgrade, timeline, state, at),
        };
        // A rollout does not say why it is stuck, and its pods do.
        if trouble.is_none() || rollout.is_some() {
            left.extend(upgrade.objects.owned(state, at));
        }
        let unready = rollout.map(|it| (it.wanted - it.ready).max(0));
        found.extend(trouble.map(|(what, reason)| Trouble { object: &timeline.key, what, reason, unready }));
    }
    found
}

/// What is wrong with an object that has no rollout, and the reason that it gives.
fn trouble(upgrade: &Upgrade, timeline: &Timeline, state: &Value, at: Seconds) -> Option<(String, String)> {
    let is_false = |kind| object::condition(state, kind).is_some_and(|found| found["status"] == "False");
    let error =
        || diagnosis::error(timeline, at).map(|it| (format!("is failing ({})", it.detail), it.reason));
    match (timeline.key.group.as_str(), timeline.key.kind.as_str()) {
        ("", "PersistentVolumeClaim") => {
            let idle =
                state["status"]["phase"] == "Bound" || awaits_consumer(upgrade, &timeline.key, state, at);
            (!idle).then(|| ("is not bound".to_owned(), text(state, "/status/phase").to_owned()))
        }
        ("batch", "Job") => error().filter(|_| object::is_true(state, "Failed")),
        // A Job that succeeded at its second try leaves a failed pod behind.
        ("", "Pod")
            if state["status"]["phase"] == "Failed" && state["metadata"]["ownerReferences"].is_array() =>
        {
            None
        }
        ("", "Pod") => error(),
        _ => workloads_unready(state).or_else(|| error().filter(|_| is_false("Ready"))),
    }
}

fn workloads_unready(state: &Value) -> Option<(String, String)> {
    let condition = object::condition(state, "WorkloadsReady").filter(|found| found["status"] == "False")?;
    Some((format!("has {}", object::describe(condition)), text(condition, "/reason").to_owned()))
}

/// Such a claim is unbound by design, until a pod uses it.
fn awaits_consumer(upgrade: &Upgrade, claim: &Key, state: &Value, at: Seconds) -> bool {
    let class = upgrade.objects.find("StorageClass", "", text(state, "/spec/storageClassName"));
    let pods = Selector { namespace: Some(claim.namespace.clone()), ..Selector::all("", "Pod") };
    let uses = |pod: &Value| {
        items(pod, "/spec/volumes")
            .iter()
            .any(|volume| volume["persistentVolumeClaim"]["claimName"] == *claim.name)
    };
    class
        .and_then(|class| class.at(at))
        .is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
        && !upgrade
            .objects
            .select(&pods, Interval::new(at, at))
            .iter()
            .any(|pod| pod.at(at).is_some_and(uses))
}
