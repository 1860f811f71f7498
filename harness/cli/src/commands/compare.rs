//! `upgauge compare`: whether two runs of the same cases agree. It is how the stand-in is held to upstream,
//! and kind to `local`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::plan::RunPlan;
use upgauge_model::result::{CaseResult, Exit, Hold, Verdict};
use upgauge_report::format::plain;

use super::check::judge;
use crate::console;
use crate::failure::Failure;
use crate::files::read_json;

/// A reconcile ends with a check of its cache that takes either no time or a second.
const TOLERANCE: Seconds = 1.5;

pub fn run(reference: &Path, other: &Path) -> Result<Exit, Failure> {
    let plan: RunPlan = read_json(&reference.join(RunPlan::FILE))?;
    let (mut agreed, mut differed) = (0, 0);
    for case in plan.cases.iter().filter(|case| case.shard == plan.shard) {
        let [expected, found] =
            [reference, other].map(|out| judge(&out.join(&case.scenario).join(&case.case)));
        let (expected, found) = (expected?, found?);
        let name = plain(&format!("{}/{}", case.scenario, case.case));
        let differences = differences(&expected, &found);
        if found.verdict == Verdict::Skipped {
            console::print(&format!(
                "skipped  {name}: {}",
                plain(found.reason.as_deref().unwrap_or_default())
            ));
        } else if differences.is_empty() {
            agreed += 1;
            console::print(&format!(
                "agrees   {name}: {}, {} attempts",
                found.verdict,
                attempts(&found).values().map(Vec::len).sum::<usize>()
            ));
        } else {
            differed += 1;
            console::print(&format!("DIFFERS  {name}"));
            differences
                .iter()
                .for_each(|difference| console::print(&format!("         {}", plain(difference))));
        }
    }
    console::print(&format!("{agreed} cases agree, {differed} differ"));
    Ok(match (agreed, differed) {
        (0, 0) => Exit::Inconclusive,
        (_, 0) => Exit::AsExpected,
        _ => Exit::Failed,
    })
}

fn differences(expected: &CaseResult, found: &CaseResult) -> Vec<String> {
    let verdicts = |result: &CaseResult| -> Vec<String> {
        let checks = result.checks.iter().map(|check| format!("{} {}", check.name, check.verdict));
        checks.chain([format!("the case {}", result.verdict)]).collect()
    };
    let pairs = verdicts(expected).into_iter().zip(verdicts(found));
    let mut differences: Vec<String> =
        pairs.filter(|(a, b)| a != b).map(|(a, b)| format!("{a}, against {b}")).collect();
    let (expected, found) = (attempts(expected), attempts(found));
    for release in expected.keys().chain(found.keys()).collect::<BTreeSet<_>>() {
        let [ours, theirs] = [&expected, &found].map(|all| all.get(release).map_or(&[][..], Vec::as_slice));
        if !agree(ours, theirs) {
            differences.push(format!("{release}: {}, against {}", describe(ours), describe(theirs)));
        }
    }
    differences
}

/// The holds that ran a Helm action to its end, by release.
fn attempts(result: &CaseResult) -> BTreeMap<&str, Vec<&Hold>> {
    let mut attempts: BTreeMap<&str, Vec<&Hold>> = BTreeMap::new();
    for hold in result.holds.iter().filter(|hold| hold.action.is_some() && hold.finished) {
        attempts.entry(&hold.release).or_default().push(hold);
    }
    attempts
}

/// A release that fails for ever has as many attempts as fitted in before its case ended, so one run may have
/// more failures at the end than the other.
fn agree(ours: &[&Hold], theirs: &[&Hold]) -> bool {
    let same = |(a, b): (&&Hold, &&Hold)| {
        (a.action, a.outcome) == (b.action, b.outcome) && (a.seconds - b.seconds).abs() <= TOLERANCE
    };
    let common = ours.len().min(theirs.len());
    let longer = if ours.len() > common { ours } else { theirs };
    let failed = |hold: &&Hold| matches!(hold.outcome, Some(Outcome::Failed | Outcome::Timeout));
    let still_failing = common > 0 && longer[common - 1..].iter().all(failed);
    ours.iter().zip(theirs).all(same) && (longer.len() == common || still_failing)
}

fn describe(holds: &[&Hold]) -> String {
    let one = |hold: &&Hold| {
        let words = serde_json::json!([hold.action, hold.outcome]);
        format!(
            "{} {} {:.1} s",
            words[0].as_str().unwrap_or("?"),
            words[1].as_str().unwrap_or("?"),
            hold.seconds
        )
    };
    format!("[{}]", holds.iter().map(one).collect::<Vec<_>>().join("; "))
}

#[cfg(test)]
mod tests {
    use upgauge_model::check::HelmAction;

    use super::*;

    fn run(attempts: &[(Outcome, Seconds)]) -> CaseResult {
        let hold = |&(outcome, seconds)| Hold {
            action: Some(HelmAction::Upgrade),
            outcome: Some(outcome),
            seconds,
            finished: true,
            ..Hold::default()
        };
        CaseResult { holds: attempts.iter().map(hold).collect(), ..CaseResult::default() }
    }

    #[test]
    fn another_verdict_attempt_outcome_or_length_is_a_difference() {
        let (stuck, fine) = ((Outcome::Timeout, 10.1), (Outcome::Succeeded, 0.2));
        let reference = run(&[stuck, stuck, fine]);
        assert!(differences(&reference, &run(&[stuck, (Outcome::Timeout, 11.1), fine])).is_empty());
        for other in [
            run(&[stuck, fine]),
            run(&[stuck, stuck]),
            run(&[stuck, (Outcome::Failed, 10.1), fine]),
            run(&[stuck, (Outcome::Timeout, 12.0), fine]),
            CaseResult { verdict: Verdict::Pass, ..reference.clone() },
        ] {
            assert_eq!(differences(&reference, &other).len(), 1);
        }
    }

    #[test]
    fn a_release_that_fails_for_ever_may_have_fitted_in_more_attempts() {
        let stuck = (Outcome::Timeout, 10.1);
        assert!(differences(&run(&[stuck]), &run(&[stuck, stuck])).is_empty());
        assert!(!differences(&run(&[]), &run(&[stuck])).is_empty());
    }
}
