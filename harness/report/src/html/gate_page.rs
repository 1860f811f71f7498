//! The gate's page: the decision and its causes, then the evidence, the gravest first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use upgauge_model::result::CaseResult;

use super::text::{Text, Tone, count};
use super::{case_page, components, matrix};
use crate::gate::{Case, Category, Cause, Decision, Gate, Waiver, WaiverState};

const MOST_CAUSES: usize = 8;
const MOST_UNFOLDED: usize = 3;

pub(super) fn render(gate: &Gate) -> Markup {
    let results: Vec<&CaseResult> = gate.cases.iter().filter_map(|case| case.result.as_ref()).collect();
    let mut cases: Vec<(usize, &Case)> = gate.cases.iter().enumerate().collect();
    cases.sort_by_key(|(_, case)| Reverse(case.category));
    let (sound, others): (Vec<_>, Vec<_>) =
        cases.into_iter().partition(|(_, case)| case.category == Category::AsExpected);
    html! {
        (decision(gate))
        (components::stand_ins(&results))
        @for warning in &gate.warnings { p.notice.unsure { b { "Warning: " } (Text(warning)) } }
        (matrix::render(&gate.cases))
        @if !others.is_empty() {
            h2 { "Not as expected" }
            @for (place, (index, case)) in others.iter().enumerate() { (fold(*index, case, place < MOST_UNFOLDED)) }
        }
        @if !sound.is_empty() {
            h2 { "As expected" }
            @for (index, case) in sound { (fold(index, case, false)) }
        }
        @if !gate.waivers.is_empty() {
            h2 { "Waivers" }
            section.card { (waivers(&gate.waivers)) }
        }
        @if !results.is_empty() {
            h2 { "What took part" }
            section.card { (components::table(&results)) }
        }
    }
}

fn decision(gate: &Gate) -> Markup {
    let tone = if gate.decision == Decision::Open { Tone::Good } else { Tone::Bad };
    let mut totals: BTreeMap<Reverse<Category>, usize> = BTreeMap::new();
    for case in &gate.cases {
        *totals.entry(Reverse(case.category)).or_default() += 1;
    }
    let totals: Vec<String> =
        totals.iter().map(|(category, total)| format!("{total} {}", category.0)).collect();
    let (first, rest) = gate.causes.split_at(gate.causes.len().min(MOST_CAUSES));
    html! {
        header.decision.(tone.class()) {
            h1 { span aria-hidden="true" { (tone.sign()) " " } "The gate is " (gate.decision) }
            p.faint {
                (count(gate.cases.len(), "case")) @if !totals.is_empty() { ": " (totals.join(", ")) }
                " · " (Text(&gate.date)) " · exit code " (gate.exit_code)
                @if gate.allow_stand_in { " · " b { "stand-in evidence was allowed" } }
            }
            (causes(first))
            @if !rest.is_empty() {
                details.more { summary { (count(rest.len(), "more cause")) } (causes(rest)) }
            }
        }
    }
}

fn causes(causes: &[Cause]) -> Markup {
    html! {
        ul.findings { @for cause in causes { li {
            (Tone::of(cause.category).badge(&cause.category.to_string())) " "
            @match cause.case {
                Some(index) => a href={ "#case-" (index) } { b { (Text(&cause.subject)) } },
                None => b { (Text(&cause.subject)) },
            }
            @for line in cause.message.lines() { div { (Text(line)) } }
        } } }
    }
}

fn fold(index: usize, case: &Case, open: bool) -> Markup {
    html! {
        details.case id={ "case-" (index) } open[open] {
            summary {
                (matrix::badge(case)) b { (Text(&case.scenario)) "/" (Text(&case.case)) } " "
                (case_page::terms(&case.cluster, &case.parameters))
                @if case.baseline.values().any(|comparison| comparison.worse) {
                    " " (Tone::Unsure.badge("worse than its baseline"))
                }
            }
            @if let Some(result) = &case.result {
                (case_page::about(result))
                (components::stand_ins(&[result]))
                // The checks' table explains a regression better than its one-line reason does.
                @if case.category != Category::Regression { (reason(case)) }
                (case_page::evidence(result, Some(case)))
                (components::assumptions(result))
                details.more { summary { "What took part in this case" } (components::table(&[result])) }
            } @else {
                (reason(case))
            }
            @if let Some(folder) = &case.folder { p.help { "Folder: " code { (Text(folder)) } } }
        }
    }
}

fn reason(case: &Case) -> Markup {
    html! { @for line in case.reason.iter().flat_map(|reason| reason.lines()) { p { b { (Text(line)) } } } }
}

fn waivers(waivers: &[Waiver]) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { th { "State" } th { "Case" } th { "Check" } th { "Reason" } th { "Last day" } } }
            tbody { @for waiver in waivers { tr {
                @let tone = match waiver.state {
                    WaiverState::Applied => Tone::Unsure,
                    WaiverState::Unused => Tone::Quiet,
                    WaiverState::Expired => Tone::Bad,
                };
                td { (tone.badge(&waiver.state.to_string())) }
                td {
                    (Text(&waiver.scenario)) "/" (Text(&waiver.case))
                    small { @for (key, value) in &waiver.only { (Text(key)) "=" (Text(value)) " " } }
                }
                td { (Text(&waiver.check)) }
                td { (Text(&waiver.reason)) }
                td.figure { (Text(&waiver.expires)) }
            } } }
        } }
    }
}
