//! The terminal report, on built results and on recordings made with upstream helm-controller.

use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::{Ending, Recording};
use upgauge_model::result::{CaseResult, Cause, CheckResult, Hold, NamedMoment, Verdict};
use upgauge_report::terminal;

fn judged(case: &str) -> CaseResult {
    let path = format!(
        "{}/../../fixtures/recordings/worker-hold/{case}/recording.jsonl",
        env!("CARGO_MANIFEST_DIR")
    );
    upgauge_check::judge(&Recording::read(&std::fs::read(path).unwrap()[..]).unwrap())
}

/// A failed case in which every text is this one.
fn failure(text: &str) -> CaseResult {
    let text = || text.to_owned();
    let check = CheckResult {
        name: text(),
        verdict: Verdict::Fail,
        message: text(),
        window: Some((1.0, 11.0)),
        release: Some(text()),
        causes: vec![Cause { object: text(), detail: text() }; 2],
        ..CheckResult::default()
    };
    CaseResult {
        scenario: text(),
        case: text(),
        verdict: Verdict::Fail,
        reason: Some(text()),
        ending: Some(Ending::Completed),
        time_scale: 1.0,
        command: vec!["upgauge".to_owned(), text()],
        components: [Fidelity::StandIn, Fidelity::Fake].map(|kind| Component::built_in(&text(), kind)).into(),
        checks: vec![check.clone(), check],
        holds: vec![Hold { release: text(), start: 0.0, seconds: 30.0, finished: true, ..Hold::default() }],
        moments: vec![NamedMoment { name: text(), at: 11.0 }],
        ..CaseResult::default()
    }
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("{part:?} is missing or out of order in:\n{text}"),
    });
}

#[test]
fn a_failure_starts_with_its_cause_and_ends_with_a_command() {
    let text = terminal::case(&judged("sync-late"), false);
    let parts = [
        "AS EXPECTED worker-hold/sync-late",
        "failed as it must",
        "HelmRelease/tenant-a/vm-disk-broken",
        "DataVolume/tenant-a/vm-disk-broken",
        "404",
        "fail  worker-hold",
        "the budget is 5 s",
        "projection to production time (scale 60)",
        "against a budget of 5m",
        "projection 20m",
        "upgrade timed out",
        "upgrade timed out",
        "=x",
        "artifact-changed",
        "fail  sync-latency",
        "pass  workloads-ready",
        "Fake:",
        "Run it again: upgauge run worker-hold --case sync-late",
    ];
    assert_in_order(&text, &parts);
    assert!(!text.contains("STAND-IN") && !text.contains('\x1b'), "{text}");
}

#[test]
fn a_case_that_passed_lists_its_checks_and_no_more() {
    let text = terminal::case(&judged("sync-first"), false);
    assert_in_order(&text, &["PASSED worker-hold/sync-first", "pass  worker-hold", "pass  forced-upgrade"]);
    assert!(!text.contains("Run it again") && !text.contains("  |"), "{text}");
}

#[test]
fn the_summary_counts_each_standing() {
    let cut = CaseResult { ending: None, checks: Vec::new(), ..failure("cut") };
    let skipped =
        CaseResult { verdict: Verdict::Skipped, ending: Some(Ending::Skipped(String::new())), ..cut.clone() };
    let results =
        [judged("sync-late"), judged("sync-never"), judged("sync-first"), failure("bad"), cut, skipped];
    let text = terminal::summary(&results, false);
    assert_in_order(
        &text,
        &["6 cases: 2 as expected, 1 passed, 1 failed, 1 inconclusive, 1 skipped", "STAND-IN"],
    );
    assert_eq!(terminal::summary(&[], false), "No case ran.\n");
}

#[test]
fn the_stand_in_is_named_even_when_all_is_well() {
    let mut result = judged("sync-first");
    result.components.push(Component::built_in("helm-controller", Fidelity::StandIn));
    for text in [terminal::case(&result, false), terminal::summary(&[result], false)] {
        assert!(
            text.contains("STAND-IN: helm-controller was upgauge's stand-in, not the upstream program."),
            "{text}"
        );
    }
}

#[test]
fn no_text_can_steer_the_terminal_or_start_a_line() {
    let result = failure("\x1b]0;title\x07\r\nPASSED\u{9b}2J\u{202e}");
    for colour in [false, true] {
        let text =
            terminal::case(&result, colour) + &terminal::summary(std::slice::from_ref(&result), colour);
        assert_eq!(text.contains("\x1b[1;31mFAILED"), colour);
        let own = ["0", "1", "2", "1;31", "1;32", "1;33"].map(|code| format!("\x1b[{code}m"));
        let text = own.iter().fold(text, |text, code| text.replace(code, ""));
        assert!(
            text.chars().all(|found| found == '\n' || !found.is_control() && found != '\u{202e}'),
            "{text:?}"
        );
        assert!(!text.contains("\nPASSED"), "{text}");
    }
}

#[test]
fn the_timeline_fits_in_100_columns() {
    for name in ["n".repeat(200), "名".repeat(200)] {
        let text = terminal::case(&failure(&name), false);
        let rows: Vec<&str> = text.lines().filter(|line| line.starts_with("  |")).collect();
        assert_eq!(rows.len(), 2, "{text}");
        for row in rows {
            assert!(row.chars().count() + row.matches('名').count() <= 100, "{row}");
        }
    }
}

#[test]
fn the_line_to_paste_waives_its_finding_once_it_has_a_reason() {
    use upgauge_model::result::{CheckResult, Finding, Verdict};

    let (object, field) = ("Role/a/system:\"x\"", Some("hosts[0].name"));
    let finding = Finding {
        object: object.into(),
        field: field.map(Into::into),
        verdict: Verdict::Fail,
        ..Finding::default()
    };
    let check = CheckResult {
        name: "c".into(),
        verdict: Verdict::Fail,
        findings: vec![finding],
        ..CheckResult::default()
    };
    let text = terminal::case(
        &CaseResult { verdict: Verdict::Fail, checks: vec![check], ..CaseResult::default() },
        false,
    );
    let line = text.lines().find(|line| line.contains("- {check")).unwrap();
    let read = |line: &str| upgauge_model::policy::finding_waivers("w".as_ref(), line.as_bytes(), &["c"]);
    assert!(read(line).is_err());
    assert!(read(&line.replace("reason: \"\"", "reason: known")).unwrap()[0].covers("c", object, field));
}
