//! `second-render`: a forced upgrade with the same inputs succeeds, and changes nothing.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::object::{self, items, text};
use upgauge_model::check::Outcome;

use super::scene::{deploys, is_suspended, went_badly};
use super::{Problem, Scene, Survey, Weight};
use crate::diagnosis;
use crate::history::{Timeline, release};
use crate::holds::LAG;
use crate::rules::plural;

pub fn survey(scene: &Scene) -> Survey {
    let mut ready = scene.releases.clone();
    ready.retain(|it| {
        scene.before(it).is_some_and(|state| object::is_true(state, "Ready") && !is_suspended(state))
    });
    if ready.is_empty() {
        return Survey::not_applicable("no HelmRelease was Ready");
    }
    let (mut problems, mut undecided) = (Vec::new(), None);
    for timeline in &ready {
        let attempts = scene.attempts(timeline);
        if let Some(failed) = attempts.iter().find(|attempt| went_badly(attempt)) {
            let weight = if failed.outcome == Outcome::Failed { Weight::Seen } else { Weight::Inferred };
            let what = "failed an upgrade to the chart and values that it had".to_owned();
            problems.push(Problem::new(weight, &timeline.key, failed.end() + LAG, what));
        } else if attempts.iter().any(|attempt| deploys(attempt) && attempt.outcome == Outcome::Succeeded) {
            problems.extend(changes(scene, timeline));
        } else {
            undecided.get_or_insert(format!("{} finished no forced upgrade", release::name(&timeline.key)));
        }
    }
    let summary = format!("a forced upgrade of {} changed nothing", plural(ready.len(), "release"));
    Survey { undecided, ..Survey::new(ready.len(), summary, problems) }
}

fn changes<'a>(scene: &Scene<'a>, timeline: &'a Timeline<'a>) -> Vec<Problem> {
    let (name, end) = (release::name(&timeline.key), scene.window.end);
    let problem = |key, how: &str| {
        Problem::new(Weight::Warning, key, end, format!("{how} when {name} was rendered again"))
    };
    let mut seen = BTreeSet::new();
    let parts =
        [scene.window.start, end].into_iter().flat_map(|at| diagnosis::parts(scene.objects, timeline, at));
    // A hook's Job runs again by design.
    let reruns = |part: &Timeline| {
        let is_hook = |state: &Value| state["metadata"]["annotations"]["helm.sh/hook"].is_string();
        let states = [part.at(scene.window.start), part.at(end)].map(|state| state.map(is_hook));
        states.contains(&Some(true))
            && (matches!(part.key.kind.as_str(), "Job" | "Pod") || states.contains(&None))
    };
    let parts = parts.filter(|part| seen.insert(&part.key) && !reruns(part));
    let mut problems: Vec<Problem> =
        parts.filter_map(|part| Some(problem(&part.key, &scene.difference(part)?))).collect();

    // Of a kind that is not watched, only the inventory tells.
    let inventory = |state: Option<&'a Value>| -> BTreeSet<&str> {
        state.iter().flat_map(|it| items(it, "/status/inventory/entries")).map(|it| text(it, "/id")).collect()
    };
    let (before, after) = (inventory(scene.before(timeline)), inventory(scene.after(timeline)));
    if let Some(id) = before.symmetric_difference(&after).next().filter(|_| problems.is_empty()) {
        let how = if after.contains(id) { "gained" } else { "lost" };
        problems.push(problem(&timeline.key, &format!("{how} {id}")));
    }
    problems
}
