//! What may excuse a failure, and what may not: older trouble, the time scale and a step's guess.

use serde_json::{Value, json};
use upgauge_model::check::{Rule, UnchangedRule};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{self, Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::objects::{claim, deployment, owned_by};
use crate::run::{FAILED, Run, assert_says, condition, object, running, select, status};
use crate::upgrade::{begun, chart, clean, expect, kustomization, ready, settled, with};

const TIMED_OUT: &str = "timeout waiting for: [Deployment/a/web status: 'InProgress']";

fn failing(version: &str, action: &str, why: &str) -> Value {
    let message =
        format!("Helm {} failed for release a/web with chart web@{version}: {why}", action.to_lowercase());
    let conditions = json!([condition("Ready", "False", &format!("{action}Failed"), &message)]);
    with(ready("web", version, "old"), "/status/conditions", conditions)
}

fn web(available: u32) -> Value {
    with(deployment("web", "files", "data"), "/status/availableReplicas", available)
}

fn pod(name: &str, more: Value) -> Value {
    owned_by(object("v1", "Pod", name, more), &web(0))
}

fn waiting(name: &str, reason: &str) -> Value {
    pod(
        name,
        json!({"status": {"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": reason}}}]}}),
    )
}

#[test]
fn only_the_same_trouble_of_a_release_is_old() {
    for (why, verdict) in [
        (TIMED_OUT, Warn),
        ("field is immutable", Fail),
        (
            "timeout waiting for: [Deployment/a/web status: 'InProgress', Job/a/seed status: 'InProgress']",
            Fail,
        ),
    ] {
        let mut run = begun();
        run.object(4.0, failing("1.0.0", "Install", TIMED_OUT))
            .object(20.0, failing("2.0.0", "Upgrade", why));
        assert_eq!(expect(&run, "converged", verdict, why).already_broken, verdict == Warn);
        run.reconcile(
            "web",
            19.0,
            3.0,
            &[(0.1, &running("upgrade", 300.0)), (1.0, FAILED), (1.1, &running("rollback", 300.0))],
        );
        expect(&run, "no-hidden-failure", verdict, "was rolled back");
    }
}

#[test]
fn only_the_same_trouble_of_a_workload_is_old() {
    let mut run = clean();
    run.object(3.0, web(0)).object(3.0, waiting("web-1", "ImagePullBackOff"));
    for (reason, verdict) in [("ImagePullBackOff", Warn), ("CreateContainerConfigError", Fail)] {
        expect(run.clone().object(20.0, waiting("web-2", reason)), "green-means-working", verdict, "");
    }
    let of_three = |available| with(web(available), "/spec/replicas", 3);
    expect(
        clean().object(3.0, of_three(2)).object(20.0, of_three(0)),
        "green-means-working",
        Fail,
        "0 available",
    );
}

/// At a scale of 30, the upgrade waits 10 s for its Deployment and gives up.
fn timed_out() -> Run {
    let mut run = begun();
    run.spec.time_scale = 30.0;
    run.object(11.2, web(0))
        .time_out("web", 11.05, 10.0)
        .object(21.2, failing("2.0.0", "Upgrade", TIMED_OUT));
    run
}

#[track_caller]
fn assert_case(run: &Run, verdict: Verdict) {
    let words = if verdict == Inconclusive { "lower --time-scale" } else { "" };
    for name in ["converged", "workers-available"] {
        expect(run, name, verdict, words);
    }
    assert_eq!(run.judge().verdict, verdict);
}

#[test]
fn a_timeout_that_only_the_scale_made_too_short_decides_nothing() {
    let mut late = timed_out();
    let replaced = json!({"metadata": {"deletionTimestamp": "now"}, "status": {"phase": "Failed"}});
    late.object(21.0, pod("web-1", replaced));
    assert_case(late.object(26.0, web(1)), Inconclusive);
    let mut held_back = timed_out();
    held_back.object(11.3, with(web(0), "/spec/minReadySeconds", 15));
    assert_case(held_back.object(11.5, pod("web-2", status("Ready", "True", "", ""))), Inconclusive);

    // It hides no failure that does not follow from it.
    late.object(3.0, object("v1", "Namespace", "other", json!({})));
    late.event(30.0, Event::Deleted(object("v1", "Namespace", "other", json!({}))));
    expect(&late, "state-survives", Fail, "was deleted");
}

#[test]
fn a_waiter_that_names_nothing_may_have_missed_a_rollout_by_one_poll() {
    for (why, verdict) in [
        ("rate: Wait(n=1) would exceed context deadline", Inconclusive),
        ("post-upgrade hooks failed: context deadline exceeded", Fail),
    ] {
        assert_case(
            timed_out().object(20.0, web(1)).object(21.21, failing("2.0.0", "Upgrade", why)),
            verdict,
        );
    }
}

#[test]
fn a_timeout_that_would_come_at_any_scale_fails() {
    assert_case(&timed_out(), Fail);
    assert_case(timed_out().object(12.0, waiting("web-2", "CrashLoopBackOff")).object(26.0, web(1)), Fail);
    let mut run = timed_out();
    run.object(26.0, web(1));
    let title = "simulate Pod/a/web-*: ready after 7m30s".to_owned();
    assert_case(run.clone().event(9.5, Event::StepStarted { index: 1, title }), Fail);
    for scale in [1.0, 1.2] {
        run.spec.time_scale = scale;
        assert_case(&run, Fail);
    }
}

#[test]
fn a_health_check_that_only_the_scale_cut_short_decides_nothing() {
    let message = format!("health check failed after 10.01s: {TIMED_OUT}");
    let unhealthy = with(
        kustomization("False", "", ""),
        "/status/conditions",
        json!([condition("Ready", "False", "HealthCheckFailed", &message)]),
    );
    let mut run = clean();
    run.spec.time_scale = 30.0;
    expect(run.object(11.0, web(0)).object(21.0, unhealthy), "converged", Fail, "health check failed");
    expect(run.object(26.0, web(1)), "converged", Inconclusive, "lower --time-scale");
    expect(run.object(30.0, kustomization("True", "", "")), "no-hidden-failure", Pass, "");
}

#[test]
fn the_recording_decides_whether_anything_changed() {
    let applied =
        |by: &str| with(claim("files"), "/metadata/labels", json!({"kustomize.toolkit.fluxcd.io/name": by}));
    let mut run = settled();
    run.object(3.0, applied("one")).deploy(10.5, false);
    expect(&run, "state-survives", Inconclusive, "changed nothing");
    run.event(20.0, Event::Deleted(applied("one")))
        .object(21.0, with(applied("other"), "/metadata/uid", "new"));
    expect(&run, "state-survives", Fail, "came back with a new UID");
    assert_eq!(run.judge().exit().code(), 1);
}

#[test]
fn a_deleted_secret_has_not_stayed_the_same() {
    let secret = object("v1", "Secret", "db", json!({"data": {"password": "a"}}));
    expect(
        clean().object(3.0, secret.clone()).event(20.0, Event::Deleted(secret)),
        "state-survives",
        Warn,
        "was deleted",
    );
}

#[test]
fn a_release_that_failed_made_no_transition() {
    for action in ["install", "upgrade"] {
        let mut run = begun();
        run.reconcile("web", 11.05, 1.1, &[(0.1, &running(action, 300.0)), (1.0, FAILED)]);
        expect(&run, "one-transition", NotApplicable, "leaving out 1 that failed");
    }
}

#[test]
fn a_field_that_nothing_has_does_not_count_as_unchanged() {
    let rule = |field: &str| {
        Rule::Unchanged(UnchangedRule {
            objects: select("Deployment", "web"),
            fields: vec![field.to_owned()],
        })
    };
    let mut run = Run::new(10.0, &[]);
    assert_says(&run.object(0.5, web(1)).check(rule("/spec/replicas")), Pass, "");
    assert_says(&run.check(rule("/spec/replcas")), Inconclusive, "misspelt");
}

#[test]
fn a_revision_with_no_digest_is_a_chart_s_version_or_says_nothing() {
    for (revision, verdict) in [("2.0.0", Pass), ("3.0.0", Fail), ("nightly", Pass)] {
        let state = with(ready("web", "2.0.0", "old"), "/spec/chartRef/kind", "ExternalArtifact");
        let artifact = with(chart("web", revision), "/kind", "ExternalArtifact");
        expect(clean().object(11.0, artifact).object(13.0, state), "converged", verdict, "");
    }
}
