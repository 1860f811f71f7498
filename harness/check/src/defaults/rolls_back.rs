//! `rolls-back`: the old ref can be restored, with the state that it had.

use upgauge_model::check::defaults::{ROLLBACK, UPGRADE};

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS_AND_ACTIONS};
use super::finding::{Findings, Severity};
use super::readiness::was_broken;
use super::upgrade::Upgrade;
use super::{converged, state_survives};
use crate::interval::Interval;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "rolls-back",
        description: "Moving back to the old ref converges, and loses no state that the old ref had.",
        fails_when: Some("The old ref cannot be restored, or restoring it loses state"),
        advice: "The upgrade is one-way. Say so in its notes, or split it into steps that can each be undone.",
        since: ROLLBACK,
        not_in_observe: Some("it moves the cluster back"),
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS_AND_ACTIONS,
    judge,
};

fn judge(back: &Upgrade) -> Findings {
    let history = back.evidence.history;
    let named = history.moments.iter().find(|(name, _)| *name == UPGRADE).map(|(_, at)| *at);
    let deployed = history.deploys.iter().skip(1).map(|it| it.began).find(|at| *at < back.window.start);
    let Some(start) = named.or(deployed) else {
        return Findings { undecided: Some("no upgrade came before it".to_owned()), ..Findings::default() };
    };
    let round_trip = Upgrade::new(back.evidence, Interval::new(start, back.window.end), false);

    // What the upgrade broke is no excuse for the way back. Only what the old ref never had working is.
    let mut findings = (converged::CHECK.judge)(back);
    findings.found.retain(|it| !back.objects.get(&it.object).is_some_and(|it| was_broken(&round_trip, it)));
    for finding in &mut findings.found {
        (finding.severity, finding.already_broken) = (Severity::InferredFailure, false);
    }
    // What only the new ref had goes with it, and what stands as it did at first has lost nothing.
    let lost_overall = (state_survives::CHECK.judge)(&round_trip).found;
    let mut lost = (state_survives::CHECK.judge)(back).found;
    lost.retain(|it| {
        it.severity != Severity::Warning && lost_overall.iter().any(|other| other.object == it.object)
    });
    findings.found.extend(lost);
    findings.found.iter_mut().for_each(|finding| finding.what += ", on the way back");
    Findings { summary: "the old ref came back, with all its state".to_owned(), ..findings }
}
