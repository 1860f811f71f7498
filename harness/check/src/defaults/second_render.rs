//! `second-render`: a forced upgrade with the same inputs succeeds, and changes nothing.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::flux::is_suspended;
use upgauge_kube::object::{self, items, text};
use upgauge_kube::origin::is_hook;
use upgauge_model::check::Outcome;
use upgauge_model::check::defaults::SECOND_RENDER;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS_AND_ACTIONS};
use super::finding::{Finding, Findings, Severity};
use super::upgrade::{Upgrade, deploys, went_badly};
use crate::diagnosis;
use crate::history::{Timeline, release};
use crate::holds::LAG;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "second-render",
        description: "A forced upgrade with the same inputs succeeds, and changes nothing.",
        fails_when: Some("A forced upgrade at the end fails"),
        warns_when: Some("It changes something"),
        advice: "Make the chart render the same twice: read a generated value back with `lookup`.",
        since: SECOND_RENDER,
        not_in_observe: Some("it forces upgrades"),
        touches_cluster: Some("forces an upgrade of every release"),
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS_AND_ACTIONS,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let mut ready = upgrade.releases.clone();
    ready.retain(|it| {
        upgrade.before(it).is_some_and(|state| object::is_true(state, "Ready") && !is_suspended(state))
    });
    if ready.is_empty() {
        return Findings::not_applicable("no HelmRelease was Ready");
    }
    let (mut found, mut undecided) = (Vec::new(), None);
    for timeline in &ready {
        let attempts = upgrade.attempts(timeline);
        if let Some(failed) = attempts.iter().find(|attempt| went_badly(attempt)) {
            let severity =
                if failed.outcome == Outcome::Failed { Severity::Failure } else { Severity::InferredFailure };
            let what = "failed an upgrade to the chart and values that it had".to_owned();
            found.push(Finding::new(severity, &timeline.key, failed.end() + LAG, what));
        } else if attempts.iter().any(|attempt| deploys(attempt) && attempt.outcome == Outcome::Succeeded) {
            found.extend(changes(upgrade, timeline));
        } else {
            undecided.get_or_insert(format!("{} finished no forced upgrade", release::name(&timeline.key)));
        }
    }
    let summary = format!("a forced upgrade of {} changed nothing", plural(ready.len(), "release"));
    Findings { undecided, ..Findings::new(ready.len(), summary, found) }
}

fn changes<'a>(upgrade: &Upgrade<'a>, timeline: &'a Timeline<'a>) -> Vec<Finding> {
    let (name, end) = (release::name(&timeline.key), upgrade.window.end);
    let finding = |key, how: &str| {
        Finding::new(Severity::Warning, key, end, format!("{how} when {name} was rendered again"))
    };
    let mut seen = BTreeSet::new();
    let parts = [upgrade.window.start, end]
        .into_iter()
        .flat_map(|at| diagnosis::parts(upgrade.objects, timeline, at));
    // A hook's Job runs again by design.
    let reruns = |part: &Timeline| {
        let states = [part.at(upgrade.window.start), part.at(end)].map(|state| state.map(is_hook));
        states.contains(&Some(true))
            && (matches!(part.key.kind.as_str(), "Job" | "Pod") || states.contains(&None))
    };
    let parts = parts.filter(|part| seen.insert(&part.key) && !reruns(part));
    let mut found: Vec<Finding> =
        parts.filter_map(|part| Some(finding(&part.key, &upgrade.difference(part)?))).collect();

    // Of a kind that is not watched, only the inventory tells.
    let inventory = |state: Option<&'a Value>| -> BTreeSet<&str> {
        state.iter().flat_map(|it| items(it, "/status/inventory/entries")).map(|it| text(it, "/id")).collect()
    };
    let (before, after) = (inventory(upgrade.before(timeline)), inventory(upgrade.after(timeline)));
    if let Some(id) = before.symmetric_difference(&after).next().filter(|_| found.is_empty()) {
        let how = if after.contains(id) { "gained" } else { "lost" };
        found.push(finding(&timeline.key, &format!("{how} {id}")));
    }
    found
}
