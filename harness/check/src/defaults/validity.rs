//! `valid-run`: the run was an upgrade, from a version that worked to one that differs.

use upgauge_kube::flux::SOURCE_GROUP;
use upgauge_kube::object::label;

use super::arrival::{has_applied, lacks, was_broken};
use super::{Scene, Survey};
use crate::history::Timeline;

const APPLIED_BY: &str = "kustomize.toolkit.fluxcd.io/name";

pub fn survey(scene: &Scene) -> Survey {
    let idle = || "the upgrade changed nothing: no Helm action ran, and Flux wrote no object".to_owned();
    match unsettled(scene).or_else(|| (!changed(scene)).then(idle)) {
        Some(why) => Survey { undecided: Some(why), ..Survey::default() },
        None => {
            let summary = "the old version settled, the upgrade changed it, and no gap hides what happened";
            Survey::new(1, summary.to_owned(), Vec::new())
        }
    }
}

/// A broken release that the upgrade leaves alone does not spoil the test of the others.
fn unsettled(scene: &Scene) -> Option<String> {
    let old = |timeline: &&&Timeline| timeline.at(scene.window.start).is_some();
    let old: Vec<&&Timeline> = scene.releases.iter().chain(&scene.kustomizations).filter(old).collect();
    let Some(first) = old.first() else {
        return Some("the old version has no HelmRelease and no Kustomization".to_owned());
    };
    let untested = scene.releases.iter().filter(|release| scene.has_new_inputs(release));
    let unapplied = scene.kustomizations.iter().filter(|it| !scene.before(it).is_some_and(has_applied));
    let nothing_worked = old.iter().all(|timeline| was_broken(scene, timeline)).then_some(*first);
    let broken = untested.chain(unapplied).find(|timeline| was_broken(scene, timeline)).or(nothing_worked)?;
    let what = lacks(scene, broken, scene.window.start)?;
    Some(format!("the old version never settled: {} {what}", broken.key))
}

fn changed(scene: &Scene) -> bool {
    // The retries of a release that was broken already are not the upgrade's doing.
    let acted = scene.releases.iter().any(|release| {
        !scene.attempts(release).is_empty() && (scene.has_new_inputs(release) || !was_broken(scene, release))
    });
    let by_flux = |timeline: &&Timeline| {
        let state = timeline.at(scene.window.end).or(timeline.at(scene.window.start));
        timeline.key.group != SOURCE_GROUP
            && state.is_some_and(|state| {
                label(state, APPLIED_BY).is_some() && state["metadata"]["ownerReferences"].is_null()
            })
    };
    // Some kinds, such as Roles, are not watched, and show only in the audit log.
    let applied = scene.evidence.history.audit.iter().any(|write| {
        scene.window.contains(write.at)
            && write.user.contains("kustomize-controller")
            && super::quiet::is_content(write)
            && !write.group.ends_with(".toolkit.fluxcd.io")
    });
    // A new version that cannot even be built is a change, which `converged` reports.
    let broke = |timeline: &Timeline| {
        !was_broken(scene, timeline) && lacks(scene, timeline, scene.window.end).is_some()
    };
    acted
        || applied
        || scene.objects.all().filter(by_flux).any(|timeline| scene.difference(timeline).is_some())
        || scene.releases.iter().chain(&scene.kustomizations).any(|timeline| broke(timeline))
}
