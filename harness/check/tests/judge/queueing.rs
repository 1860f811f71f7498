//! The `queueing` measure of the `hold` check.

use serde_json::{Value, json};
use upgauge_model::check::HoldMeasure::{Longest, Queueing};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::hold_checks::{hold, metrics, on};
use crate::run::*;

fn chart(revision: &str) -> Value {
    let artifact = json!({"status": {"artifact": {"revision": revision}}});
    object("source.toolkit.fluxcd.io/v1", "ExternalArtifact", "chart", artifact)
}

fn app(metadata: Value) -> Value {
    release(
        "app",
        json!({"metadata": metadata, "spec": {"chartRef": {"kind": "ExternalArtifact", "name": "chart"}}}),
    )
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

#[test]
fn a_release_that_only_queued_has_no_hold_to_pass_with() {
    let mut run = crowded(10.0, 2);
    run.object(4.0, release("app", json!({})));
    assert_says(&run.check(hold("app", Longest, at_most(1.0))), Inconclusive, "had no reconcile");
    assert_says(&run.check(on(CONTROLLER, hold("app", Queueing, at_most(1.0)))), Fail, "at least 6 s");
    assert_says(
        &run.with_gap(metrics(), 5.0, 6.0).check(hold("app", Queueing, at_most(1.0))),
        Inconclusive,
        "gap",
    );
}

#[test]
fn a_source_makes_a_release_due_only_by_a_new_revision_which_a_gap_may_hide() {
    let mut run = crowded(20.0, 2);
    run.object(0.0, chart("1"))
        .object(0.0, app(json!({})))
        .object(4.0, chart("1"))
        .upgrade("app", 12.15, 0.3);
    let rule = || hold("app", Queueing, at_most(1.0));
    assert_says(&run.check(rule()), Pass, "never had to wait");
    let source = watch("source.toolkit.fluxcd.io", "ExternalArtifact");
    assert_says(&run.with_gap(source, 3.0, 5.0).check(rule()), Inconclusive, "gap");
}

#[test]
fn a_wait_ends_with_its_hold_or_its_release_whichever_is_first() {
    for (deleted, seconds) in [(6.0, 2.0), (15.0, 8.15)] {
        let mut run = crowded(20.0, 2);
        run.object(4.0, app(json!({})))
            .event(deleted, Event::Deleted(app(json!({}))))
            .upgrade("app", 12.15, 0.3);
        assert_near(run.check(hold("app", Queueing, at_most(1.0))).measured.unwrap(), seconds, 0.05);
    }
}
