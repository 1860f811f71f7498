//! Failed attempts, as `no-hidden-failure`, `workers-available` and `converged` see them.

use serde_json::json;
use upgauge_model::check::defaults::{self, CANARY_LABEL, Options};
use upgauge_model::recording::Source;
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass, Warn};

use crate::run::{FAILED, IN_SYNC, Run, running};
use crate::upgrade::{begun, clean, expect, failed, kustomization, ready, with, write};

#[test]
fn a_rollback_or_an_uninstall_fails_although_the_release_ends_ready() {
    for (action, words) in [("rollback", "was rolled back"), ("uninstall", "was uninstalled")] {
        let mut run = clean();
        let lines = [(0.1, &*running("upgrade", 300.0)), (1.0, FAILED), (1.1, &*running(action, 300.0))];
        run.reconcile("web", 20.0, 2.0, &lines).upgrade("web", 30.0, 1.0);
        expect(&run, "converged", Pass, "");
        expect(&run, "no-hidden-failure", Fail, words);
        let logs = Source::Logs { process: "first".into() };
        expect(&run.with_gap(logs, 50.0, 60.0), "no-hidden-failure", Fail, words);
    }
}

#[test]
fn an_uninstall_for_a_new_name_says_so_and_has_no_other_cause() {
    for (field, what) in [("chartName", "chart"), ("name", "release name"), ("namespace", "target namespace")]
    {
        let named = |name: &str| {
            with(
                ready("web", "1.0.0", "old"),
                "/status/history",
                json!([{field: name, "chartVersion": "1.0.0"}]),
            )
        };
        let busy = json!([{"type": "Reconciling", "status": "True", "reason": "Progressing"}]);
        let mut run = clean();
        run.object(3.0, named("first")).object(40.0, with(named("first"), "/status/conditions", busy));
        run.reconcile("web", 41.0, 1.0, &[(0.1, &running("uninstall", 300.0))]).object(43.0, named("second"));
        let why = format!("because its {what} changed from first to second");
        let causes = expect(&run, "no-hidden-failure", Fail, &why).causes;
        assert!(matches!(&causes[..], [only] if only.detail.ends_with(&why)), "{causes:?}");
    }
}

#[test]
fn a_failure_that_recovers_warns() {
    let mut run = clean();
    run.reconcile("web", 20.0, 1.1, &[(0.1, &running("upgrade", 300.0)), (1.0, FAILED)]);
    expect(&run, "no-hidden-failure", Pass, "");
    expect(run.upgrade("web", 30.0, 1.0), "no-hidden-failure", Warn, "only after 1 failed attempt");

    let mut run = clean();
    run.object(11.0, kustomization("False", "DependencyNotReady", ""))
        .object(40.0, kustomization("True", "", ""));
    expect(&run, "no-hidden-failure", Pass, "");
    run.object(20.0, kustomization("False", "ReconciliationFailed", ""));
    expect(&run, "no-hidden-failure", Warn, "Kustomization/a/apps succeeded only after");
}

#[test]
fn a_release_that_is_ready_again_after_its_last_upgrade_failed_has_not_converged() {
    let mut run = clean();
    run.reconcile("web", 20.0, 1.1, &[(0.1, &running("upgrade", 300.0)), (1.0, FAILED)]);
    run.reconcile("web", 22.0, 0.1, &[(0.05, IN_SYNC)]);
    expect(&run, "converged", Fail, "is Ready on its old revision, after its upgrade failed");

    // The attempt was for a spec that has since been taken back.
    run.object(25.0, with(ready("web", "2.0.0", "old"), "/spec/timeout", "1m"));
    expect(&run, "converged", Pass, "");
}

#[test]
fn an_attempt_that_runs_into_its_timeout_fails() {
    let mut run = begun();
    run.time_out("web", 11.05, 10.0);
    let result = expect(&run, "workers-available", Fail, "held a worker until its timeout of 10 s");
    assert_eq!((result.release.as_deref(), result.already_broken), (Some("a/web"), false));
}

#[test]
fn the_timeout_of_a_broken_release_fails_only_if_the_upgrade_touched_it() {
    let mut touched = begun();
    touched.object(4.0, failed("web", "1.0.0")).time_out("web", 11.05, 10.0);
    assert!(expect(&touched, "workers-available", Fail, "already broken").already_broken);
    let mut bystander = clean();
    bystander.object(4.0, failed("db", "1.0.0")).time_out("db", 20.0, 10.0);
    expect(&bystander, "workers-available", Warn, "already broken");
}

/// The only worker is taken from 20 s on, and the canary is asked to reconcile at 21 s.
fn canary_waits(seconds: f64) -> Run {
    canary_waits_for(seconds, |run| run.upgrade("web", 20.0, seconds + 1.0))
}

fn canary_waits_for(seconds: f64, hold: impl FnOnce(&mut Run) -> &mut Run) -> Run {
    let canary = with(ready("canary", "1.0.0", "old"), "/metadata/labels", json!({CANARY_LABEL: "true"}));
    let asked =
        with(canary.clone(), "/metadata/annotations", json!({"reconcile.fluxcd.io/requestedAt": "1"}));
    let mut run = clean();
    run.spec.checks = defaults::checks(Options { canary: true, second_render: true });
    run.workers = 1;
    hold(run.object(3.0, canary).object(21.0, asked));
    run.reconcile("canary", 21.01 + seconds, 0.1, &[(0.05, IN_SYNC)]).clone()
}

#[test]
fn a_queue_of_sound_upgrades_only_warns_unless_one_of_them_went_badly() {
    let mut sound = canary_waits_for(70.0, |run| run.upgrade("web", 20.0, 35.0).upgrade("web", 55.01, 35.99));
    let stale = json!([{"type": "Ready", "status": "False", "reason": "SourceNotReady"}]);
    let canary = with(ready("canary", "1.0.0", "old"), "/metadata/labels", json!({CANARY_LABEL: "true"}));
    sound.object(22.0, with(canary, "/status/conditions", stale));
    let causes = expect(&sound, "workers-available", Warn, "that each ended soon and well").causes;
    assert!(matches!(&causes[..], [only] if only.detail.ends_with("soon and well")), "{causes:?}");
    let failed = [(0.03, &*running("upgrade", 300.0)), (34.9, FAILED)];
    let unsound =
        canary_waits_for(70.0, |run| run.reconcile("web", 20.0, 35.0, &failed).upgrade("web", 55.01, 35.99));
    expect(&unsound, "workers-available", Fail, "the longest by a/web");
}

#[test]
fn a_wait_of_over_a_minute_fails_and_the_minute_is_scaled() {
    expect(
        &canary_waits(70.0),
        "workers-available",
        Fail,
        "was held, over the budget of 60 s, the longest by a/web",
    );
    let mut run = canary_waits(30.0);
    expect(&run, "workers-available", Pass, "touches the cluster");
    expect(&run, "converged", Pass, "");
    run.spec.time_scale = 6.0;
    let result = expect(&run, "workers-available", Fail, "a/canary waited");
    // It has been due since it was made, so it waited through both of web's holds.
    assert_eq!(
        (result.measured.map(f64::round), result.budget, &*result.unit),
        (Some(32.0), Some(10.0), "s")
    );
    assert_eq!(result.window.map(|(start, _)| start), Some(10.0));
}

#[test]
fn a_canary_excuses_no_other_object_s_storm() {
    let mut run = canary_waits(1.0);
    (0..40).for_each(|n| write(&mut run, 101.0 + f64::from(n) / 5.0, "operator", "configmaps", "it"));
    expect(&run, "quiet-afterwards", Warn, "took 40 writes");
}

#[test]
fn an_attempt_with_no_end_or_a_canary_that_was_never_asked_decides_nothing() {
    expect(begun().time_out("web", 11.05, 300.0), "workers-available", Inconclusive, "still held a worker");
    let mut run = clean();
    run.spec.checks = defaults::checks(Options { canary: true, second_render: true });
    expect(&run, "workers-available", Inconclusive, "no canary");
}

#[test]
fn neither_a_second_failure_nor_an_unlock_is_a_recovery() {
    let mut run = clean();
    for (start, action) in [(20.0, "upgrade"), (30.0, "upgrade"), (40.0, "unlock")] {
        run.reconcile("web", start, 1.1, &[(0.1, &running(action, 300.0)), (1.0, FAILED)]);
    }
    expect(&run, "no-hidden-failure", Pass, "");
}

#[test]
fn a_timeout_that_began_before_the_upgrade_only_warns() {
    expect(begun().time_out("web", 5.0, 10.0), "workers-available", Warn, "until its timeout");
    let at_its_start = [(0.5, &*running("upgrade", 10.0)), (10.6, FAILED)];
    expect(
        begun().reconcile("web", 9.5, 10.7, &at_its_start),
        "workers-available",
        Fail,
        "until its timeout",
    );
}

#[test]
fn a_wait_that_has_not_ended_decides_nothing_unless_it_is_brief() {
    let asked_at = |t: f64| {
        let mut run = begun();
        (run.workers, run.spec.time_scale) = (1, 2.0);
        run.upgrade("web", 11.05, 1.0).object(4.0, failed("db", "1.0.0")).time_out("db", 20.0, 300.0);
        run.object(t, ready("new", "1.0.0", "old")).clone()
    };
    let result = expect(&asked_at(90.0), "workers-available", Inconclusive, "never got a worker");
    assert_eq!((result.lower_bound, result.projection.map(|it| it.seconds.round())), (true, Some(40.0)));
    expect(&asked_at(107.0), "workers-available", Pass, "");
}
