//! `one-transition`: each release goes from its old inputs to its new ones in one step, after its dependencies.

use serde_json::Value;
use upgauge_kube::flux;
use upgauge_kube::object::text;
use upgauge_model::check::{HelmAction, Outcome};

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS_AND_ACTIONS};
use super::finding::{Finding, Findings, Severity};
use super::upgrade::{Upgrade, deploys};
use crate::history::{Timeline, release};
use crate::holds::LAG;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "one-transition",
        description: "Each release took its new chart and values in one step, after its dependencies.",
        warns_when: Some("A release saw a mix of old and new inputs, or went before its dependency"),
        advice: "Change the chart and its values in one object, and give `dependsOn` a `readyExpr` that asks for the new version.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS_AND_ACTIONS,
    judge,
};

/// The chart's version and the digest of the values, as of the last attempt.
fn inputs(state: &Value) -> (&str, &str) {
    (text(state, "/status/lastAttemptedRevision"), text(state, "/status/lastAttemptedConfigDigest"))
}

fn judge(upgrade: &Upgrade) -> Findings {
    let mut moved = upgrade.releases.clone();
    moved.retain(|release| upgrade.attempts(release).into_iter().any(deploys));
    let found = moved.iter().flat_map(|release| [mixed(upgrade, release), early(upgrade, release)]).flatten();
    let arrived = moved.iter().filter(|release| has_taken(upgrade, release)).count();
    let mut summary = match arrived {
        0 => "no release was installed or upgraded".to_owned(),
        count => format!("{} took the new chart and values in one step, in order", plural(count, "release")),
    };
    if arrived < moved.len() {
        summary += &format!(", leaving out {} that failed", moved.len() - arrived);
    }
    Findings { undecided: upgrade.unobserved(), ..Findings::new(arrived, summary, found.collect()) }
}

/// Whether its last word was an install or an upgrade that succeeded.
fn has_taken(upgrade: &Upgrade, release: &Timeline) -> bool {
    let last = upgrade
        .attempts(release)
        .into_iter()
        .rfind(|it| !matches!(it.action, HelmAction::Test | HelmAction::Unlock));
    last.is_some_and(|attempt| deploys(attempt) && attempt.outcome == Outcome::Succeeded)
}

fn mixed<'a>(upgrade: &Upgrade<'a>, timeline: &Timeline<'a>) -> Option<Finding> {
    let (old, new) = (inputs(upgrade.before(timeline)?), inputs(upgrade.after(timeline)?));
    let mut tried = timeline.during(upgrade.window).filter_map(|(t, state)| Some((t, inputs(state?))));
    let (at, (chart, values)) = tried.find(|(_, tried)| ![old, new, ("", "")].contains(tried))?;
    let age = |used: &str, old: &str, new: &str| match (used == old, used == new) {
        (true, true) => "unchanged",
        (true, false) => "old",
        (false, true) => "new",
        (false, false) => "in-between",
    };
    let (chart_age, values_age) = (age(chart, old.0, new.0), age(values, old.1, new.1));
    let what = format!("ran with {values_age} values on the {chart_age} chart {chart} at {at:.2} s");
    Some(Finding::new(Severity::Warning, &timeline.key, at, what))
}

/// `dependsOn` asks only for Ready, which a dependency that has not yet seen its new chart still is.
fn early<'a>(upgrade: &Upgrade<'a>, timeline: &Timeline<'a>) -> Option<Finding> {
    let began = upgrade.attempts(timeline).into_iter().find(|attempt| deploys(attempt))?.start;
    flux::dependencies(upgrade.after(timeline)?).find_map(|key| {
        let dependency = upgrade.objects.get(&key)?;
        let target = inputs(upgrade.after(dependency)?);
        let mut states = dependency.during(upgrade.window);
        let (tried, _) = states.find(|(_, state)| state.is_some_and(|state| inputs(state) == target))?;
        let done = upgrade.attempts(dependency).into_iter().any(|attempt| {
            deploys(attempt)
                && attempt.outcome == Outcome::Succeeded
                && tried <= attempt.end() + LAG
                && attempt.end() <= began + LAG
        });
        let what = format!("went at {began:.2} s, before its dependency {}", release::name(&dependency.key));
        (tried > upgrade.window.start && !done)
            .then(|| Finding::new(Severity::Warning, &timeline.key, began, what))
    })
}
