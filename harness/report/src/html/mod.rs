//! Reports as single HTML files that need no network. All but the timelines reads without JavaScript.

mod availability;
mod caption;
mod case_page;
mod changes;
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
mod upgrade_page;

use upgauge_model::result::CaseResult;

use crate::gate::Gate;
use crate::wording::findings::is_default;

/// `gate.html`: the decision, its causes, and every case.
pub fn gate(gate: &Gate) -> String {
    document::render(&format!("Gate {}", gate.decision), gate_page::render(gate))
}

/// The page for one case.
pub fn case(result: &CaseResult) -> String {
    let is_upgrade = result.checks.iter().any(is_default) && !result.is_control();
    let body = if is_upgrade { upgrade_page::render(result) } else { case_page::render(result) };
    document::render(&format!("{}: {}", text::name(result), text::outcome(result).1), body)
}
