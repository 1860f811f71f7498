//! Results as text for a terminal. A failure starts with its cause and ends with a command to paste.

mod checks;
mod ending;
mod findings;
mod forecast;
mod page;
mod timeline;
mod waivers;

use upgauge_model::check::Outcome;
use upgauge_model::component::Fidelity;
use upgauge_model::result::{CaseResult, CheckResult, Exit, Verdict};

pub use self::ending::ending;
pub use self::forecast::forecast;
use self::page::{Page, Tone};
use crate::format;
use crate::wording::{leading_failure, named};

/// One case in full. The text ends with a newline.
pub fn case(result: &CaseResult, colour: bool) -> String {
    let mut page = Page::new(colour);
    let (word, tone) = outcome(result);
    page.line(&[(tone, word), (Tone::Strong, &format!(" {}", name(result))), (Tone::Plain, &remark(result))]);

    let lead = leading_failure(result);
    // A check that lists findings has them as its causes.
    let first = lead.filter(|check| check.findings.is_empty());
    if let Some(check) = first {
        checks::causes(&mut page, check);
        page.gap();
        checks::verdict(&mut page, result, check, (0, 0));
        checks::holds(&mut page, result, check);
        timeline::draw(&mut page, result, check);
    }
    findings::list(&mut page, result);
    if let Some(check) = lead.filter(|check| first.is_none() && waited(result, check)) {
        checks::holds(&mut page, result, check);
        timeline::draw(&mut page, result, check);
    }
    page.gap();
    checks::table(&mut page, result, first);

    waivers::to_paste(&mut page, result);

    page.gap();
    for line in &result.not_tested {
        page.line(&[(Tone::Unsure, "  Not tested: "), (Tone::Plain, line)]);
    }
    for assumption in &result.assumptions {
        page.line(&[(Tone::Faint, &format!("  {}: ", assumption.topic)), (Tone::Plain, &assumption.text)]);
    }
    fidelity(&mut page, result);
    if (lead.is_some() || !result.as_expected) && !result.command.is_empty() {
        page.line(&[(Tone::Faint, "  Run it again: "), (Tone::Plain, &format::command(&result.command))]);
    }
    page.finish()
}

/// A line for each case, and the totals. The text ends with a newline.
pub fn summary(results: &[CaseResult], colour: bool) -> String {
    let mut page = Page::new(colour);
    let width = results.iter().map(|result| name(result).chars().count()).max().unwrap_or(0);
    let mut totals: Vec<(&str, usize)> = Vec::new();
    for result in results {
        let (word, tone) = outcome(result);
        let text = format!(" {:width$}  {:>7}", name(result), format::duration(result.took().round()));
        page.line(&[(tone, &format!("{word:12}")), (Tone::Plain, &text), (Tone::Plain, &remark(result))]);
        match totals.iter_mut().find(|(known, _)| *known == word) {
            Some((_, count)) => *count += 1,
            None => totals.push((word, 1)),
        }
    }
    page.gap();
    let totals: Vec<String> =
        totals.iter().map(|(word, count)| format!("{count} {}", word.to_lowercase())).collect();
    let total = match results.len() {
        0 => "No case ran.".to_owned(),
        1 => format!("1 case: {}", totals.join(", ")),
        count => format!("{count} cases: {}", totals.join(", ")),
    };
    let good = !results.is_empty() && results.iter().all(|result| result.as_expected);
    page.line(&[(if good { Tone::Good } else { Tone::Bad }, &total)]);
    let mut stand_ins: Vec<&str> =
        results.iter().flat_map(|result| named(result, Fidelity::StandIn)).collect();
    stand_ins.sort_unstable();
    stand_ins.dedup();
    warn_of_stand_ins(&mut page, "", &stand_ins);
    page.finish()
}

/// Who held a worker when explains a finding only if time is part of it.
fn waited(result: &CaseResult, check: &CheckResult) -> bool {
    let (from, to) = check.window.unwrap_or_default();
    let mut holds = result.holds.iter().filter(|hold| hold.end() > from && hold.start < to);
    check.measured.is_some()
        || holds.any(|it| matches!(it.outcome, Some(Outcome::Timeout | Outcome::Unfinished)))
}

fn name(result: &CaseResult) -> String {
    format!("{}/{}", result.scenario, result.case)
}

fn outcome(result: &CaseResult) -> (&'static str, Tone) {
    match result.exit() {
        Exit::AsExpected if result.is_control() => ("AS EXPECTED", Tone::Good),
        Exit::AsExpected => ("PASSED", Tone::Good),
        Exit::Inconclusive if result.verdict == Verdict::Skipped => ("SKIPPED", Tone::Unsure),
        Exit::Inconclusive => ("INCONCLUSIVE", Tone::Unsure),
        Exit::Interrupted => ("INTERRUPTED", Tone::Unsure),
        Exit::Broke => ("BROKE", Tone::Bad),
        Exit::Failed | Exit::InvalidInput => ("FAILED", Tone::Bad),
    }
}

fn remark(result: &CaseResult) -> String {
    match &result.reason {
        Some(reason) => format!("  {reason}"),
        None if result.is_control() => {
            format!("  a control, which failed as it must: {}", result.must_fail.join(", "))
        }
        None => String::new(),
    }
}

fn fidelity(page: &mut Page, result: &CaseResult) {
    warn_of_stand_ins(page, "  ", &named(result, Fidelity::StandIn));
    for (label, fidelity) in [("Fake", Fidelity::Fake), ("Simulated", Fidelity::Simulated)] {
        let names = named(result, fidelity);
        if !names.is_empty() {
            page.line(&[(Tone::Faint, &format!("  {label}: ")), (Tone::Plain, &names.join(", "))]);
        }
    }
}

fn warn_of_stand_ins(page: &mut Page, indent: &str, names: &[&str]) {
    for name in names {
        let text = format!("{indent}STAND-IN: {name} was upgauge's stand-in, not the upstream program.");
        page.line(&[(Tone::Unsure, &text)]);
    }
}
