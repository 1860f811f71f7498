//! A check's verdict, figures and causes.

use upgauge_model::result::{CaseResult, Cause, CheckResult, Hold, Verdict};

use super::page::{Page, Tone};
use crate::format::duration;
use crate::wording::{change, remedy, work};

const MOST_HOLDS: usize = 6;
const MOST_FINDINGS: usize = 10;
const MOST_CONSEQUENCES: usize = 5;
/// What follows a verdict lines up with the check's name.
const INDENT: &str = "        ";

pub(super) fn causes(page: &mut Page, check: &CheckResult) {
    page.gap();
    for (depth, cause) in check.causes.iter().enumerate() {
        let (branch, indent) = match depth {
            0 => ("  ".to_owned(), "  ".to_owned()),
            _ => (format!("{}└ ", "  ".repeat(depth)), "  ".repeat(depth + 1)),
        };
        page.line(&[(Tone::Faint, &branch), (Tone::Strong, &cause.object)]);
        if !cause.detail.is_empty() {
            page.line(&[(Tone::Plain, &indent), (Tone::Plain, &cause.detail)]);
        }
    }
}

/// The deepest cause of a further failure, unless the leading one or a finding has shown it.
pub(super) fn other_cause(page: &mut Page, check: &CheckResult, lead: Option<&CheckResult>) {
    let shown =
        |object: &str| lead.is_some_and(|lead| lead.causes.iter().any(|cause| cause.object == object));
    let is_finding = |cause: &Cause| {
        check.findings.iter().any(|it| it.object == cause.object && it.message == cause.detail)
    };
    if let Some(cause) = check.causes.last().filter(|cause| !shown(&cause.object) && !is_finding(cause)) {
        page.line(&[(Tone::Plain, &format!("{INDENT}{}: {}", cause.object, cause.detail))]);
    }
}

pub(super) fn verdict(page: &mut Page, result: &CaseResult, check: &CheckResult, width: usize) {
    let required = result.must_fail.contains(&check.name);
    let (tone, note) = match check.verdict {
        Verdict::Fail if required => (Tone::Strong, " (expected)"),
        Verdict::Pass | Verdict::Warn if required => (Tone::Bad, " (this control must fail it)"),
        Verdict::Fail => (Tone::Bad, ""),
        Verdict::Pass => (Tone::Good, ""),
        Verdict::NotApplicable => (Tone::Faint, ""),
        Verdict::Inconclusive | Verdict::Warn | Verdict::Skipped => (Tone::Unsure, ""),
    };
    page.line(&[
        (tone, &format!("  {}", check.verdict)),
        (Tone::Strong, &format!("  {:width$}", check.name)),
        (Tone::Plain, &format!("  {}{note}", check.message)),
    ]);
    if !matches!(check.verdict, Verdict::Fail | Verdict::Warn) {
        return;
    }
    findings(page, check);
    if let Some(projection) = check.projection {
        let least = if check.lower_bound { "at least " } else { "" };
        let mut text = format!("{least}{}", duration(projection.seconds));
        if projection.error > 0.0 {
            text += &format!(" ± {}", duration(projection.error));
        }
        if let Some(budget) = check.budget {
            text += &format!(", against a budget of {}", duration(budget * result.time_scale));
        }
        let label = format!("{INDENT}projection to production time (scale {}): ", result.time_scale);
        page.line(&[(Tone::Faint, &label), (Tone::Plain, &text)]);
    }
    if check.already_broken {
        page.line(&[(
            Tone::Unsure,
            &format!("{INDENT}It was failing in this way before the upgrade began."),
        )]);
    }
}

/// What the check's message leaves out.
fn findings(page: &mut Page, check: &CheckResult) {
    let detail = |page: &mut Page, label: &str, text: &str| {
        if !text.is_empty() {
            page.line(&[(Tone::Faint, &format!("{INDENT}  {label}")), (Tone::Plain, text)]);
        }
    };
    let unsaid = |text: &&str| !check.message.contains(text);
    let shown = &check.findings[..check.findings.len().min(MOST_FINDINGS)];
    for alike in shown.chunk_by(|a, b| remedy(check, a) == remedy(check, b)) {
        for finding in alike {
            let sentence = format!("{} {}", finding.object, finding.message);
            let rest = Some(sentence.as_str()).filter(unsaid).map_or("", |it| &it[finding.object.len()..]);
            page.line(&[(Tone::Plain, INDENT), (Tone::Strong, &finding.object), (Tone::Plain, rest)]);
            detail(page, "", &change(finding).unwrap_or_default());
            for cause in finding.consequences.iter().take(MOST_CONSEQUENCES) {
                let sentence = format!("{} {}", cause.object, cause.detail);
                detail(page, "so ", Some(sentence.as_str()).filter(unsaid).unwrap_or_default());
            }
            more(page, "consequences", finding.consequences.len(), MOST_CONSEQUENCES);
        }
        detail(page, "Remedy: ", remedy(check, &alike[0]));
    }
    more(page, "findings", check.findings.len(), MOST_FINDINGS);
    if shown.is_empty() {
        detail(page, "Remedy: ", &check.advice);
    }
}

fn more(page: &mut Page, things: &str, all: usize, shown: usize) {
    if all > shown {
        page.line(&[(Tone::Faint, &format!("{INDENT}  result.json has all {all} {things}"))]);
    }
}

/// The longest holds of the check's release, in the order of their start.
pub(super) fn holds(page: &mut Page, result: &CaseResult, check: &CheckResult) {
    let (Some(release), Some((from, to))) = (&check.release, check.window) else { return };
    if let Some(span) = check.span {
        let mut text = format!("{} measured", duration(span.seconds));
        if result.time_scale != 1.0 {
            text += &format!(", projection {}", duration(span.projected));
        }
        page.line(&[(Tone::Faint, &format!("{INDENT}first long hold to last: ")), (Tone::Plain, &text)]);
    }
    let inside = |hold: &&Hold| hold.release == *release && hold.end() > from && hold.start < to;
    let mut holds: Vec<&Hold> = result.holds.iter().filter(inside).collect();
    holds.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let shorter = holds.split_off(holds.len().min(MOST_HOLDS));
    holds.sort_by(|a, b| a.start.total_cmp(&b.start));
    for hold in holds {
        let text = format!("{:>8}  {}", duration(hold.seconds), work(hold));
        let at = format!("{INDENT}hold at {:>8}: ", duration(hold.start));
        page.line(&[(Tone::Faint, &at), (Tone::Plain, &text)]);
    }
    if let Some(next) = shorter.first() {
        let text = format!("{INDENT}and {} more of at most {}", shorter.len(), duration(next.seconds));
        page.line(&[(Tone::Faint, &text)]);
    }
}
