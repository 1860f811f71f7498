//! `valid-run`: the run was an upgrade, from a version that worked to one that differs.

use serde_json::Value;
use upgauge_kube::object::{self, text};
use upgauge_model::check::defaults::SETTLED;
use upgauge_model::recording::Fate;

use super::definition::{CheckDefinition, DefaultCheck, EVERYTHING};
use super::finding::Findings;
use super::readiness::{lacks, was_broken};
use super::upgrade::Upgrade;
use crate::history::Timeline;
use crate::interval::Interval;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "valid-run",
        description: "The old version settled, the upgrade changed something, and the recording has no gap.",
        advice: "Mend the old version first, or choose refs that differ.",
        since: SETTLED,
        ..CheckDefinition::USUAL
    },
    needs: EVERYTHING,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let idle = || "the upgrade changed nothing: no Helm action ran, and Flux wrote no object".to_owned();
    match unsettled(upgrade).or_else(|| (!changed(upgrade)).then(idle)) {
        Some(why) => Findings { undecided: Some(why), ..Findings::default() },
        None => {
            let summary = "the old version settled, the upgrade changed it, and no gap hides what happened";
            Findings::new(1, summary.to_owned(), Vec::new())
        }
    }
}

/// A broken release that the upgrade leaves alone does not spoil the test of the others.
fn unsettled(upgrade: &Upgrade) -> Option<String> {
    let old = |timeline: &&&Timeline| timeline.at(upgrade.window.start).is_some();
    let old: Vec<&&Timeline> = upgrade.releases.iter().chain(&upgrade.kustomizations).filter(old).collect();
    let Some(first) = old.first() else {
        return Some("the old version has no HelmRelease and no Kustomization".to_owned());
    };
    let untested = upgrade.releases.iter().filter(|release| upgrade.has_new_inputs(release));
    let so_far = Interval::new(0.0, upgrade.window.start);
    let looping =
        untested.clone().find_map(|it| Some((&it.key, upgrade.foregone(&it.key, Fate::Loop, so_far)?.1)));
    if let Some((key, why)) = looping {
        return Some(format!("the old version never settled: {key} never came to rest, since {why}"));
    }
    let unapplied = upgrade.kustomizations.iter().filter(|it| !upgrade.before(it).is_some_and(has_applied));
    let nothing_worked = old.iter().all(|timeline| was_broken(upgrade, timeline)).then_some(*first);
    let broken =
        untested.chain(unapplied).find(|timeline| was_broken(upgrade, timeline)).or(nothing_worked)?;
    let what = lacks(upgrade, broken, upgrade.window.start)?;
    Some(format!("the old version never settled: {} {what}", broken.key))
}

/// Whether a Kustomization has applied its objects, however healthy they are.
fn has_applied(state: &Value) -> bool {
    let reason = object::condition(state, "Ready").map_or("", |ready| text(ready, "/reason"));
    object::is_true(state, "Ready")
        || object::condition(state, "Healthy").is_some()
            && matches!(reason, "HealthCheckFailed" | "Progressing")
}

fn changed(upgrade: &Upgrade) -> bool {
    // The retries of a release that was broken already are not the upgrade's doing.
    let acted =
        upgrade.releases.iter().any(|it| !upgrade.attempts(it).is_empty() && !was_broken(upgrade, it));
    // A new version that cannot even be built is a change, which `converged` reports.
    let broke = |timeline: &Timeline| {
        !was_broken(upgrade, timeline) && lacks(upgrade, timeline, upgrade.window.end).is_some()
    };
    acted
        || upgrade.changed_objects()
        || upgrade.releases.iter().chain(&upgrade.kustomizations).any(|timeline| broke(timeline))
}
