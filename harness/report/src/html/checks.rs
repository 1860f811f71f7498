//! Each check's measure beside its budget, its baseline and its projection.

use maud::{Markup, html};
use upgauge_model::result::{CaseResult, CheckResult, Verdict};

use super::text::{self, Text, Tone, count, figure};
use crate::format::duration;
use crate::gate::{Case, Comparison};

const GAUGE: f64 = 96.0;

/// `case` is the gate's view of the result, which adds baselines and waivers.
pub(super) fn table(result: &CaseResult, case: Option<&Case>) -> Markup {
    let scaled = result.checks.iter().any(|check| check.projection.is_some());
    let has_figures = case.is_some() || result.checks.iter().any(|check| check.measured.is_some());
    html! {
        div.scroll { table.checks {
            thead { tr {
                th { "Verdict" } th { "Check" }
                @if has_figures { th { "Measured" } th { "Budget" } }
                @if case.is_some() { th { "Baseline" } }
                @if scaled { th { "Projection to production time" } }
            } }
            tbody { @for check in &result.checks { tr {
                td { (badge(result, check)) }
                th scope="row" {
                    (Text(&check.name))
                    @if check.findings.is_empty() || check.verdict == Verdict::Inconclusive {
                        small { (Text(&check.message)) }
                    } @else {
                        small { (count(check.findings.len(), "finding")) ", listed above" }
                    }
                    @if check.already_broken { small { "It was failing in this way before the upgrade began." } }
                    @if let Some(waiver) = case.and_then(|case| case.waivers.get(&check.name)) {
                        small { b { "Waived until " (Text(&waiver.expires)) ": " } (Text(&waiver.reason)) }
                    }
                }
                @if has_figures {
                    td.figure data-label="Measured" { (text::measured(check).unwrap_or_default()) (gauge(result, check)) }
                    td.figure data-label="Budget" { (limits(check)) }
                }
                @if let Some(case) = case {
                    td.figure data-label="Baseline" { (baseline(check, case.baseline.get(&check.name))) }
                }
                @if scaled { td.figure data-label="Projection" { (projection(result, check)) } }
            } } }
        } }
    }
}

pub(super) fn badge(result: &CaseResult, check: &CheckResult) -> Markup {
    let (tone, note) = tone_and_note(result, check);
    tone.badge(&format!("{}{note}", check.verdict))
}

fn tone_and_note(result: &CaseResult, check: &CheckResult) -> (Tone, &'static str) {
    let required = result.must_fail.contains(&check.name);
    match check.verdict {
        Verdict::Fail if required => (Tone::Quiet, ", as it must"),
        Verdict::Pass | Verdict::Warn if required => (Tone::Bad, ", but must fail"),
        Verdict::Fail => (Tone::Bad, ""),
        Verdict::Pass => (Tone::Good, ""),
        Verdict::NotApplicable => (Tone::Quiet, ""),
        Verdict::Inconclusive | Verdict::Warn | Verdict::Skipped => (Tone::Unsure, ""),
    }
}

fn limits(check: &CheckResult) -> String {
    let figure = |value| figure(value, &check.unit);
    match (check.minimum, check.budget) {
        (Some(least), Some(most)) if least == most => format!("exactly {}", figure(most)),
        (Some(least), Some(most)) => format!("{} to {}", figure(least), figure(most)),
        (Some(least), None) => format!("at least {}", figure(least)),
        (None, Some(most)) => figure(most),
        (None, None) => String::new(),
    }
}

/// The measure as a bar, with a tick at the budget.
fn gauge(result: &CaseResult, check: &CheckResult) -> Markup {
    let (Some(measured), Some(budget)) = (check.measured, check.budget.filter(|budget| *budget > 0.0)) else {
        return html! {};
    };
    let x = |value: f64| format!("{:.1}", value.max(0.0) / measured.max(budget) * GAUGE);
    html! {
        svg.gauge.(tone_and_note(result, check).0.class()) width=(GAUGE + 2.0) height="10" aria-hidden="true" {
            rect.track y="2" width=(GAUGE) height="6" {}
            rect.used y="2" width=(x(measured)) height="6" {}
            rect.limit x=(x(budget)) width="2" height="10" {}
        }
    }
}

fn baseline(check: &CheckResult, comparison: Option<&Comparison>) -> Markup {
    let Some(comparison) = comparison else { return html! {} };
    let figure = |value| figure(value, &check.unit);
    let change =
        format!("{}{}", if comparison.change < 0.0 { "−" } else { "+" }, figure(comparison.change.abs()));
    html! {
        (figure(comparison.median)) " ± " (figure(comparison.noise))
        @if comparison.worse { " " (Tone::Unsure.badge("worse")) }
        small { "median of " (count(comparison.runs, "run")) "; now " (change) }
    }
}

fn projection(result: &CaseResult, check: &CheckResult) -> Markup {
    let Some(projected) = text::projected(check) else { return html! {} };
    html! {
        (projected)
        @if let Some(budget) = check.budget { small { "budget " (duration(budget * result.time_scale)) } }
    }
}
