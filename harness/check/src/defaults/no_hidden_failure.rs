//! `no-hidden-failure`: what went wrong on the way, which a Ready condition at the end no longer shows.

use upgauge_kube::object::{self, text};
use upgauge_model::check::{HelmAction, Outcome};

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS_AND_ACTIONS};
use super::finding::{Finding, Findings, Severity};
use super::readiness::is_old_trouble;
use super::upgrade::{Upgrade, went_badly};
use crate::history::Timeline;
use crate::holds::LAG;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "no-hidden-failure",
        description: "Nothing failed on the way that Ready no longer shows.",
        fails_when: Some("A rollback or an uninstall happened"),
        warns_when: Some("A failed attempt recovered"),
        advice: "Mend what made the first attempt fail. Waive an uninstall that you intend.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS_AND_ACTIONS,
    judge,
};

/// The reasons for which a Kustomization has tried and failed, and is not merely waiting.
const FAILURES: [&str; 4] = ["BuildFailed", "ReconciliationFailed", "HealthCheckFailed", "PruneFailed"];

/// helm-controller uninstalls a release of which any of these changes, and installs it anew.
const IDENTITY: [(&str, &str); 4] = [
    ("chart", "/status/history/0/chartName"),
    ("release name", "/status/history/0/name"),
    ("target namespace", "/status/history/0/namespace"),
    ("storage namespace", "/status/storageNamespace"),
];

fn judge(upgrade: &Upgrade) -> Findings {
    let subjects = upgrade.releases.len() + upgrade.kustomizations.len();
    if subjects == 0 {
        return Findings::not_applicable("there are no HelmReleases and no Kustomizations");
    }
    let of_releases =
        upgrade.releases.iter().map(|it| (it, remedy(upgrade, it).or_else(|| recovery(upgrade, it))));
    let of_kustomizations = upgrade.kustomizations.iter().map(|it| (it, reapplied(upgrade, it)));
    let found = of_releases.chain(of_kustomizations).filter_map(|(timeline, finding)| {
        let is_old = is_old_trouble(upgrade, timeline, finding.as_ref()?.blamed.1 + LAG);
        Some(finding?.unless_old(is_old))
    });
    let actions = plural(upgrade.releases.iter().map(|it| upgrade.attempts(it).len()).sum(), "Helm action");
    let summary = format!("no rollback, no uninstall and no recovery from a failure in {actions}");
    Findings { undecided: upgrade.unobserved(), ..Findings::new(subjects, summary, found.collect()) }
}

fn remedy(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    let (attempt, done) =
        upgrade.attempts(timeline).into_iter().find_map(|attempt| match attempt.action {
            HelmAction::Rollback => Some((attempt, "rolled back")),
            HelmAction::Uninstall => Some((attempt, "uninstalled")),
            _ => None,
        })?;
    let removed = timeline.at(attempt.start).is_none_or(object::is_deleting);
    let why = match attempt.action {
        _ if removed => Some("the HelmRelease was deleted".to_owned()),
        HelmAction::Uninstall => new_identity(upgrade, timeline),
        _ => None,
    };
    let what = format!("was {done} at {:.2} s", attempt.start);
    let finding = |what| Finding::new(Severity::Failure, &timeline.key, attempt.start, what);
    Some(match why {
        Some(why) => finding(format!("{what}, because {why}")).explained(),
        None => finding(what),
    })
}

fn new_identity(upgrade: &Upgrade, timeline: &Timeline) -> Option<String> {
    let states = [upgrade.before(timeline)?, upgrade.after(timeline)?];
    IDENTITY.into_iter().find_map(|(what, pointer)| {
        let [old, new] = states.map(|state| text(state, pointer));
        (old != new && !old.is_empty() && !new.is_empty())
            .then(|| format!("its {what} changed from {old} to {new}"))
    })
}

fn recovery(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    let attempts = upgrade.attempts(timeline);
    let success = attempts
        .iter()
        .rposition(|attempt| attempt.outcome == Outcome::Succeeded && attempt.action != HelmAction::Unlock)?;
    let failed: Vec<_> = attempts[..success].iter().filter(|attempt| went_badly(attempt)).collect();
    let at = failed.first()?.end();
    let what =
        format!("succeeded only after {}, the first at {at:.2} s", plural(failed.len(), "failed attempt"));
    Some(Finding::new(Severity::Warning, &timeline.key, at + LAG, what))
}

fn reapplied(upgrade: &Upgrade, timeline: &Timeline) -> Option<Finding> {
    let mut states = timeline.during(upgrade.window).filter_map(|(t, state)| Some((t, state?)));
    let (at, failure) = states.find_map(|(t, state)| {
        object::condition(state, "Ready")
            .filter(|it| FAILURES.contains(&text(it, "/reason")))
            .map(|it| (t, it))
    })?;
    let what = format!("succeeded only after it had {}", object::describe(failure));
    let recovered = states.any(|(_, state)| object::is_true(state, "Ready"));
    recovered.then(|| Finding::new(Severity::Warning, &timeline.key, at, what))
}
