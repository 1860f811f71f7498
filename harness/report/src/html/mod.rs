//! Reports as single HTML files that need no network. All but the timelines reads without JavaScript.

mod caption;
mod case_page;
mod checks;
mod components;
mod document;
mod findings;
mod focus;
mod gate_page;
mod matrix;
mod picture;
mod text;
mod timeline;

use upgauge_model::result::CaseResult;

use crate::gate::Gate;

/// `gate.html`: the decision, its causes, and every case.
pub fn gate(gate: &Gate) -> String {
    document::render(&format!("Gate {}", gate.decision), gate_page::render(gate))
}

/// The page for one case.
pub fn case(result: &CaseResult) -> String {
    document::render(
        &format!("{}: {}", text::name(result), text::outcome(result).1),
        case_page::render(result),
    )
}
