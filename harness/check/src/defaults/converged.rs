//! `converged`: everything that Flux reconciles is Ready, at its own generation and its source's revision.

use std::collections::{BTreeMap, HashSet};

use upgauge_kube::flux::{self, SOURCE_GROUP, is_reconciled, is_suspended};
use upgauge_kube::object::{self, Key, text};
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::recording::Fate;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::readiness::{is_old_trouble, lacks};
use super::upgrade::Upgrade;
use crate::history::{Need, Timeline, release};
use crate::holds::LAG;
use crate::interval::Interval;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "converged",
        description: "Every source, Kustomization and HelmRelease became Ready at the target revision.",
        fails_when: Some("Something is not Ready at the target revision and its current generation"),
        advice: "Start with the last of the causes: it is the deepest object that reports an error.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let sources = upgrade.objects.all().filter(|timeline| timeline.key.group == SOURCE_GROUP);
    let all = sources.chain(upgrade.kustomizations.iter().chain(&upgrade.releases).copied());
    let (suspended, subjects): (Vec<&Timeline>, Vec<&Timeline>) = all
        .filter(|timeline| upgrade.after(timeline).is_some_and(is_reconciled))
        .partition(|timeline| upgrade.after(timeline).is_some_and(is_suspended));
    if subjects.is_empty() {
        return Findings::not_applicable("Flux reconciles nothing");
    }
    let end = upgrade.window.end;
    // That a release has read its values, and what came of them, shows only in its controller's holds.
    let unseen = upgrade.evidence.history.gap([Need::Controllers], upgrade.window);
    let hidden = |timeline: &Timeline| {
        let release = Some(timeline).filter(|it| release::is_release(&it.key))?;
        stale_values(upgrade, release).or_else(|| given_up(upgrade, release))
    };
    let finding = |timeline: &&Timeline| {
        if let Some(found) = looping(upgrade, timeline) {
            return Some(found);
        }
        let what = lacks(upgrade, timeline, end).or_else(|| hidden(timeline).filter(|_| unseen.is_none()))?;
        let what = match upgrade.foregone(&timeline.key, Fate::Timeout, upgrade.window) {
            Some((_, why)) => format!("would wait until its timeout, since {why}"),
            None => what,
        };
        Some(
            Finding::new(Severity::InferredFailure, &timeline.key, end, what)
                .unless_old(is_old_trouble(upgrade, timeline, end)),
        )
    };
    let mut found: Vec<Finding> = subjects.iter().filter_map(finding).collect();
    found = under_their_causes(upgrade, found);
    // A Kustomization that waits for a release only repeats what the release says.
    found.sort_by_key(|it| (it.object.kind == "Kustomization", it.object.group != SOURCE_GROUP));
    let mut summary =
        format!("{} became Ready at the target revision", plural(subjects.len(), "Flux object"));
    if !suspended.is_empty() {
        summary += &format!(", leaving out {}", plural(suspended.len(), "suspended one"));
    }
    let undecided = unseen.filter(|_| subjects.iter().any(|it| hidden(it).is_some()));
    Findings { undecided, ..Findings::new(subjects.len(), summary, found) }
}

/// Such a release is Ready between any two of its upgrades, so its state at one moment says nothing.
fn looping(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    let (at, why) = upgrade.foregone(&timeline.key, Fate::Loop, upgrade.window)?;
    let is_old =
        upgrade.foregone(&timeline.key, Fate::Loop, Interval::new(0.0, upgrade.window.start)).is_some();
    let finding = Finding::new(Severity::Failure, &timeline.key, at, format!("never comes to rest: {why}"));
    Some(
        finding
            .remedy("Keep the chart from changing the values that its own release reads.")
            .unless_old(is_old),
    )
}

/// What only waits for a dependency, a source or a release that has not converged follows from that one's trouble.
fn under_their_causes(upgrade: &Upgrade, found: Vec<Finding>) -> Vec<Finding> {
    let severities: BTreeMap<Key, Severity> =
        found.iter().map(|it| (it.object.clone(), it.severity)).collect();
    let cause = |key: &Key| {
        let state = upgrade.after(upgrade.objects.get(key)?)?;
        let ready = object::condition(state, "Ready").filter(|ready| ready["status"] != "True")?;
        let explains = |cause: &Key| severities.get(cause).is_some_and(|it| *it <= severities[key]);
        let awaited = flux::awaited(text(ready, "/message")).map(|[kind, namespace, name]| {
            upgrade.objects.find(kind, namespace, name).map(|it| it.key.clone()).filter(explains)
        });
        match text(ready, "/reason") {
            "DependencyNotReady" => flux::dependencies(state).find(explains),
            "SourceNotReady" | "ArtifactFailed" | "NoSourceArtifact" => flux::source(state).filter(explains),
            _ => awaited.collect::<Option<Vec<Key>>>()?.pop(),
        }
    };
    let root = |key: &Key| {
        let mut seen = HashSet::new();
        let chain =
            std::iter::successors(Some(key.clone()), cause).take_while(|key| seen.insert(key.clone()));
        // Objects that wait for each other have no first cause, and each stays a finding.
        chain.last().filter(|last| cause(last).is_none()).unwrap_or_else(|| key.clone())
    };
    let (roots, effects): (Vec<_>, Vec<_>) =
        found.into_iter().map(|it| (root(&it.object), it)).partition(|(root, it)| *root == it.object);
    let mut roots: BTreeMap<Key, Finding> = roots.into_iter().collect();
    for (root, effect) in effects {
        roots.entry(root).and_modify(|root| root.absorb(effect));
    }
    roots.into_values().collect()
}

/// A release does not watch its `valuesFrom` unless it is told to, and stays Ready on the old values.
fn stale_values(upgrade: &Upgrade, timeline: &Timeline) -> Option<String> {
    let holds = upgrade.evidence.holds.of(timeline);
    upgrade.value_sources(timeline.at(upgrade.window.end)?).find_map(|from| {
        let changes = from.changes().filter(|(t, before, state)| {
            upgrade.window.contains(*t) && before.is_none_or(|before| before["data"] != state["data"])
        });
        let (changed, ..) = changes.last()?;
        let seen = holds.iter().any(|hold| changed - LAG <= hold.start && hold.start <= upgrade.window.end);
        (!seen).then(|| format!("has not been reconciled since its values in {} changed", from.key))
    })
}

/// An upgrade that fails before Helm stores a revision leaves the old one. If the chart's version and the values are the
/// same, helm-controller then finds the release in sync, and calls it Ready.
fn given_up(upgrade: &Upgrade, timeline: &Timeline) -> Option<String> {
    let last = upgrade.attempts(timeline).pop()?;
    let failed = last.action == HelmAction::Upgrade && last.outcome == Outcome::Failed;
    if !failed || upgrade.has_new_inputs_since(timeline, last.end()) {
        return None;
    }
    let states = timeline.until(upgrade.window.end).rev().take_while(|(t, _)| *t >= last.start);
    let mut conditions = states.filter_map(|(_, state)| object::condition(state?, "Released"));
    let why = conditions.find(|it| it["status"] == "False").map(|it| format!(": {}", text(it, "/message")));
    Some(format!("is Ready on its old revision, after its upgrade failed{}", why.unwrap_or_default()))
}
