//! The cases by the versions that they upgrade from and to.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use semver::Version;

use super::text::{Text, Tone, count};
use crate::gate::{Case, Category};

/// A cell with more cases that are as expected counts them and does not name them.
const MOST_NAMED: usize = 3;

/// Nothing, unless some case has the parameters `from` and `to`.
pub(super) fn render(cases: &[Case]) -> Markup {
    let mut cells: BTreeMap<(&str, &str), Vec<(usize, &Case)>> = BTreeMap::new();
    for (index, case) in cases.iter().enumerate() {
        if let (Some(from), Some(to)) = (case.parameters.get("from"), case.parameters.get("to")) {
            cells.entry((from, to)).or_default().push((index, case));
        }
    }
    if cells.is_empty() {
        return html! {};
    }
    let (froms, tos) = (in_order(cells.keys().map(|key| key.0)), in_order(cells.keys().map(|key| key.1)));
    let others = cases.len() - cells.values().map(Vec::len).sum::<usize>();
    let clusters: BTreeSet<&str> = cases.iter().map(|case| case.cluster.as_str()).collect();
    html! {
        h2 { "Upgrade paths" }
        section.card {
            div.scroll { table.matrix {
                thead { tr { td {} @for to in &tos { th scope="col" { "to " (Text(to)) } } } }
                tbody { @for from in &froms { tr {
                    th.figure scope="row" { "from " (Text(from)) }
                    @for to in &tos { td {
                        @match cells.get(&(*from, *to)) {
                            Some(cases) => (cell(cases, clusters.len() > 1)),
                            None => span.faint.figure { "not planned" },
                        }
                    } }
                } } }
            } }
            @if others > 0 { p.help { "Not shown here: " (count(others, "case")) " without both versions." } }
        }
    }
}

/// Versions in their order, then other references, such as commits, by name.
fn in_order<'a>(references: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut references = Vec::from_iter(references.collect::<BTreeSet<_>>());
    references.sort_by_key(|name| Version::parse(name.trim_start_matches('v')).map_err(drop));
    references
}

fn cell(cases: &[(usize, &Case)], name_cluster: bool) -> Markup {
    let expected = |case: &Case| case.category == Category::AsExpected;
    let sound = cases.iter().filter(|(_, case)| expected(case)).count();
    let controls = cases.iter().filter(|(_, case)| expected(case) && case.control).count();
    html! {
        @for (index, case) in cases.iter().filter(|(_, case)| sound <= MOST_NAMED || !expected(case)) {
            a href={ "#case-" (index) } {
                (badge(case)) " " (Text(&case.scenario)) "/" (Text(&case.case))
                @if name_cluster { " on " (Text(&case.cluster)) }
            }
        }
        @if sound > controls && sound > MOST_NAMED {
            div { (Tone::Good.badge(&format!("{} passed", sound - controls))) }
        }
        @if controls > 0 && sound > MOST_NAMED {
            div { (Tone::Quiet.badge(&format!("{}, failed as expected", count(controls, "control")))) }
        }
    }
}

/// A control that failed as it must says nothing good of its upgrade path, so it is not shown as a pass.
pub(super) fn badge(case: &Case) -> Markup {
    match case.category {
        Category::AsExpected if case.control => Tone::Quiet.badge("control, failed as expected"),
        Category::AsExpected => Tone::Good.badge("passed"),
        category => Tone::of(category).badge(&category.to_string()),
    }
}
