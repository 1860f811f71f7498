//! A check's verdict, figures and causes.

use upgauge_model::result::{CaseResult, Cause, CheckResult, Hold, Verdict};

use super::page::{Page, Tone};
use crate::format::duration;
use crate::wording::findings::{is_default, undecided};
use crate::wording::work;

const MOST_HOLDS: usize = 6;
/// What follows a verdict lines up with the check's name.
pub(super) const INDENT: &str = "        ";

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

/// The checks that have not been shown. Default checks with nothing to say share a line.
pub(super) fn table(page: &mut Page, result: &CaseResult, first: Option<&CheckResult>) {
    let others = result.checks.iter().filter(|check| first.is_none_or(|first| !std::ptr::eq(*check, first)));
    let (quiet, rows): (Vec<_>, Vec<_>) =
        others.filter(|check| check.findings.is_empty()).partition(|check| {
            is_default(check)
                && check.waived.is_empty()
                && !result.must_fail.contains(&check.name)
                && !matches!(check.verdict, Verdict::Fail | Verdict::Warn)
        });
    let widest = |length: fn(&CheckResult) -> usize| rows.iter().map(|it| length(it)).max().unwrap_or(0);
    let widths = (widest(|it| it.verdict.to_string().len()), widest(|it| it.name.chars().count()));
    for check in &rows {
        verdict(page, result, check, widths);
        other_cause(page, check, first);
    }
    page.gap();
    for (why, names) in undecided(quiet.iter().copied()) {
        page.line(&[(Tone::Unsure, "  Inconclusive: "), (Tone::Plain, &names.join(", "))]);
        page.line(&[(Tone::Plain, INDENT), (Tone::Plain, why)]);
    }
    for (verdict, tone, label) in [
        (Verdict::Pass, Tone::Good, "  Passed: "),
        (Verdict::NotApplicable, Tone::Faint, "  Not applicable: "),
    ] {
        let names =
            Vec::from_iter(quiet.iter().filter(|it| it.verdict == verdict).map(|it| it.name.as_str()));
        if !names.is_empty() {
            page.line(&[(tone, label), (Tone::Plain, &names.join(", "))]);
        }
    }
}

/// The deepest cause of a further failure, unless the first one has shown it.
fn other_cause(page: &mut Page, check: &CheckResult, first: Option<&CheckResult>) {
    let is_shown =
        |cause: &&Cause| first.is_some_and(|it| it.causes.iter().any(|it| it.object == cause.object));
    if let Some(cause) = check.causes.last().filter(|cause| !is_shown(cause)) {
        page.line(&[(Tone::Plain, &format!("{INDENT}{}: {}", cause.object, cause.detail))]);
    }
}

/// The colour of its verdict, and what a control makes of that.
pub(super) fn standing(result: &CaseResult, check: &CheckResult) -> (Tone, &'static str) {
    let required = result.must_fail.contains(&check.name);
    match check.verdict {
        Verdict::Fail if required => (Tone::Strong, " (expected)"),
        Verdict::Pass | Verdict::Warn if required => (Tone::Bad, " (this control must fail it)"),
        Verdict::Fail => (Tone::Bad, ""),
        Verdict::Pass => (Tone::Good, ""),
        Verdict::NotApplicable => (Tone::Faint, ""),
        Verdict::Inconclusive | Verdict::Warn | Verdict::Skipped => (Tone::Unsure, ""),
    }
}

/// Of a check that lists no findings. The widths are those of the verdict's column and the name's.
pub(super) fn verdict(
    page: &mut Page,
    result: &CaseResult,
    check: &CheckResult,
    (left, width): (usize, usize),
) {
    let (tone, note) = standing(result, check);
    page.line(&[
        (tone, &format!("  {:left$}", check.verdict)),
        (Tone::Strong, &format!("  {:width$}", check.name)),
        (Tone::Plain, &format!("  {}{note}", check.message)),
    ]);
    if !matches!(check.verdict, Verdict::Fail | Verdict::Warn) {
        return;
    }
    if !check.advice.is_empty() {
        page.line(&[(Tone::Faint, &format!("{INDENT}  Remedy: ")), (Tone::Plain, &check.advice)]);
    }
    projection(page, result, check);
    if check.already_broken {
        page.line(&[(
            Tone::Unsure,
            &format!("{INDENT}It was failing in this way before the upgrade began."),
        )]);
    }
}

pub(super) fn projection(page: &mut Page, result: &CaseResult, check: &CheckResult) {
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
