//! `quiet-afterwards`: once everything has converged, it stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::object::{self, Key};
use upgauge_model::check::defaults::CONVERGED;

use super::definition::{CheckDefinition, DefaultCheck, EVERYTHING};
use super::finding::{Finding, Findings, Severity};
use super::upgrade::{Upgrade, is_content, is_telling};
use crate::history::{Timeline, release};
use crate::wording::{amount, plural};

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "quiet-afterwards",
        description: "Once everything had converged, it stayed as it was.",
        fails_when: Some("Revisions appear after convergence"),
        warns_when: Some("Drift corrections or a write storm go on"),
        advice: "Find the second writer, and leave the field to one of the two.",
        since: CONVERGED,
        not_in_observe: Some("it needs the audit log"),
        ..CheckDefinition::USUAL
    },
    needs: EVERYTHING,
    judge,
};

/// One correction ends a drift. A second shows that something keeps undoing it.
const CORRECTIONS: usize = 2;
/// A storm is at least this many writes to one object by one writer, at no less than this many a second.
const STORM: (usize, f64) = (20, 2.0);

fn judge(upgrade: &Upgrade) -> Findings {
    let subjects = upgrade.releases.len() + upgrade.kustomizations.len();
    if subjects == 0 {
        return Findings::not_applicable("there are no HelmReleases and no Kustomizations");
    }
    let revisions = upgrade.releases.iter().filter_map(|release| climbing(upgrade, release));
    let summary =
        format!("no revision, drift correction or write storm in {}", amount(upgrade.window.seconds(), "s"));
    let unstored = upgrade.releases.iter().find(|release| {
        upgrade.after(release).is_some_and(|state| state["status"]["history"][0].is_object())
            && release::storage(upgrade.objects, release).is_empty()
    });
    let undecided = match unstored {
        Some(release) => Some(format!("the Helm storage of {} is not in the recording", release.key)),
        None if upgrade.window.seconds() < 1.0 => {
            Some("less than a second was watched afterwards".to_owned())
        }
        None if upgrade.evidence.history.audit.is_empty() => {
            Some("the recording has no audit entries".to_owned())
        }
        None => None,
    };
    Findings { undecided, ..Findings::new(subjects, summary, revisions.chain(busy(upgrade)).collect()) }
}

fn climbing(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    // The retries of a release that has not converged are for `converged` to report.
    let mut states = timeline.during(upgrade.window);
    let (since, _) = states.find(|(_, state)| state.is_some_and(|state| object::is_true(state, "Ready")))?;
    let created = release::storage(upgrade.objects, timeline).into_iter().flat_map(Timeline::created);
    let created: Vec<_> = created.filter(|t| since < *t && *t <= upgrade.window.end).collect();
    let last = created.iter().copied().reduce(f64::max)?;
    let what = format!("got {} after it had converged", plural(created.len(), "revision"));
    Some(Finding::new(Severity::Failure, &timeline.key, last, what))
}

fn busy(upgrade: &Upgrade) -> Vec<Finding> {
    let mut writes: BTreeMap<[&str; 5], (BTreeSet<&str>, BTreeSet<&str>)> = BTreeMap::new();
    let audit = upgrade.evidence.history.audit.iter();
    for write in audit.filter(|write| upgrade.window.contains(write.at) && is_telling(write)) {
        let place = [&write.group, &write.resource, &write.namespace, &write.name, &write.user];
        let (all, corrections) = writes.entry(place.map(String::as_str)).or_default();
        all.insert(&write.id);
        let by_flux = ["helm-controller", "kustomize-controller"].iter().any(|it| write.user.contains(it));
        if by_flux && is_content(write) {
            corrections.insert(&write.id);
        }
    }
    let found =
        writes.into_iter().filter_map(|([group, resource, namespace, name, user], (all, corrections))| {
            let kind = upgrade.objects.kind(group, resource).unwrap_or(resource);
            let key = Key::new(group, kind, namespace, name);
            let within = amount(upgrade.window.seconds(), "s");
            let what = if corrections.len() >= CORRECTIONS {
                format!("was applied again {} by {user} in {within}", plural(corrections.len(), "time"))
            } else if all.len() >= STORM.0 && all.len() as f64 >= STORM.1 * upgrade.window.seconds() {
                format!("took {} from {user} in {within}", plural(all.len(), "write"))
            } else {
                return None;
            };
            let ours = upgrade.canaries.iter().any(|canary| canary.key == key);
            (!ours).then(|| Finding::new(Severity::Warning, &key, upgrade.window.end, what))
        });
    found.collect()
}
