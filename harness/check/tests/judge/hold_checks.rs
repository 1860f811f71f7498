//! Each measure of the `hold` check passes, fails and is inconclusive.

use serde_json::json;
use upgauge_model::check::HoldMeasure::{self, DutyCycle, Longest, Occupancy, Span, Total};
use upgauge_model::check::{Bounds, CountRule, Counted, HoldRule, Rule, Window};
use upgauge_model::recording::{Event, Source};
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::run::*;

pub fn hold(name: &str, measure: HoldMeasure, bounds: Bounds) -> Rule {
    Rule::Hold(HoldRule { releases: select("HelmRelease", name), controller: None, measure, bounds })
}

pub fn on(controller: &str, rule: Rule) -> Rule {
    let Rule::Hold(rule) = rule else { unreachable!() };
    Rule::Hold(HoldRule { controller: Some(controller.to_owned()), ..rule })
}

fn two_timeouts() -> Run {
    let mut run = Run::new(41.0, &["app", "idle"]);
    run.time_out("app", 2.0, 10.0).time_out("app", 12.65, 10.0);
    run
}

pub fn metrics() -> Source {
    Source::Metrics { process: "first".to_owned() }
}

#[test]
fn each_measure_passes_fails_and_is_inconclusive() {
    let run = two_timeouts();
    for (measure, value) in
        [(Longest, 10.15), (Total, 20.3), (Span, 20.8), (DutyCycle, 95.3), (Occupancy, 10.15)]
    {
        let (loose, tight) = (at_most(value + 0.3), at_most(value - 0.3));
        let passed = run.check(hold("app", measure, loose));
        assert_says(&passed, Pass, "the budget is");
        assert_near(passed.measured.unwrap(), value, 0.2);
        assert_says(&run.check(hold("app", measure, tight)), Fail, "the budget is");
        assert_says(&run.check(hold("app", measure, at_least(value - 0.3))), Pass, "the minimum is");
        assert_says(&run.check(hold("app", measure, at_least(value + 0.3))), Fail, "the minimum is");

        assert_says(&run.check(hold("typo", measure, loose)), Inconclusive, "selects nothing");
        assert_says(&run.check(hold("idle", measure, loose)), Inconclusive, "a/idle had no reconcile");
        for source in [metrics(), Source::Logs { process: "first".to_owned() }, Source::Recorder] {
            assert_says(
                &run.with_gap(source, 30.0, 31.0).check(hold("app", measure, loose)),
                Inconclusive,
                "gap",
            );
        }
        assert_says(
            &run.with_gap(Source::Recorder, 5.0, 6.0).check(hold("app", measure, tight)),
            Inconclusive,
            "gap",
        );
        assert_says(&run.cut_short().check(hold("app", measure, loose)), Inconclusive, "cut short");
        assert_says(&run.cut_short().check(hold("app", measure, at_least(99.0))), Inconclusive, "cut short");
    }
}

#[test]
fn a_hold_that_was_seen_fails_despite_a_gap_or_a_cut() {
    let (run, rule) = (two_timeouts(), || hold("app", Total, at_most(5.0)));
    assert_says(&run.with_gap(metrics(), 30.0, 31.0).check(rule()), Fail, "20.3 s in 2 holds");
    assert_says(&run.cut_short().check(rule()), Fail, "20.3 s in 2 holds");
}

#[test]
fn a_gap_elsewhere_does_not_matter() {
    let run = two_timeouts().with_gap(Source::Audit, 5.0, 6.0).with_gap(metrics(), 0.2, 0.6);
    assert_says(&run.check(hold("app", Total, at_most(30.0))), Pass, "20.3 s");
}

#[test]
fn a_worker_that_no_hold_explains_makes_the_check_inconclusive() {
    let mut run = two_timeouts();
    run.reconcile("idle", 25.0, 0.5, &[]).uncounted();
    for budget in [5.0, 30.0] {
        let result = run.check(hold("app", Total, at_most(budget)));
        assert_says(&result, Inconclusive, "it read 1, and the holds account for 0");
    }
    run.moment(24.0, "early").window.until = Some("early".to_owned());
    assert_says(&run.check(hold("app", Total, at_most(30.0))), Pass, "20.3 s");
}

#[test]
fn a_hold_that_the_gauge_does_not_show_makes_the_check_inconclusive() {
    let mut run = two_timeouts();
    run.reconcile("app", 25.0, 0.2, &[(0.03, &running("upgrade", 10.0))]).uncounted();
    assert_says(
        &run.check(hold("app", Total, at_most(5.0))),
        Inconclusive,
        "it read 0, and the holds account for 1",
    );
}

#[test]
fn a_hold_counts_for_its_part_inside_the_window() {
    let mut run = two_timeouts();
    run.moment(10.0, "from").moment(15.0, "to");
    run.window = Window { since: Some("from".to_owned()), until: Some("to".to_owned()) };
    assert_near(run.check(hold("app", Total, at_most(5.0))).measured.unwrap(), 4.5, 0.03);
    assert_says(&run.check(hold("app", DutyCycle, at_most(99.0))), Inconclusive, "takes two attempts");
    run.window.until = Some("never".to_owned());
    let unmeasured = run.check(hold("app", Total, at_most(5.0)));
    assert_says(&unmeasured, Inconclusive, "the moment never never came");
    assert_eq!(unmeasured.name, "it");
}

#[test]
fn a_result_has_its_limits_and_its_unit() {
    let result = two_timeouts().check(hold("app", DutyCycle, Bounds { min: Some(1.0), max: Some(2.0) }));
    assert_eq!((result.minimum, result.budget, &*result.unit), (Some(1.0), Some(2.0), "%"));
}

#[test]
fn an_unfinished_hold_is_a_lower_bound() {
    let mut run = Run::new(8.0, &["app"]);
    let result = run.time_out("app", 2.0, 10.0).check(hold("app", Longest, at_most(5.0)));
    assert_says(&result, Fail, "at least 5.97 s");
    assert!(result.lower_bound);
    assert_says(&run.check(hold("app", Longest, at_least(9.0))), Inconclusive, "had not ended");
}

#[test]
fn among_many_releases_an_idle_one_matters_only_if_it_was_due() {
    let mut run = two_timeouts();
    assert_says(&run.check(hold("*", Longest, at_most(11.0))), Pass, "a/app");
    run.object(30.0, release("idle", json!({"metadata": {"generation": 2}})));
    assert_says(&run.check(hold("*", Longest, at_most(11.0))), Inconclusive, "a/idle had no reconcile");
}

#[test]
fn only_holds_on_the_named_controller_count() {
    let mut run = two_timeouts();
    assert_says(&run.check(on(CONTROLLER, hold("app", Total, at_most(5.0)))), Fail, "20.3 s");
    assert_says(&run.check(on("another", hold("app", Total, at_most(5.0)))), Inconclusive, "no reconcile");
    let loose = || on(CONTROLLER, hold("*", Total, at_most(30.0)));
    assert_says(&run.with_gap(metrics(), 30.0, 31.0).check(loose()), Inconclusive, "gap");
    run.object(30.0, release("idle", json!({"metadata": {"generation": 2}})));
    assert_says(&run.check(loose()), Inconclusive, "a/idle had no reconcile");
}

#[test]
fn the_span_projects_to_the_same_production_time_at_every_scale() {
    for scale in [60.0, 40.0, 20.0] {
        let (timeout, retry) = (600.0 / scale, 30.0 / scale);
        let mut run = Run::new(80.0, &["app"]);
        run.spec.time_scale = scale;
        let second = 2.0 + timeout + 0.15 + retry;
        run.time_out("app", 2.0, timeout).time_out("app", second, timeout).upgrade(
            "app",
            second + timeout + 0.2,
            0.2,
        );
        let result = run.check(hold("app", Total, at_most(300.0 / scale)));
        assert_near(result.span.unwrap().projected, 1230.3, 2.0);
        assert_near(result.projection.unwrap().seconds, 1200.5, 0.01);
    }
    assert_eq!(two_timeouts().check(hold("app", Total, at_most(5.0))).projection, None);
}

#[test]
fn a_wait_that_a_poll_ends_projects_with_that_poll_s_error() {
    let mut run = Run::new(20.0, &["app"]);
    run.spec.time_scale = 60.0;
    let projection =
        run.upgrade("app", 2.0, 15.2).check(hold("app", Longest, at_most(5.0))).projection.unwrap();
    assert_near(projection.seconds, 900.2, 0.01);
    assert_eq!(projection.error, 300.0);
}

#[test]
fn among_many_releases_the_one_furthest_out_decides() {
    for order in [[1.0, 3.0, 5.0], [5.0, 3.0, 1.0], [3.0, 1.0, 5.0]] {
        let mut run = Run::new(20.0, &["a", "b", "c"]);
        ["a", "b", "c"]
            .into_iter()
            .zip(order)
            .for_each(|(name, seconds)| _ = run.upgrade(name, 2.0, seconds));
        assert_says(&run.check(hold("*", Longest, at_least(2.0))), Fail, "took 1 s");
        assert_says(&run.check(hold("*", Longest, at_most(4.0))), Fail, "took 5 s");
        let between = |min, max| run.check(hold("*", Longest, Bounds { min: Some(min), max: Some(max) }));
        assert_says(&between(1.1, 5.0), Fail, "took 1 s; it must be from 1.1 s to 5 s");
        assert_says(&between(1.1, 5.5), Fail, "took 1 s");
        assert_says(&between(0.5, 5.2), Pass, "took 5 s");
    }
}

#[test]
fn a_minimum_and_a_duty_cycle_ask_something_of_every_release() {
    for rule in [hold("*", Longest, at_least(1.0)), hold("*", DutyCycle, at_most(99.0))] {
        assert_says(&two_timeouts().check(rule), Inconclusive, "a/idle had no reconcile");
    }
}

#[test]
fn a_release_that_was_only_listed_or_was_served_before_the_window_is_not_due() {
    let mut run = two_timeouts();
    run.object(0.05, release("listed", json!({})));
    run.object(0.3, release("idle", json!({"metadata": {"generation": 2}}))).upgrade("idle", 0.5, 0.2);
    assert_says(&run.check(hold("*", Longest, at_most(11.0))), Pass, "a/app");
}

#[test]
fn the_rest_after_a_success_does_not_lower_a_duty_cycle() {
    let mut run = Run::new(60.0, &["app"]);
    run.upgrade("app", 2.0, 0.3).time_out("app", 30.0, 10.0).time_out("app", 40.65, 10.0);
    assert_says(&run.check(hold("app", DutyCycle, at_most(90.0))), Fail, "of 1 cycle");
}

#[test]
fn a_share_or_an_open_hold_does_not_fail_on_part_of_the_evidence() {
    for measure in [DutyCycle, Occupancy] {
        assert_says(
            &two_timeouts().cut_short().check(hold("app", measure, at_most(1.0))),
            Inconclusive,
            "cut short",
        );
    }
    let mut run = Run::new(8.0, &["app"]);
    let unseen = run.time_out("app", 2.0, 10.0).with_gap(metrics(), 3.0, 8.0);
    assert_says(&unseen.check(hold("app", Longest, at_most(5.0))), Inconclusive, "gap");
}

#[test]
fn nothing_passes_with_no_gauge_no_limit_or_no_window() {
    let mut run = two_timeouts();
    assert_says(&run.check(hold("app", Total, Bounds::default())), Inconclusive, "no limit");
    run.moment(5.0, "early").moment(6.0, "late");
    let window =
        |since: &str, until: &str| Window { since: Some(since.to_owned()), until: Some(until.to_owned()) };
    run.window = window("late", "early");
    assert_says(&run.check(hold("app", Total, at_most(30.0))), Inconclusive, "before it starts");
    run.window = window("late", "late");
    assert_says(&run.check(hold("app", Occupancy, at_most(99.0))), Inconclusive, "no length");
    (run.window, run.scrape_every) = (Window::default(), 15.0);
    assert_says(&run.check(hold("app", Total, at_most(30.0))), Inconclusive, "was not read");
}

#[test]
fn a_timeout_projects_whole_and_an_open_action_as_far_as_it_got() {
    for (end, seconds) in [(20.0, 720.15), (9.03, 420.0)] {
        let mut run = Run::new(end, &["app"]);
        run.spec.time_scale = 60.0;
        let projection =
            run.time_out("app", 2.0, 12.0).check(hold("app", Total, at_most(5.0))).projection.unwrap();
        assert_near(projection.seconds, seconds, 0.1);
        assert_eq!(projection.error, 0.0);
    }
}

#[test]
fn a_hold_explains_a_worker_only_near_its_own_time() {
    let with_stray_worker = |start: f64, seconds: f64| {
        let mut run = Run::new(41.0, &["app", "idle"]);
        // It checks its cache for a second after its last line.
        run.reconcile("app", 30.0, 1.3, &[(0.03, &running("upgrade", 10.0)), (0.3, IN_SYNC)]).uncounted();
        run.reconcile("idle", start, seconds, &[]).uncounted().check(hold("app", Total, at_most(5.0)))
    };
    assert_says(&with_stray_worker(2.0, 0.0), Pass, "in 1 hold");
    for start in [2.0, 27.0, 33.0] {
        assert_says(&with_stray_worker(start, 0.5), Inconclusive, "disagree");
    }
}

#[test]
fn a_release_belongs_to_the_controller_that_held_it_last() {
    let mut run = Run::new(41.0, &["app"]);
    run.kill(10.0).upgrade("app", 2.0, 0.3).upgrade("app", 12.0, 0.3).moment(20.0, "late");
    run.window.since = Some("late".to_owned());
    let what = Counted::Actions {
        releases: select("HelmRelease", "app"),
        actions: Vec::new(),
        outcomes: Vec::new(),
    };
    run.add_check("idle", Rule::Count(CountRule { what, per: None, bounds: at_most(0.0) }));
    let mut recording = run.with_gap(Source::Logs { process: "second".to_owned() }, 25.0, 30.0).recording();
    for entry in &mut recording.entries {
        if let Event::ProcessStarted { process, controller } = &mut entry.event {
            controller.clone_from(process);
        }
    }
    assert_says(&upgauge_check::judge(&recording).checks[0], Inconclusive, "gap");
}
