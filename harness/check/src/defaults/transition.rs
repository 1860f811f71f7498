//! `one-transition`: each release goes from its old inputs to its new ones in one step, after its dependencies.

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_model::check::Outcome;

use super::scene::deploys;
use super::{Problem, Scene, Survey, Weight};
use crate::history::{Timeline, release};
use crate::holds::LAG;
use crate::rules::plural;

/// The chart's version and the digest of the values, as of the last attempt.
fn inputs(state: &Value) -> (&str, &str) {
    (text(state, "/status/lastAttemptedRevision"), text(state, "/status/lastAttemptedConfigDigest"))
}

pub fn survey(scene: &Scene) -> Survey {
    let mut moved = scene.releases.clone();
    moved.retain(|release| scene.attempts(release).into_iter().any(deploys));
    let problems = moved.iter().flat_map(|release| [mixed(scene, release), early(scene, release)]).flatten();
    let summary = match moved.len() {
        0 => "no release was installed or upgraded".to_owned(),
        count => format!("{} took the new chart and values in one step, in order", plural(count, "release")),
    };
    Survey { undecided: scene.unobserved(), ..Survey::new(moved.len(), summary, problems.collect()) }
}

fn mixed<'a>(scene: &Scene<'a>, timeline: &Timeline<'a>) -> Option<Problem> {
    let (old, new) = (inputs(scene.before(timeline)?), inputs(scene.after(timeline)?));
    let mut tried = timeline.during(scene.window).filter_map(|(t, state)| Some((t, inputs(state?))));
    let (at, (chart, values)) = tried.find(|(_, tried)| ![old, new, ("", "")].contains(tried))?;
    let age = |used: &str, old: &str, new: &str| match (used == old, used == new) {
        (true, true) => "unchanged",
        (true, false) => "old",
        (false, true) => "new",
        (false, false) => "in-between",
    };
    let (chart_age, values_age) = (age(chart, old.0, new.0), age(values, old.1, new.1));
    let what = format!("ran with {values_age} values on the {chart_age} chart {chart} at {at:.2} s");
    Some(Problem::new(Weight::Warning, &timeline.key, at, what))
}

/// `dependsOn` asks only for Ready, which a dependency that has not yet seen its new chart still is.
fn early<'a>(scene: &Scene<'a>, timeline: &Timeline<'a>) -> Option<Problem> {
    let began = scene.attempts(timeline).into_iter().find(|attempt| deploys(attempt))?.start;
    items(scene.after(timeline)?, "/spec/dependsOn").iter().find_map(|reference| {
        let dependency = release::follow(scene.objects, &timeline.key, reference)?;
        let target = inputs(scene.after(dependency)?);
        let mut states = dependency.during(scene.window);
        let (tried, _) = states.find(|(_, state)| state.is_some_and(|state| inputs(state) == target))?;
        let done = scene.attempts(dependency).into_iter().any(|attempt| {
            deploys(attempt)
                && attempt.outcome == Outcome::Succeeded
                && tried <= attempt.end() + LAG
                && attempt.end() <= began + LAG
        });
        let what = format!("went at {began:.2} s, before its dependency {}", release::name(&dependency.key));
        (tried > scene.window.start && !done)
            .then(|| Problem::new(Weight::Warning, &timeline.key, began, what))
    })
}
