//! The checks that list findings, the gravest first.

use upgauge_model::result::{CaseResult, CheckResult, Verdict};

use super::checks::{self, INDENT};
use super::page::{Page, Tone};
use crate::wording::findings::{Said, details, doubt, rank};
use crate::wording::remedy;

const MOST: usize = 10;

pub(super) fn list(page: &mut Page, result: &CaseResult) {
    let mut listing = Vec::from_iter(result.checks.iter().filter(|check| !check.findings.is_empty()));
    listing.sort_by_key(|check| rank(check.verdict));
    let mut said = Said::default();
    for check in listing {
        let (tone, note) = checks::standing(result, check);
        let is_decided = check.verdict != Verdict::Inconclusive;
        let why = if is_decided { String::new() } else { format!("  {}", said.once(doubt(check))) };
        page.gap();
        page.line(&[
            (tone, &format!("  {}", check.verdict)),
            (Tone::Strong, &format!("  {}", check.name)),
            (Tone::Plain, &format!("{why}{note}")),
        ]);
        findings(page, check, &mut said);
        if is_decided {
            checks::projection(page, result, check);
        }
    }
}

fn findings(page: &mut Page, check: &CheckResult, said: &mut Said) {
    let shown = &check.findings[..check.findings.len().min(MOST)];
    for (index, finding) in shown.iter().enumerate() {
        let milder =
            if finding.verdict == check.verdict { String::new() } else { format!("({}) ", finding.verdict) };
        page.line(&[
            (Tone::Unsure, &format!("{INDENT}{milder}")),
            (Tone::Strong, &finding.object),
            (Tone::Plain, &format!(" {}", said.once(&finding.message))),
        ]);
        let mut details = details(check, finding, said);
        let own = remedy(check, finding);
        // Findings with one remedy have it after the last of them.
        if !own.is_empty() && shown.get(index + 1).is_some_and(|next| remedy(check, next) == own) {
            details.pop();
        }
        for detail in details {
            page.line(&[(Tone::Faint, &format!("{INDENT}  {} ", detail.label)), (Tone::Plain, &detail.text)]);
        }
    }
    if check.findings.len() > MOST {
        page.line(&[(
            Tone::Faint,
            &format!("{INDENT}result.json has all {} findings", check.findings.len()),
        )]);
    }
}
