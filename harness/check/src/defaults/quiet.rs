//! `quiet-afterwards`: once everything has converged, it stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::object::{self, Key};
use upgauge_model::recording::AuditWrite;

use super::{Problem, Scene, Survey, Weight};
use crate::history::{Timeline, release};
use crate::rules::{amount, plural};

/// One correction ends a drift. A second shows that something keeps undoing it.
const CORRECTIONS: usize = 2;
/// A storm is at least this many writes to one object by one writer, at no less than this many a second.
const STORM: (usize, f64) = (20, 2.0);

pub fn survey(scene: &Scene) -> Survey {
    let subjects = scene.releases.len() + scene.kustomizations.len();
    if subjects == 0 {
        return Survey::not_applicable("there are no HelmReleases and no Kustomizations");
    }
    let revisions = scene.releases.iter().filter_map(|release| climbing(scene, release));
    let summary =
        format!("no revision, drift correction or write storm in {}", amount(scene.window.seconds(), "s"));
    let unstored = scene.releases.iter().find(|release| {
        scene.after(release).is_some_and(|state| state["status"]["history"][0].is_object())
            && release::storage(scene.objects, release).is_empty()
    });
    let undecided = match unstored {
        Some(release) => Some(format!("the Helm storage of {} is not in the recording", release.key)),
        None if scene.window.seconds() < 1.0 => Some("less than a second was watched afterwards".to_owned()),
        None if scene.evidence.history.audit.is_empty() => {
            Some("the recording has no audit entries".to_owned())
        }
        None => None,
    };
    Survey { undecided, ..Survey::new(subjects, summary, revisions.chain(busy(scene)).collect()) }
}

fn climbing(scene: &Scene, timeline: &Timeline) -> Option<Problem> {
    // The retries of a release that has not converged are for `converged` to report.
    let mut states = timeline.during(scene.window);
    let (since, _) = states.find(|(_, state)| state.is_some_and(|state| object::is_true(state, "Ready")))?;
    let created = release::storage(scene.objects, timeline).into_iter().flat_map(Timeline::creations);
    let created: Vec<_> = created.map(|(t, _)| t).filter(|t| since < *t && *t <= scene.window.end).collect();
    let last = created.iter().copied().reduce(f64::max)?;
    let what = format!("got {} after it had converged", plural(created.len(), "revision"));
    Some(Problem::new(Weight::Seen, &timeline.key, last, what))
}

/// Whether the write succeeded and is to what an object declares, not to a controller's own books.
pub fn is_content(write: &AuditWrite) -> bool {
    is_telling(write) && write.subresource.is_empty() && !write.name.starts_with("sh.helm.release.")
}

fn is_telling(write: &AuditWrite) -> bool {
    (200..300).contains(&write.code)
        && !write.name.is_empty()
        && !matches!(write.resource.as_str(), "events" | "leases")
}

fn busy(scene: &Scene) -> Vec<Problem> {
    let mut writes: BTreeMap<[&str; 5], (BTreeSet<&str>, BTreeSet<&str>)> = BTreeMap::new();
    let audit = scene.evidence.history.audit.iter();
    for write in audit.filter(|write| scene.window.contains(write.at) && is_telling(write)) {
        let place = [&write.group, &write.resource, &write.namespace, &write.name, &write.user];
        let (all, corrections) = writes.entry(place.map(String::as_str)).or_default();
        all.insert(&write.id);
        let by_flux = ["helm-controller", "kustomize-controller"].iter().any(|it| write.user.contains(it));
        if by_flux && is_content(write) && !write.group.ends_with(".toolkit.fluxcd.io") {
            corrections.insert(&write.id);
        }
    }
    let problems =
        writes.into_iter().filter_map(|([group, resource, namespace, name, user], (all, corrections))| {
            let kind = scene.objects.kind(group, resource).unwrap_or(resource);
            let [group, kind, namespace, name] = [group, kind, namespace, name].map(str::to_owned);
            let key = Key { group, kind, namespace, name };
            let within = amount(scene.window.seconds(), "s");
            let what = if corrections.len() >= CORRECTIONS {
                format!("was applied again {} by {user} in {within}", plural(corrections.len(), "time"))
            } else if all.len() >= STORM.0 && all.len() as f64 >= STORM.1 * scene.window.seconds() {
                format!("took {} from {user} in {within}", plural(all.len(), "write"))
            } else {
                return None;
            };
            let ours = scene.canaries.iter().any(|canary| canary.key == key);
            (!ours).then(|| Problem::new(Weight::Warning, &key, scene.window.end, what))
        });
    problems.collect()
}
