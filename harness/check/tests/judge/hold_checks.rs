//! Each measure of the `hold` check passes, fails and is inconclusive.

use serde_json::json;
use upgauge_model::check::HoldMeasure::{self, DutyCycle, Longest, Occupancy, Queueing, Span, Total};
use upgauge_model::check::{Bounds, HoldRule, Rule, Window};
use upgauge_model::recording::Source;
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::run::*;

pub fn hold(name: &str, measure: HoldMeasure, bounds: Bounds) -> Rule {
    Rule::Hold(HoldRule { releases: select("HelmRelease", name), controller: None, measure, bounds })
}

fn two_timeouts() -> Run {
    let mut run = Run::new(41.0, &["app", "idle"]);
    run.time_out("app", 2.0, 10.0).time_out("app", 12.65, 10.0);
    run
}

fn metrics() -> Source {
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
    assert_says(&run.check(hold("app", Total, at_most(5.0))), Inconclusive, "the moment never never came");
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
    let on = |controller: &str| {
        let (releases, controller) = (select("HelmRelease", "app"), Some(controller.to_owned()));
        two_timeouts().check(Rule::Hold(HoldRule {
            releases,
            controller,
            measure: Total,
            bounds: at_most(5.0),
        }))
    };
    assert_says(&on(CONTROLLER), Fail, "20.3 s");
    assert_says(&on("another"), Inconclusive, "no reconcile");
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

/// Two stuck releases hold a worker each from 2 s to 12.15 s.
fn crowded(end: f64, workers: u32) -> Run {
    let mut run = Run::new(end, &["stuck-1", "stuck-2"]);
    run.workers = workers;
    run.time_out("stuck-1", 2.0, 10.0).time_out("stuck-2", 2.0, 10.0);
    run
}

#[test]
fn a_release_queues_from_whatever_makes_it_due() {
    let chart = |revision: &str| {
        let artifact = json!({"status": {"artifact": {"revision": revision}}});
        object("source.toolkit.fluxcd.io/v1", "ExternalArtifact", "chart", artifact)
    };
    let app = |metadata| {
        release(
            "app",
            json!({"metadata": metadata, "spec": {"chartRef": {"kind": "ExternalArtifact", "name": "chart"}}}),
        )
    };
    let requested = |name: &str| app(json!({"annotations": {format!("reconcile.fluxcd.io/{name}"): "now"}}));
    let triggers = [
        (true, app(json!({"generation": 2}))),
        (true, requested("requestedAt")),
        (true, requested("forceAt")),
        (true, chart("2")),
        (false, app(json!({}))),
    ];
    for (existed, trigger) in triggers {
        let mut run = crowded(20.0, 2);
        run.object(0.0, chart("1")).object(4.0, trigger).upgrade("app", 12.15, 0.3);
        if existed {
            run.object(0.0, app(json!({})));
        }
        let result = run.check(hold("app", Queueing, at_most(1.0)));
        assert_says(&result, Fail, "while every worker of helm-controller was taken");
        assert_near(result.measured.unwrap(), 8.15, 0.05);
        assert_says(&run.check(hold("app", Queueing, at_most(9.0))), Pass, "a/app was due");
        assert_says(
            &run.with_gap(metrics(), 5.0, 6.0).check(hold("app", Queueing, at_most(9.0))),
            Inconclusive,
            "gap",
        );
    }
}

#[test]
fn a_release_does_not_queue_while_a_worker_is_free_or_its_own() {
    let mut run = crowded(20.0, 3);
    run.object(4.0, release("app", json!({}))).upgrade("app", 15.0, 0.3);
    assert_says(&run.check(hold("app", Queueing, at_most(1.0))), Pass, "never had to wait");

    let mut run = crowded(20.0, 2);
    run.object(4.0, release("stuck-1", json!({"metadata": {"generation": 2}})))
        .upgrade("stuck-1", 12.16, 0.3);
    assert_near(run.check(hold("stuck-1", Queueing, at_most(1.0))).measured.unwrap(), 0.0, 0.05);
}

#[test]
fn a_release_that_never_gets_a_worker_is_a_lower_bound() {
    let mut run = crowded(10.0, 2);
    let result = run.object(4.0, release("app", json!({}))).check(hold("app", Queueing, at_most(1.0)));
    assert_says(&result, Fail, "at least 6 s");
    assert!(result.lower_bound);
    assert_says(&run.check(hold("app", Queueing, at_most(9.0))), Inconclusive, "never got a worker");
}
