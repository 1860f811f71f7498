//! What took part, and how close each part was to the real thing.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::result::CaseResult;

use super::text::{Text, Tone};
use crate::wording::meaning;

const MOST_UNFOLDED: usize = 30;

/// Nothing, unless a stand-in took part.
pub(super) fn stand_ins(results: &[&CaseResult]) -> Markup {
    let components = results.iter().flat_map(|result| &result.components);
    let stand_ins = components.filter(|component| component.fidelity == Fidelity::StandIn);
    let names: BTreeSet<&str> = stand_ins.map(|component| component.name.as_str()).collect();
    html! {
        @for name in names {
            p.notice.unsure {
                b { "Stand-in: " (Text(name)) " was upgauge’s stand-in, not the upstream program." }
                " What was measured on it is no evidence of how the upstream program behaves."
            }
        }
    }
}

/// Nothing, unless the run differed from the user's own cluster.
pub(super) fn assumptions(result: &CaseResult) -> Markup {
    html! {
        @if !result.not_tested.is_empty() {
            details.more open {
                summary { "What was not tested" }
                ul { @for line in &result.not_tested { li { (Text(line)) } } }
            }
        }
        (assumed(result))
    }
}

pub(super) fn assumed(result: &CaseResult) -> Markup {
    html! {
        @if !result.assumptions.is_empty() {
            details.more open[result.assumptions.len() <= MOST_UNFOLDED] {
                summary { "What was assumed, disarmed and scaled" }
                ul { @for it in &result.assumptions { li { b { (it.topic) } ": " (Text(&it.text)) } } }
            }
        }
    }
}

/// A row for each distinct component. With several cases, it says how many of them each took part in.
pub(super) fn table(results: &[&CaseResult]) -> Markup {
    let mut rows: BTreeMap<_, (&Component, BTreeSet<usize>)> = BTreeMap::new();
    for (case, result) in results.iter().enumerate() {
        for part in &result.components {
            let key =
                (part.fidelity != Fidelity::StandIn, part.fidelity, &part.name, &part.version, &part.digest);
            rows.entry(key).or_insert((part, BTreeSet::new())).1.insert(case);
        }
    }
    let kinds: BTreeSet<Fidelity> = rows.values().map(|(part, _)| part.fidelity).collect();
    let several = results.len() > 1;
    html! {
        div.scroll { table.components {
            thead { tr {
                th { "Component" } th { "What ran" } th { "Version" } th { "Source" }
                @if several { th { "Cases" } }
                th { "Digest" }
            } }
            tbody { @for (part, cases) in rows.values() { tr {
                th scope="row" { (Text(&part.name)) }
                td {
                    @if part.fidelity == Fidelity::StandIn { (Tone::Unsure.badge("stand-in")) }
                    @else { (part.fidelity) }
                }
                td { (Text(&part.version)) }
                td { (Text(part.source.as_deref().unwrap_or("–"))) }
                @if several { td.figure { (cases.len()) } }
                td { code.digest { (Text(part.digest.as_deref().unwrap_or("–"))) } }
            } } }
        } }
        p.help { @for kind in kinds { b { (kind) } ": " (meaning(kind)) ". " } }
    }
}
