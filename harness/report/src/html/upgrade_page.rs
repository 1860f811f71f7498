//! The page of an upgrade: the decision, the findings and the limits, then what changed and what followed.

use std::slice::from_ref;

use maud::{Markup, html};
use upgauge_model::component::Fidelity;
use upgauge_model::result::CaseResult;

use super::changes::{self, Anchors};
use super::text::{self, Text, Tone};
use super::{case_page, checks, components, findings, timeline};
use crate::format;
use crate::wording::changes::overview;
use crate::wording::findings::{ranked, tally, undecided};
use crate::wording::{headline, meaning, named, reason};

const PARTS: [(&str, &str); 6] = [
    ("findings", "Findings"),
    ("limits", "Simulated, or not tested"),
    ("changes", "What changed"),
    ("checks", "Checks"),
    ("workers", "Helm’s workers"),
    ("run", "How it was run"),
];

pub(super) fn render(result: &CaseResult) -> Markup {
    let anchors = Anchors::of_case(result);
    let parts = [
        Some(html! { section.card { (found(result, &anchors)) } }),
        Some(html! { section.card { (limits(result)) } }),
        result.changes.as_ref().map(|it| changes::render(result, it, &anchors)),
        Some(html! { section.card { (checks::table(result, None)) (case_page::chains(result)) } }),
        (!result.holds.is_empty()).then(|| html! { section.card { (timeline::render(result)) } }),
        Some(html! { section.card { (run(result)) } }),
    ];
    let parts = Vec::from_iter(PARTS.iter().zip(parts).filter_map(|(name, part)| Some((name, part?))));
    let tone = match text::outcome(result).0 {
        Tone::Good if !ranked(&result.checks).is_empty() => Tone::Unsure,
        tone => tone,
    };
    html! {
        header.decision.(tone.class()) {
            h1 { (headline(result.exit(), from_ref(result))) }
            p { (Text(&result.description)) " " span.faint { (Text(&text::name(result))) } }
            dl.facts {
                @if let Some(reason) = reason(result) { dt { "Reason:" } dd { (Text(reason)) } }
                dt { "Found:" } dd { (tally(&result.checks)) }
                @if let Some(changes) = &result.changes { dt { "Changed:" } dd { (overview(changes)) } }
            }
            nav aria-label="Parts of this page" { @for ((id, title), _) in &parts { a href={ "#" (id) } { (title) } } }
        }
        (components::stand_ins(&[result]))
        @for ((id, title), part) in &parts { h2 id=(id) { (title) } (part) }
    }
}

fn found(result: &CaseResult, anchors: &Anchors) -> Markup {
    let undecided = undecided(result.checks.iter());
    html! {
        @if undecided.is_empty() && ranked(&result.checks).is_empty() { p { "No check failed or warned." } }
        (findings::list(result, anchors, true))
        ul.findings { @for (why, names) in undecided { li {
            (Tone::Unsure.badge("inconclusive")) " " span.faint { (Text(&names.join(", "))) }
            p { (Text(why)) }
        } } }
        (findings::waived(result, anchors))
    }
}

fn limits(result: &CaseResult) -> Markup {
    let kinds =
        [("Stand-in:", Fidelity::StandIn), ("Simulated:", Fidelity::Simulated), ("Fake:", Fidelity::Fake)];
    let unreal = kinds.map(|(label, fidelity)| (label, named(result, fidelity).join(", "), fidelity));
    let unreal = Vec::from_iter(unreal.into_iter().filter(|(_, names, _)| !names.is_empty()));
    html! {
        @if unreal.is_empty() && result.not_tested.is_empty() { p { "Nothing was simulated, and nothing is known to be left out." } }
        dl.facts {
            @for (label, names, fidelity) in unreal {
                dt { (label) } dd { (Text(&names)) " " span.faint { "(" (meaning(fidelity)) ")" } }
            }
            @for line in &result.not_tested { dt { "Not tested:" } dd { (Text(line)) } }
        }
    }
}

fn run(result: &CaseResult) -> Markup {
    html! {
        p { (case_page::terms(&result.cluster, &result.parameters)) }
        (case_page::about(result))
        (components::table(&[result]))
        (components::assumed(result))
        @if !result.command.is_empty() {
            h3 { "Run it again" }
            pre { (format::command(&result.command)) }
        }
    }
}
