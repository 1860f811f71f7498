//! What every report says in the same words.

pub mod changes;
pub mod findings;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::component::Fidelity;
use upgauge_model::result::{CaseResult, CheckResult, Exit, Finding, Hold, Verdict};

/// In characters. `result.json` has the rest.
const LONGEST_VALUE: usize = 200;

/// The decision on an upgrade.
pub fn headline(exit: Exit, results: &[CaseResult]) -> &'static str {
    let warned = results.iter().flat_map(|it| &it.checks).any(|check| check.verdict == Verdict::Warn);
    match exit {
        Exit::AsExpected if warned => "✓ The upgrade passed, with warnings",
        Exit::AsExpected => "✓ The upgrade passed",
        Exit::Failed => "✕ The upgrade failed",
        Exit::Inconclusive if results.is_empty() => "No verdict: nothing ran",
        Exit::Inconclusive => "No verdict: the run was inconclusive",
        Exit::InvalidInput => "No verdict: the input was refused",
        Exit::Broke => "No verdict: upgauge or its environment broke",
        Exit::Interrupted => "No verdict: the run was interrupted",
    }
}

/// Why a case did not pass, unless that is only that checks failed, which its findings say better.
pub fn reason(result: &CaseResult) -> Option<&str> {
    let is_plain = |reason: &&str| {
        let is_check = |name: &str| result.checks.iter().any(|check| check.name == name);
        reason.strip_suffix(" failed").is_some_and(|names| names.split(", ").all(is_check))
    };
    result.reason.as_deref().filter(|reason| !is_plain(reason))
}

/// The failure to start with: an unexpected one before an expected one, and one with causes before one without.
pub fn leading_failure(result: &CaseResult) -> Option<&CheckResult> {
    let failed = result.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    failed.min_by_key(|check| (result.must_fail.contains(&check.name), check.causes.is_empty()))
}

/// `/spec/port: 80 → 8080`, or as much of that as the finding has.
pub fn change(finding: &Finding) -> Option<String> {
    let shown = |value: &Option<String>| match value.as_deref().unwrap_or_default() {
        "" => "(none)".to_owned(),
        value => clip(value, LONGEST_VALUE),
    };
    let has_values = finding.old.is_some() || finding.new.is_some();
    let values = has_values.then(|| format!("{} → {}", shown(&finding.old), shown(&finding.new)));
    [finding.field.clone(), values].into_iter().flatten().reduce(|field, values| format!("{field}: {values}"))
}

/// At most so many characters, and a sign if there were more.
pub fn clip(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// `1 worker` or `5 workers`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `chart/templates/db.yaml:12`.
pub fn place(file: Option<&str>, line: Option<usize>) -> Option<String> {
    Some(format!("{}{}", file?, line.map(|line| format!(":{line}")).unwrap_or_default()))
}

/// Where a browser shows the file. A recording may come from anyone, so only a plain https address counts.
pub fn file_url(result: &CaseResult, file: Option<&str>, line: Option<usize>) -> Option<String> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let rest = result.files_url.as_ref()?.strip_prefix("https://")?;
    let line = line.map(|line| format!("#L{line}")).unwrap_or_default();
    Some(format!(
        "https://{}{}{line}",
        utf8_percent_encode(rest, ESCAPED),
        utf8_percent_encode(file?, ESCAPED)
    ))
}

/// The names of the components that were this close to the real thing.
pub fn named(result: &CaseResult, fidelity: Fidelity) -> Vec<&str> {
    let components = result.components.iter().filter(|component| component.fidelity == fidelity);
    let mut names: Vec<&str> = components.map(|component| component.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

pub fn meaning(fidelity: Fidelity) -> &'static str {
    match fidelity {
        Fidelity::Upstream => "the upstream project’s own program",
        Fidelity::User => "a program that you supplied",
        Fidelity::StandIn => "upgauge’s program in place of an upstream one",
        Fidelity::Fake => "upgauge’s program, which imitates what another writes to the API server",
        Fidelity::Simulated => "no program ran, and upgauge wrote the status that one would have",
    }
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
