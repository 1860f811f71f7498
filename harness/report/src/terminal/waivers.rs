//! The lines that would waive what stops a case from passing.

use serde_json::json;
use upgauge_model::result::{CaseResult, Verdict};

use super::page::{Page, Tone};

const MOST: usize = 10;

/// The reason is left empty, so the lines are refused until someone has given one.
pub(super) fn to_paste(page: &mut Page, result: &CaseResult) {
    let with = |verdict| {
        let findings =
            result.checks.iter().flat_map(|check| check.findings.iter().map(move |it| (check, it)));
        let lines = findings.filter(|(_, it)| it.verdict == verdict).map(|(check, it)| {
            let field =
                it.field.as_ref().map(|field| format!(", field: {}", json!(field))).unwrap_or_default();
            format!("  - {{check: {}, object: {}{field}, reason: \"\"}}", check.name, json!(it.object))
        });
        let mut lines = Vec::from_iter(lines);
        lines.dedup();
        lines
    };
    let lines = [Verdict::Fail, Verdict::Warn].into_iter().map(with).find(|lines| !lines.is_empty());
    let Some(lines) = lines.filter(|_| result.verdict == Verdict::Fail && !result.is_control()) else {
        return;
    };
    page.gap();
    page.line(&[(
        Tone::Faint,
        "  To accept a finding, put its line with a reason into the file of --waivers, or under `waivers:`",
    )]);
    lines.iter().take(MOST).for_each(|line| page.line(&[(Tone::Plain, line)]));
    if lines.len() > MOST {
        page.line(&[(Tone::Faint, &format!("  # and {} more, which result.json lists", lines.len() - MOST))]);
    }
}
