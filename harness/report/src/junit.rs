//! `junit.xml`, by the Jenkins schema. Whatever closes the gate is a failure or an error, never a skip, since
//! CI servers show a skip as green.

use std::collections::BTreeMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use upgauge_model::result::Exit;

use crate::format::plain;
use crate::gate::{Case, Category, Gate};

const OWN_SUITE: &str = "upgauge gate";

pub fn gate(gate: &Gate) -> String {
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for it in &gate.cases {
        suites.entry(&it.scenario).or_default().push(case(it));
    }
    let decision = format!("the gate is {}", gate.decision);
    let gravest = gate.causes.iter().map(|cause| cause.category).max().unwrap_or(Category::AsExpected);
    let mut own = test("decision", gravest, &decision);
    let warnings = gate.warnings.iter().map(|warning| format!("warning: {warning}"));
    own.set_system_out(lines(std::iter::once(decision).chain(warnings)));
    let general = gate.causes.iter().filter(|cause| cause.case.is_none());
    let general = general.map(|cause| test(&cause.subject, cause.category, &cause.message));
    suites.entry(OWN_SUITE).or_default().extend(std::iter::once(own).chain(general));

    let mut report = Report::new("upgauge");
    for (name, mut tests) in suites {
        tests.iter_mut().for_each(|test| _ = test.set_classname(text(name)));
        let mut suite = TestSuite::new(text(name));
        suite.set_time(tests.iter().filter_map(|test| test.time).sum()).add_test_cases(tests);
        report.add_test_suite(suite);
    }
    report.set_time(report.test_suites.iter().filter_map(|suite| suite.time).sum());
    // Jenkins's schema does not allow this attribute on the root.
    report.to_string().expect("writing to memory cannot fail").replacen(" skipped=\"0\"", "", 1)
}

fn case(case: &Case) -> TestCase {
    let mut test = test(&case.label(), case.category, case.reason.as_deref().unwrap_or_default());
    let Some(result) = &case.result else { return test };
    let checks = result.checks.iter().map(|it| format!("{} {}: {}", it.verdict, it.name, it.message));
    let waivers =
        case.waivers.values().map(|it| format!("waived {} until {}: {}", it.check, it.expires, it.reason));
    // A damaged recording can claim any length, and the lengths are summed.
    let time = Duration::try_from_secs_f64(result.took().min(u32::MAX.into())).unwrap_or_default();
    test.set_time(time).set_system_out(lines(checks.chain(waivers)));
    test
}

fn test(name: &str, category: Category, message: &str) -> TestCase {
    let mut status = match category.exit() {
        Exit::AsExpected => TestCaseStatus::success(),
        Exit::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_type(category.to_string()).set_description(lines(message.lines()));
    status.set_message(text(message.lines().next().unwrap_or_default()));
    let mut test = TestCase::new(text(name), status);
    test.set_time(Duration::ZERO);
    test
}

fn lines(lines: impl Iterator<Item = impl AsRef<str>>) -> String {
    lines.map(|line| text(line.as_ref())).collect::<Vec<_>>().join("\n")
}

/// XML has no way to hold these two characters.
fn text(foreign: &str) -> String {
    plain(foreign).replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}
