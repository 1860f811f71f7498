//! The words, figures and badges that every part of a page shares.

use maud::{Markup, Render, html};
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::result::{CaseResult, CheckResult, Exit, Hold, Verdict};

use crate::format::{duration, plain};
use crate::gate::Category;

/// Text from a cluster or a user. Beyond the escaping that all text gets, control characters are spelt out.
pub(super) struct Text<'a>(pub &'a str);

impl Render for Text<'_> {
    fn render_to(&self, buffer: &mut String) {
        plain(self.0).render_to(buffer);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Good,
    Bad,
    Unsure,
    Quiet,
}

impl Tone {
    pub(super) fn of(category: Category) -> Self {
        match category {
            Category::AsExpected => Self::Good,
            Category::Waived | Category::NotMeasured => Self::Unsure,
            _ => Self::Bad,
        }
    }

    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Unsure => "unsure",
            Self::Quiet => "quiet",
        }
    }

    /// Says the same as the colour, for those who cannot tell colours apart.
    pub(super) fn sign(self) -> &'static str {
        match self {
            Self::Good => "✓",
            Self::Bad => "✕",
            Self::Unsure => "!",
            Self::Quiet => "–",
        }
    }

    pub(super) fn badge(self, word: &str) -> Markup {
        html! { span.badge.(self.class()) { span aria-hidden="true" { (self.sign()) " " } (Text(word)) } }
    }
}

pub(super) fn name(result: &CaseResult) -> String {
    format!("{}/{}", result.scenario, result.case)
}

pub(super) fn standing(result: &CaseResult) -> (Tone, &'static str) {
    match result.exit() {
        Exit::AsExpected if result.is_control() => (Tone::Good, "control, failed as expected"),
        Exit::AsExpected => (Tone::Good, "passed"),
        Exit::Inconclusive if result.verdict == Verdict::Skipped => (Tone::Unsure, "skipped"),
        Exit::Inconclusive => (Tone::Unsure, "inconclusive"),
        Exit::Interrupted => (Tone::Unsure, "interrupted"),
        Exit::Broke => (Tone::Bad, "harness error"),
        Exit::Failed | Exit::InvalidInput => (Tone::Bad, "failed"),
    }
}

/// The failure to explain: one that nobody expected before one that a control must have, and then one
/// with a known cause.
pub(super) fn leading_failure(result: &CaseResult) -> Option<&CheckResult> {
    let failed = result.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    failed.min_by_key(|check| (result.must_fail.contains(&check.name), check.causes.is_empty()))
}

pub(super) fn figure(value: f64, unit: &str) -> String {
    let digits = format!("{value:.2}");
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    match unit {
        "s" => duration(value),
        "%" | "" => format!("{digits}{unit}"),
        _ => format!("{digits} {}", plain(unit)),
    }
}

pub(super) fn measured(check: &CheckResult) -> Option<String> {
    let least = if check.lower_bound { "at least " } else { "" };
    Some(format!("{least}{}", figure(check.measured?, &check.unit)))
}

pub(super) fn projected(check: &CheckResult) -> Option<String> {
    let projection = check.projection?;
    let least = if check.lower_bound { "at least " } else { "" };
    let error =
        if projection.error > 0.0 { format!(" ± {}", duration(projection.error)) } else { String::new() };
    Some(format!("{least}{}{error}", duration(projection.seconds)))
}

/// `1 worker` or `5 workers`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// What Helm did in a hold, such as `upgrade timed out, then rollback succeeded`.
pub(super) fn work(hold: &Hold) -> String {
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
