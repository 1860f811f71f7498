//! `gate.md`, for a pull request or a job summary.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use upgauge_model::result::{CaseResult, CheckResult, Finding, Verdict};

use super::text::text;
use crate::format::measure;
use crate::gate::{Case, Gate, Waiver};
use crate::wording::findings::{Said, details};

/// Of each list. A comment or a summary has a size limit, and gate.html has everything.
const MOST_LINES: usize = 100;

pub fn gate(gate: &Gate) -> String {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for case in &gate.cases {
        *counts.entry(Reverse(case.category)).or_default() += 1;
    }
    let counts: Vec<String> =
        counts.iter().map(|(category, count)| format!("{count} {}", category.0)).collect();
    let counts = if counts.is_empty() { "none".to_owned() } else { counts.join(", ") };
    let mut page = format!(
        "## The release gate is {}\n\nCases: {counts}. Exit code {}, on {}.\n",
        gate.decision,
        gate.exit_code,
        text(&gate.date)
    );

    let mut said = Said::default();
    let causes = gate.causes.iter().map(|cause| {
        let message: Vec<String> = cause.message.lines().map(|line| text(&said.once(line))).collect();
        format!("- **{}**: {}: {}", cause.category, text(&cause.subject), message.join("<br>"))
    });
    page += &section("Causes", "", causes);
    page += &section("Warnings", "", gate.warnings.iter().map(|it| format!("- **warning**: {}", text(it))));
    let mut cases: Vec<&Case> = gate.cases.iter().collect();
    cases.sort_by_key(|case| Reverse(case.category));
    page += &section("Findings", "", findings(&cases, &mut said).into_iter());
    page += &section("Cases", "| Case | Outcome | Measures |\n|---|---|---|\n", cases.into_iter().map(case));
    let head = "| Case | Check | State | Expires | Reason |\n|---|---|---|---|---|\n";
    page += &section("Waivers", head, gate.waivers.iter().map(waiver));
    page += &section("Not tested", "", by_run(gate, not_tested).into_iter());
    page += &section("Assumptions", "", by_run(gate, assumptions).into_iter());
    page + &section("What ran", "", components(gate).into_iter())
}

fn section(title: &str, head: &str, lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = match lines.len() {
        0 => return String::new(),
        1..=MOST_LINES => String::new(),
        count => format!("\ngate.html has {} more.\n", count - MOST_LINES),
    };
    let lines: String = lines.take(MOST_LINES).map(|line| line + "\n").collect();
    format!("\n### {title}\n\n{head}{lines}{more}")
}

/// A control is meant to have findings.
fn findings(cases: &[&Case], said: &mut Said) -> Vec<String> {
    let mut all: Vec<(&Case, &CheckResult, &Finding)> = Vec::new();
    for case in cases.iter().filter(|case| !case.control) {
        let checks = case.result.iter().flat_map(|result| &result.checks);
        all.extend(
            checks.flat_map(|check| check.findings.iter().map(move |finding| (*case, check, finding))),
        );
    }
    all.sort_by_key(|(.., finding)| finding.verdict != Verdict::Fail);
    let item = |(case, check, finding): (&Case, &CheckResult, &Finding)| {
        let head = text(&format!(
            "{} in {}: {} {}",
            check.name,
            case.label(),
            finding.object,
            said.once(&finding.message)
        ));
        let details = details(check, finding, said).into_iter();
        let details: String = details.map(|it| format!("\n  - {} {}", it.label, text(&it.text))).collect();
        format!("- **{}** {head}{details}", finding.verdict)
    };
    all.into_iter().map(item).collect()
}

fn case(case: &Case) -> String {
    let checks = case.result.iter().flat_map(|result| &result.checks);
    let measures: Vec<String> = checks.filter_map(|it| check(case, it)).collect();
    let control = if case.control { " (control)" } else { "" };
    format!("| {} | {}{control} | {} |", text(&case.label()), case.category, measures.join("<br>"))
}

/// Nothing for a check that passed and measures nothing.
fn check(case: &Case, check: &CheckResult) -> Option<String> {
    let shown = |value| text(&measure(value, &check.unit));
    let comparison = case.baseline.get(&check.name);
    let notable = !matches!(check.verdict, Verdict::Pass | Verdict::NotApplicable);
    let bound = if check.lower_bound { "at least " } else { "" };
    let parts = [
        notable.then(|| format!("**{}**", check.verdict)),
        case.waivers.contains_key(&check.name).then(|| "waived".to_owned()),
        check.measured.map(|value| format!("{bound}{}", shown(value))),
        check.measured.and(check.minimum).map(|value| format!("minimum {}", shown(value))),
        check.measured.and(check.budget).map(|value| format!("budget {}", shown(value))),
        comparison.map(|it| format!("baseline {}", shown(it.median))),
        comparison.filter(|it| it.worse).map(|_| "**worse**".to_owned()),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("{}: {}", text(&check.name), parts.join(", ")))
}

fn waiver(waiver: &Waiver) -> String {
    let terms: String = waiver.only.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    let case = format!("{}/{}{terms}", waiver.scenario, waiver.case);
    let cells = [&case, &waiver.check, &waiver.state.to_string(), &waiver.expires, &waiver.reason];
    format!("| {} |", cells.map(|cell| text(cell)).join(" | "))
}

/// Each case's lines under its label. Cases of which the same is said share theirs.
fn by_run(gate: &Gate, lines: fn(&CaseResult) -> Vec<String>) -> Vec<String> {
    let mut groups: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    for case in &gate.cases {
        let Some(lines) = case.result.as_ref().map(lines).filter(|it| !it.is_empty()) else { continue };
        match groups.iter_mut().find(|(_, known)| *known == lines) {
            Some((labels, _)) => labels.push(text(&case.label())),
            None => groups.push((vec![text(&case.label())], lines)),
        }
    }
    let group = |(labels, lines): (Vec<String>, Vec<String>)| {
        let lines = lines.into_iter().map(|line| format!("  - {line}"));
        std::iter::once(format!("- In {}", labels.join("; "))).chain(lines)
    };
    groups.into_iter().flat_map(group).collect()
}

fn not_tested(result: &CaseResult) -> Vec<String> {
    result.not_tested.iter().map(|line| text(line)).collect()
}

fn assumptions(result: &CaseResult) -> Vec<String> {
    result.assumptions.iter().map(|it| format!("**{}**: {}", it.topic, text(&it.text))).collect()
}

fn components(gate: &Gate) -> Vec<String> {
    let mut names: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for component in gate.cases.iter().flat_map(|case| &case.result).flat_map(|result| &result.components) {
        let name = text(&format!("{} {}", component.name, component.version));
        names.entry(component.fidelity).or_default().insert(name);
    }
    let line = |(fidelity, names)| format!("- **{fidelity}**: {}", Vec::from_iter(names).join(", "));
    names.into_iter().map(line).collect()
}
