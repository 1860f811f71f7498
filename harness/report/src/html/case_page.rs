//! One case: as a page of its own, and as the evidence that the gate's page shows for it.

use std::collections::BTreeMap;

use maud::{Markup, html};
use upgauge_model::result::{CaseResult, CheckResult, Verdict};

use super::changes::Anchors;
use super::text::{self, Text};
use super::{checks, components, findings, timeline};
use crate::format;
use crate::gate::Case;
use crate::wording::changes::overview;

pub(super) fn render(result: &CaseResult) -> Markup {
    let (tone, word) = text::outcome(result);
    html! {
        header.decision.(tone.class()) {
            h1 { span aria-hidden="true" { (tone.sign()) " " } (Text(&text::name(result))) ": " (word) }
            @if let Some(reason) = &result.reason { p { (Text(reason)) } }
            p { (terms(&result.cluster, &result.parameters)) }
            (about(result))
            ul.findings {
                @for check in result.checks.iter().filter(|check| check.verdict == Verdict::Fail) {
                    li { (checks::badge(result, check)) " " b { (Text(&check.name)) } " " (Text(&check.message)) }
                }
            }
        }
        (components::stand_ins(&[result]))
        h2 { "What happened" }
        section.card { (evidence(result, None)) }
        h2 { "What took part" }
        section.card { (components::table(&[result])) (components::assumptions(result)) }
    }
}

pub(super) fn terms(cluster: &str, parameters: &BTreeMap<String, String>) -> Markup {
    html! {
        span.faint {
            "cluster=" (Text(cluster))
            @for (key, value) in parameters { " " (Text(key)) "=" (Text(value)) }
        }
    }
}

/// What the case is for, and how it was run.
pub(super) fn about(result: &CaseResult) -> Markup {
    html! {
        p.faint {
            (Text(&result.description))
            @if result.is_control() { " It is a control, which must fail " (Text(&result.must_fail.join(", "))) "." }
            small {
                "Started " (Text(&result.started_at)) " · took "
                (format::duration(result.took().round()))
                @if result.time_scale != 1.0 {
                    " · time scale " (result.time_scale) ": timeouts and budgets are production’s divided by "
                    (result.time_scale)
                }
            }
        }
    }
}

pub(super) fn evidence(result: &CaseResult, case: Option<&Case>) -> Markup {
    html! {
        @if let Some(changes) = &result.changes { p { b { "Changed: " } (overview(changes)) } }
        @if result.checks.iter().any(|check| !check.findings.is_empty()) {
            h3 { "Findings" }
            (findings::list(result, &Anchors::default(), false))
        }
        (timeline::render(result))
        @if !result.checks.is_empty() {
            h3 { "Checks" }
            (checks::table(result, case))
        }
        (chains(result))
        @if !result.command.is_empty() {
            h3 { "Run it again" }
            pre { (format::command(&result.command)) }
        }
    }
}

/// The cause chain of each failure that lists no findings. One that runs through the same objects as an earlier one is folded.
pub(super) fn chains(result: &CaseResult) -> Markup {
    let explained: Vec<&CheckResult> =
        result.checks.iter().filter(|check| !check.causes.is_empty() && check.findings.is_empty()).collect();
    let same = |a: &CheckResult, b: &CheckResult| {
        a.causes.iter().map(|cause| &cause.object).eq(b.causes.iter().map(|cause| &cause.object))
    };
    html! {
        @for (index, check) in explained.iter().enumerate() {
            @let chain = html! {
                ol.chain { @for cause in &check.causes {
                    li { b { (Text(&cause.object)) } span { (Text(&cause.detail)) } }
                } }
            };
            @if explained[..index].iter().any(|earlier| same(earlier, check)) {
                details.more { summary { "The causes behind " (Text(&check.name)) } (chain) }
            } @else {
                h3 { "The causes behind " (Text(&check.name)) }
                (chain)
            }
        }
    }
}
