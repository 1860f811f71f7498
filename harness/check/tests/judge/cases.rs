//! A case's verdict, whether it is as expected, and its exit code.

use upgauge_model::check::HoldMeasure::Total;
use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::recording::{Ending, Event, LogLine};
use upgauge_model::result::Verdict::{self, Fail, Inconclusive, Pass, Skipped};

use crate::hold_checks::hold;
use crate::run::*;

/// Checks whose names start with `good` pass, with `bad` fail, and any other is inconclusive.
fn case(checks: &[&str], fails: &[&str]) -> Run {
    let mut run = Run::new(20.0, &["app"]);
    run.time_out("app", 2.0, 10.0).spec.fails = fails.iter().map(|name| (*name).to_owned()).collect();
    for name in checks {
        let known = name.starts_with("good") || name.starts_with("bad");
        let budget = if name.starts_with("bad") { 5.0 } else { 15.0 };
        run.add_check(name, hold(if known { "app" } else { "typo" }, Total, at_most(budget)));
    }
    run
}

#[track_caller]
fn assert_ends(run: &Run, verdict: Verdict, code: u8, reason: &str) {
    let result = run.judge();
    assert_eq!((result.verdict, result.exit().code(), result.as_expected), (verdict, code, code == 0));
    assert_eq!(result.reason.is_none(), code == 0);
    assert!(result.reason.as_deref().unwrap_or_default().contains(reason), "{:?}", result.reason);
}

#[test]
fn a_failure_outranks_doubt_and_doubt_outranks_a_pass() {
    assert_ends(&case(&["good"], &[]), Pass, 0, "");
    assert_ends(&case(&["good", "unknown"], &[]), Inconclusive, 3, "unknown could not be decided");
    assert_ends(&case(&["good", "unknown", "bad"], &[]), Fail, 1, "bad failed");
    assert_ends(&case(&[], &[]), Inconclusive, 3, "no checks");
}

#[test]
fn a_warning_leaves_the_case_passing() {
    let mut run = case(&["bad"], &[]);
    run.spec.checks[0].warn = true;
    assert_ends(&run, Pass, 0, "");
    assert_eq!(run.judge().checks[0].verdict, Verdict::Warn);
}

#[test]
fn a_control_must_fail_exactly_its_checks() {
    assert_ends(&case(&["good", "bad"], &["bad"]), Fail, 0, "");
    assert_ends(&case(&["good"], &["good"]), Pass, 1, "must fail good, and did not");
    assert_ends(&case(&["good", "unknown"], &["good"]), Inconclusive, 1, "must fail good");
    assert_ends(&case(&["bad"], &["bad", "missing"]), Fail, 1, "must fail missing");
    assert_ends(
        &case(&["bad", "bad-too"], &["bad"]),
        Fail,
        1,
        "bad-too failed, which this control must not fail",
    );
    assert_ends(&case(&["bad", "unknown"], &["bad"]), Fail, 3, "could not be decided");
    assert_ends(&case(&["unknown"], &["unknown"]), Inconclusive, 3, "could not be decided");
}

#[test]
fn a_control_must_fail_for_its_cause() {
    let mut run = case(&["bad"], &["bad"]);
    run.object(12.0, release("app", status("Ready", "False", "UpgradeFailed", "no such Widget")));
    for (because, code, reason) in
        [("Widget", 0, ""), ("held a worker", 0, ""), ("quota", 1, "not because of")]
    {
        run.spec.because = Some(because.to_owned());
        assert_ends(&run, Fail, code, reason);
    }
}

#[test]
fn a_run_that_did_not_complete_is_never_as_expected() {
    let why = || "why".to_owned();
    let endings = [
        (None, 3, 1),
        (Some(Ending::StepFailed(why())), 3, 1),
        (Some(Ending::Broke(why())), 4, 1),
        (Some(Ending::Interrupted), 130, 130),
    ];
    for (ending, code, with_surprise) in endings {
        let ended = |mut run: Run| {
            run.ending = ending.clone();
            run
        };
        assert_ends(&ended(case(&["good"], &[])), Inconclusive, code, "");
        assert_ends(&ended(case(&["bad"], &["bad"])), Fail, code, "");
        assert_ends(&ended(case(&["bad"], &[])), Fail, with_surprise, "");
    }
}

#[test]
fn a_skipped_case_judges_nothing() {
    let mut run = case(&["bad"], &["bad"]);
    run.ending = Some(Ending::Skipped("it needs upstream".to_owned()));
    assert_ends(&run, Skipped, 3, "it needs upstream");
    assert_eq!(run.judge().checks, []);
}

#[test]
fn an_upgrade_that_changed_nothing_is_inconclusive() {
    for mut run in [case(&["good"], &[]), case(&["bad"], &["bad"])] {
        assert!(run.deploy(1.1, false).deploy(1.3, true).judge().as_expected);
        assert_ends(run.deploy(1.5, false), Inconclusive, 3, "the upgrade to 2.0.0 changed nothing");
    }
}

#[test]
fn an_unsupported_field_makes_the_whole_case_inconclusive() {
    let line = LogLine {
        process: "first".to_owned(),
        at: 0.5,
        release: "a/other".to_owned(),
        unsupported_field: Some("spec.postRenderers".to_owned()),
        ..LogLine::default()
    };
    for mut run in [case(&["good"], &[]), case(&["bad"], &[]), case(&["bad"], &["bad"])] {
        assert_ends(run.event(0.5, Event::Log(line.clone())), Inconclusive, 3, "spec.postRenderers");
    }
}

#[test]
fn what_was_assumed_reaches_the_result() {
    let assumption = Assumption { topic: Topic::Disarmed, text: "an alert".to_owned() };
    assert_eq!(
        case(&["good"], &[]).event(1.0, Event::Assumed(assumption.clone())).judge().assumptions,
        [assumption]
    );
}
