//! What every report says in the same words.

use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::result::{CaseResult, CheckResult, Finding, Hold, Verdict};

/// In characters. `result.json` has the rest.
const LONGEST_VALUE: usize = 200;

/// The failure to start with: an unexpected one before an expected one, and one with causes before one without.
pub fn leading_failure(result: &CaseResult) -> Option<&CheckResult> {
    let failed = result.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    failed.min_by_key(|check| (result.must_fail.contains(&check.name), check.causes.is_empty()))
}

/// `/spec/port: 80 → 8080`, or as much of that as the finding has.
pub fn change(finding: &Finding) -> Option<String> {
    let shown = |value: &Option<String>| match value.as_deref().unwrap_or_default() {
        "" => "(none)".to_owned(),
        value => match value.char_indices().nth(LONGEST_VALUE) {
            Some((end, _)) => format!("{}…", &value[..end]),
            None => value.to_owned(),
        },
    };
    let has_values = finding.old.is_some() || finding.new.is_some();
    let values = has_values.then(|| format!("{} → {}", shown(&finding.old), shown(&finding.new)));
    [finding.field.clone(), values].into_iter().flatten().reduce(|field, values| format!("{field}: {values}"))
}

pub fn remedy<'a>(check: &'a CheckResult, finding: &'a Finding) -> &'a str {
    if finding.remedy.is_empty() { &check.advice } else { &finding.remedy }
}

/// What Helm did in a hold, such as `upgrade timed out, then rollback succeeded`.
pub fn work(hold: &Hold) -> String {
    let phrase = |what, ending| format!("{} {}", action(what), outcome(ending));
    let attempts: Vec<String> =
        hold.attempts.iter().map(|attempt| phrase(attempt.action, attempt.outcome)).collect();
    match (hold.action, hold.outcome) {
        _ if !attempts.is_empty() => attempts.join(", then "),
        (Some(what), Some(ending)) => phrase(what, ending),
        (Some(what), None) => action(what).to_owned(),
        (None, Some(ending)) => format!("no Helm action, {}", outcome(ending)),
        (None, None) => "no Helm action".to_owned(),
    }
}

fn action(action: HelmAction) -> &'static str {
    match action {
        HelmAction::Install => "install",
        HelmAction::Upgrade => "upgrade",
        HelmAction::Rollback => "rollback",
        HelmAction::Uninstall => "uninstall",
        HelmAction::Test => "test",
        HelmAction::Unlock => "unlock",
    }
}

fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Succeeded => "succeeded",
        Outcome::Failed => "failed",
        Outcome::Timeout => "timed out",
        Outcome::Interrupted => "interrupted",
        Outcome::Unfinished => "unfinished",
    }
}
