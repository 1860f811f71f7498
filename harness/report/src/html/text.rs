//! The words, figures and badges that every part of a page shares.

use maud::{Markup, Render, html};
use upgauge_model::result::{CaseResult, CheckResult, Exit, Verdict};

use crate::format::{duration, plain};
use crate::gate::Category;
pub(super) use crate::wording::{count, leading_failure, work};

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

    pub(super) fn of_finding(verdict: Verdict) -> Self {
        if verdict == Verdict::Fail { Self::Bad } else { Self::Unsure }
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

pub(super) fn outcome(result: &CaseResult) -> (Tone, &'static str) {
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
