//! `no-hidden-failure`: what went wrong on the way, which a Ready condition at the end no longer shows.

use upgauge_kube::object::{self, text};
use upgauge_model::check::{HelmAction, Outcome};

use super::arrival::was_broken;
use super::scene::went_badly;
use super::{Problem, Scene, Survey, Weight};
use crate::diagnosis;
use crate::history::{Timeline, release};
use crate::rules::plural;

/// The reasons for which a Kustomization has tried and failed, and is not merely waiting.
const FAILURES: [&str; 4] = ["BuildFailed", "ReconciliationFailed", "HealthCheckFailed", "PruneFailed"];

pub fn survey(scene: &Scene) -> Survey {
    let subjects = scene.releases.len() + scene.kustomizations.len();
    if subjects == 0 {
        return Survey::not_applicable("there are no HelmReleases and no Kustomizations");
    }
    let of_releases = scene.releases.iter().map(|it| (it, remedy(scene, it).or_else(|| recovery(scene, it))));
    let of_kustomizations = scene.kustomizations.iter().map(|it| (it, reapplied(scene, it)));
    let problems = of_releases
        .chain(of_kustomizations)
        .filter_map(|(timeline, problem)| Some(problem?.unless_old(was_broken(scene, timeline))));
    let actions = plural(scene.releases.iter().map(|it| scene.attempts(it).len()).sum(), "Helm action");
    let summary = format!("no rollback, no uninstall and no recovery from a failure in {actions}");
    Survey { undecided: scene.unobserved(), ..Survey::new(subjects, summary, problems.collect()) }
}

fn remedy(scene: &Scene, timeline: &Timeline) -> Option<Problem> {
    let (attempt, done) = scene.attempts(timeline).into_iter().find_map(|attempt| match attempt.action {
        HelmAction::Rollback => Some((attempt, "rolled back")),
        HelmAction::Uninstall => Some((attempt, "uninstalled")),
        _ => None,
    })?;
    let removed = timeline.at(attempt.start).is_none_or(release::is_deleting);
    let why = if removed { ", because the HelmRelease was deleted" } else { "" };
    let what = format!("was {done} at {:.2} s{why}", attempt.start);
    Some(Problem::new(Weight::Seen, &timeline.key, attempt.start, what))
}

fn recovery(scene: &Scene, timeline: &Timeline) -> Option<Problem> {
    let attempts = scene.attempts(timeline);
    let success = attempts
        .iter()
        .rposition(|attempt| attempt.outcome == Outcome::Succeeded && attempt.action != HelmAction::Unlock)?;
    let failed: Vec<_> = attempts[..success].iter().filter(|attempt| went_badly(attempt)).collect();
    let at = failed.first()?.end();
    let what =
        format!("succeeded only after {}, the first at {at:.2} s", plural(failed.len(), "failed attempt"));
    Some(Problem::new(Weight::Warning, &timeline.key, at + crate::holds::LAG, what))
}

fn reapplied(scene: &Scene, timeline: &Timeline) -> Option<Problem> {
    let mut states = timeline.during(scene.window).filter_map(|(t, state)| Some((t, state?)));
    let (at, failure) = states.find_map(|(t, state)| {
        object::condition(state, "Ready")
            .filter(|it| FAILURES.contains(&text(it, "/reason")))
            .map(|it| (t, it))
    })?;
    let what = format!("succeeded only after it had {}", diagnosis::describe(failure));
    let recovered = states.any(|(_, state)| object::is_true(state, "Ready"));
    recovered.then(|| Problem::new(Weight::Warning, &timeline.key, at, what))
}
