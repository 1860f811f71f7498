//! The category of one case that has a recording.

use upgauge_model::component::Fidelity;
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, CheckResult, Exit, Verdict};

use super::outcome::{Case, Category, WaiverState};
use super::policy::{Policy, fits, listed};
use crate::wording::changes;

const STAND_IN: &str = "it ran on the stand-in helm-controller, which counts only with --allow-stand-in";

/// A case with no result keeps the category that it has.
pub fn assign(case: &mut Case, policy: &Policy) {
    let Some(result) = &case.result else { return };
    let warnings_count = policy.fail_on_warning && !case.control;
    let unbidden = |check: &&CheckResult| match check.verdict {
        Verdict::Fail => !result.must_fail.contains(&check.name),
        verdict => verdict == Verdict::Warn && warnings_count,
    };
    let mut failures: Vec<&CheckResult> = Vec::new();
    for check in result.checks.iter().filter(unbidden) {
        // A control proves something only by failing exactly as it says, so nothing in it is waived.
        let waiver = policy.waivers.iter().find(|waiver| {
            !case.control
                && waiver.check == check.name
                && fits(&waiver.pattern, case)
                && policy.in_force(waiver)
        });
        match waiver {
            Some(waiver) => _ = case.waivers.insert(check.name.clone(), listed(waiver, WaiverState::Applied)),
            None => failures.push(check),
        }
    }

    let (mut category, mut reason) = match failures[..] {
        [] => without_failures(result, !case.waivers.is_empty()),
        _ => failed(&failures),
    };
    if on_stand_in(result) && !policy.allow_stand_in {
        reason = Some(match reason.filter(|_| category.closes()) {
            Some(reason) => format!("{reason}\n{STAND_IN}"),
            None => STAND_IN.to_owned(),
        });
        category = category.max(Category::NotMeasured);
    }
    (case.category, case.reason) = (category, reason);
}

pub fn on_stand_in(result: &CaseResult) -> bool {
    result.components.iter().any(|component| component.fidelity == Fidelity::StandIn)
}

fn failed(failures: &[&CheckResult]) -> (Category, Option<String>) {
    let old = failures.iter().all(|check| check.already_broken);
    let lines = failures.iter().map(|check| {
        let when = if check.already_broken { ", as it did before the upgrade" } else { "" };
        let did = if check.verdict == Verdict::Warn { "warned" } else { "failed" };
        let refused = check.findings.iter().flat_map(|it| &it.refused).flat_map(changes::refusals);
        let head = format!("{} {did}{when}: {}", check.name, check.message);
        refused.fold(head, |lines, line| format!("{lines}\nrefused: {line}"))
    });
    let category = if old { Category::AlreadyBroken } else { Category::Regression };
    (category, Some(lines.collect::<Vec<_>>().join("\n")))
}

/// For a case in which every failure is either a control's own or waived.
fn without_failures(result: &CaseResult, waived: bool) -> (Category, Option<String>) {
    let completed = result.ending == Some(Ending::Completed);
    let undecided: Vec<String> = (result.checks.iter())
        .filter(|check| check.verdict == Verdict::Inconclusive)
        .map(|check| format!("{} could not be decided: {}", check.name, check.message))
        .collect();
    let category = match &result.ending {
        _ if result.is_control() && result.exit() == Exit::Failed => Category::ControlPassed,
        Some(Ending::Broke(_)) => Category::HarnessError,
        _ if !completed => Category::NotMeasured,
        _ if !undecided.is_empty() => return (Category::NotMeasured, Some(undecided.join("\n"))),
        _ if waived => Category::Waived,
        _ if result.as_expected => Category::AsExpected,
        _ => Category::NotMeasured,
    };
    (category, result.reason.clone())
}
