//! A case's timeline: the caption, the frame that the script draws in, and the same facts as tables.

use maud::{Markup, html};
use upgauge_model::result::{CaseResult, Hold};

use super::caption;
use super::focus::Focus;
use super::picture::Picture;
use super::text::{Text, count, work};
use crate::format::duration;

const MOST_HOLDS: usize = 10;
const LEGEND: [(&str, &str); 5] = [
    ("succeeded", "Helm succeeded"),
    ("failed", "✕ failed or timed out"),
    ("unfinished", "→ unfinished"),
    ("idle", "no Helm action"),
    ("queued", "queued for a worker"),
];

pub(super) fn render(result: &CaseResult) -> Markup {
    if result.holds.is_empty() && result.moments.is_empty() && result.transitions.is_empty() {
        return html! { p.faint { "Nothing was recorded that a timeline could show." } };
    }
    let focus = Focus::of(result);
    // In an attribute, the data gets the same escaping as any other text.
    let picture =
        serde_json::to_string(&Picture::of(result, &focus)).expect("a picture has no map to fail on");
    html! {
        figure.timeline data-picture=(picture) {
            (caption::render(result, &focus))
            noscript { p.faint { "The picture needs JavaScript. Its main facts are in the tables below." } }
            div.interactive hidden {
                div.toolbar {
                    button type="button" data-key="+" aria-label="Zoom in" { "+" }
                    button type="button" data-key="-" aria-label="Zoom out" { "−" }
                    button type="button" data-key="0" { "Checks’ window" }
                    button type="button" data-key="a" { "Whole case" }
                    input type="search" placeholder="Find a release" aria-label="Find a release";
                    span.range {}
                }
                svg.plot tabindex="0" role="application" aria-label="Timeline of who held each worker" {}
                ul.legend {
                    @for (style, meaning) in LEGEND { li { span.swatch.(style) {} (meaning) } }
                    @if focus.release().is_some() { li { span.swatch.subject {} "the checked release" } }
                    li { "◆ a named moment" }
                }
                div.selection aria-live="polite" {}
                p.help {
                    "Drag or " kbd { "←" } kbd { "→" } " to move; " kbd { "+" } kbd { "−" }
                    ", or the wheel after a click, to zoom; " kbd { "n" } kbd { "p" }
                    " for the next and previous bar. Lanes show how many workers were taken, not which; "
                    "holds too short to tell apart merge into a solid band."
                }
            }
        }
        (tables(result))
    }
}

fn tables(result: &CaseResult) -> Markup {
    let mut holds: Vec<&Hold> = result.holds.iter().collect();
    holds.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    html! {
        details.more {
            summary { "The longest of " (count(holds.len(), "hold")) ", and the moments" }
            div.scroll { table {
                thead { tr { th { "Release" } th { "Controller" } th { "Start" } th { "Held" } th { "Helm" } } }
                tbody { @for hold in holds.iter().take(MOST_HOLDS) { tr {
                    td { (Text(&hold.release)) }
                    td { (Text(&hold.controller)) }
                    td.figure { (duration(hold.start)) }
                    td.figure { @if !hold.finished { "at least " } (duration(hold.seconds)) }
                    td { (work(hold)) }
                } } }
            } }
            table {
                thead { tr { th { "Moment" } th { "At" } } }
                tbody { @for moment in &result.moments {
                    tr { td { (Text(&moment.name)) } td.figure { (duration(moment.at)) } }
                } }
            }
        }
    }
}
