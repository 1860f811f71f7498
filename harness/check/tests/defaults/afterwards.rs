//! `quiet-afterwards` and `second-render`.

use serde_json::json;
use upgauge_model::check::defaults::SECOND_RENDER;
use upgauge_model::recording::{AuditWrite, Event, Source};
use upgauge_model::result::Verdict::{Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::run::{FAILED, IN_SYNC, running};
use crate::upgrade::{begun, clean, expect, failed, kustomization, ready, rendered, revision, with, write};

const QUIET: &str = "quiet-afterwards";
const AGAIN: &str = "second-render";

#[test]
fn a_revision_after_convergence_fails_and_a_retry_is_left_to_converged() {
    let mut run = clean();
    expect(run.object(104.0, revision("web", 9)), QUIET, Fail, "got 1 revision after it had converged");
    expect(run.object(50.0, failed("web", "2.0.0")), QUIET, Pass, "");
}

#[test]
fn drift_that_is_corrected_again_and_again_warns() {
    let mut run = clean();
    write(&mut run, 101.0, "flux-system:helm-controller", "configmaps", "web");
    expect(&run, QUIET, Pass, "");
    write(&mut run, 106.0, "flux-system:helm-controller", "configmaps", "web");
    expect(&run, QUIET, Warn, "ConfigMap/a/web was applied again 2 times");
}

#[test]
fn a_write_storm_warns_and_a_lease_is_none() {
    for (resource, verdict, words) in
        [("configmaps", Warn, "took 40 writes from operator"), ("leases", Pass, "")]
    {
        let mut run = clean();
        (0..40).for_each(|n| write(&mut run, 101.0 + f64::from(n) / 5.0, "operator", resource, "it"));
        expect(&run, QUIET, verdict, words);
    }
}

#[test]
fn a_forced_upgrade_must_run_and_succeed() {
    let mut run = begun();
    expect(&run, AGAIN, Inconclusive, "a/web finished no forced upgrade");
    run.reconcile("web", 111.0, 1.1, &[(0.1, &running("upgrade", 300.0)), (1.0, FAILED)]);
    let result = expect(run.object(112.0, failed("web", "1.0.0")), AGAIN, Fail, "failed an upgrade");
    assert!(result.causes[0].detail.contains("field is immutable"));
}

#[test]
fn a_second_render_that_changes_or_adds_something_warns() {
    let secret = |digest: &str| rendered("v1", "Secret", "db", json!({"data": {"password": digest}}));
    expect(clean().object(111.5, secret("a")), AGAIN, Warn, "Secret/a/db was created");
    expect(
        clean().object(3.0, secret("a")).object(111.5, secret("b")),
        AGAIN,
        Warn,
        "changed at /data/password",
    );
    let entries = json!([{"id": "a_reader_rbac.authorization.k8s.io_Role"}]);
    let grown = with(ready("web", "2.0.0", "old"), "/status/inventory/entries", entries);
    expect(clean().object(112.0, grown), AGAIN, Warn, "gained a_reader");
}

#[test]
fn a_hook_that_runs_again_is_no_change() {
    let hook = json!({"metadata": {"annotations": {"helm.sh/hook": "pre-upgrade"}}});
    expect(
        clean().object(111.5, rendered("batch/v1", "Job", "migrate", hook)),
        AGAIN,
        Pass,
        "changed nothing",
    );
}

#[test]
fn quiet_takes_a_second_to_show_and_covers_releases_beside_kustomizations() {
    expect(clean().moment(100.5, SECOND_RENDER), QUIET, Inconclusive, "less than a second");
    expect(clean().moment(101.0, SECOND_RENDER), QUIET, Pass, "");
    let mut run = clean();
    expect(run.object(3.0, kustomization("True", "", "")).object(104.0, revision("web", 9)), QUIET, Fail, "");
}

#[test]
fn a_controller_s_own_books_and_its_refused_writes_are_no_drift() {
    for (name, subresource, code) in
        [("sh.helm.release.v1.web.v2", "", 200), ("web", "status", 200), ("web", "", 409), ("", "", 200)]
    {
        let mut run = clean();
        for at in [101.0, 106.0] {
            let [id, user, name, subresource] =
                [&at.to_string(), "helm-controller", name, subresource].map(str::to_owned);
            run.event(
                at,
                Event::Audit(AuditWrite { id, at, user, name, subresource, code, ..AuditWrite::default() }),
            );
        }
        expect(&run, QUIET, Pass, "");
    }
}

#[test]
fn a_storm_is_both_many_writes_and_frequent_ones() {
    for (writes, converged) in [(19, 108.0), (25, 90.0)] {
        let mut run = clean();
        run.moment(converged, "calm");
        run.spec.checks.iter_mut().for_each(|check| check.window.since = Some("calm".to_owned()));
        (0..writes)
            .for_each(|n| write(&mut run, 109.0 + f64::from(n) / 50.0, "operator", "configmaps", "it"));
        expect(&run, QUIET, Pass, "");
    }
}

#[test]
fn only_an_upgrade_that_ended_is_a_second_render() {
    let test = [(0.1, &*running("test", 300.0)), (0.9, IN_SYNC)];
    expect(begun().reconcile("web", 111.0, 1.0, &test), AGAIN, Inconclusive, "finished no forced upgrade");
    expect(begun().upgrade("web", 111.0, 100.0), AGAIN, Inconclusive, "finished no forced upgrade");
    expect(begun().object(50.0, failed("web", "2.0.0")), AGAIN, NotApplicable, "no HelmRelease was Ready");
}

#[test]
fn a_gap_may_explain_a_second_render_that_timed_out_but_not_one_that_failed() {
    let failure = [(0.1, &*running("upgrade", 300.0)), (1.0, FAILED)];
    let starved = || begun().with_gap(Source::Recorder, 111.0, 125.0);
    expect(starved().reconcile("web", 111.0, 1.1, &failure), AGAIN, Fail, "failed an upgrade");
    expect(starved().time_out("web", 111.0, 10.0), AGAIN, Inconclusive, "gap");
}

#[test]
fn an_annotation_is_a_change_unless_it_asks_to_reconcile_or_is_on_a_new_hook() {
    let map =
        |annotations| rendered("v1", "ConfigMap", "it", json!({"metadata": {"annotations": annotations}}));
    let changed = |annotations| clean().object(3.0, map(json!({}))).object(111.5, map(annotations)).clone();
    expect(&changed(json!({"rolled": "now"})), AGAIN, Warn, "/metadata/annotations/rolled");
    expect(&changed(json!({"reconcile.fluxcd.io/requestedAt": "now"})), AGAIN, Pass, "");
    expect(clean().object(111.5, map(json!({"helm.sh/hook": "pre-upgrade"}))), AGAIN, Pass, "");
}
