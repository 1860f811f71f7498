//! `converged` and `one-transition`.

use serde_json::json;
use upgauge_model::recording::{Event, Source};
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass, Warn};

use crate::run::{FAILED, Run, condition, object, release, running};
use crate::upgrade::{begun, chart, clean, expect, failed, kustomization, ready, repository, with};

/// The repository moves on at 11 s, and its Kustomization has yet to follow.
fn with_kustomization() -> Run {
    let mut run = clean();
    run.object(2.0, repository("main@sha1:a")).object(3.0, kustomization("True", "Succeeded", "main@sha1:a"));
    run.object(11.0, repository("main@sha1:b")).clone()
}

#[test]
fn a_broken_release_that_the_upgrade_leaves_alone_is_no_regression() {
    let mut run = clean();
    run.object(3.0, failed("db", "1.0.0"));
    expect(&run, "valid-run", Pass, "");
    assert!(expect(&run, "converged", Warn, "already broken").already_broken);
    run.object(50.0, failed("web", "2.0.0"));
    assert!(!expect(&run, "converged", Fail, "HelmRelease/a/web has Ready=False").already_broken);
}

#[test]
fn the_ready_of_an_old_chart_or_generation_has_not_converged() {
    expect(&begun(), "converged", Fail, "is Ready at 1.0.0, and not at 2.0.0");
    let edited = with(ready("web", "2.0.0", "old"), "/metadata/generation", 2);
    expect(clean().object(50.0, edited), "converged", Fail, "generation 1, and not at 2");
    expect(&with_kustomization(), "converged", Fail, "Kustomization/a/apps is Ready at main@sha1:a");
}

#[test]
fn a_source_that_has_not_answered_has_not_converged() {
    let annotations = json!({"reconcile.fluxcd.io/requestedAt": "now"});
    let asked = with(repository("main@sha1:a"), "/metadata/annotations", annotations);
    expect(clean().object(11.0, asked), "converged", Fail, "has not answered");
}

#[test]
fn values_that_the_release_has_not_read_have_not_converged() {
    let values = |text: &str| object("v1", "ConfigMap", "values", json!({"data": {"values.yaml": text}}));
    let from = json!([{"kind": "ConfigMap", "name": "values"}]);
    let mut run = clean();
    run.object(13.0, with(ready("web", "2.0.0", "old"), "/spec/valuesFrom", from));
    run.object(2.0, values("a: 1")).object(20.0, values("a: 2"));
    expect(&run, "converged", Fail, "since its values in ConfigMap/a/values changed");
    let unseen = run.with_gap(Source::Logs { process: "unknown".into() }, 15.0, 40.0);
    expect(&unseen, "converged", Inconclusive, "gap");
    expect(run.upgrade("web", 30.0, 1.0), "converged", Pass, "");
}

#[test]
fn a_routine_reconcile_at_the_end_does_not_undo_convergence_and_a_long_one_does() {
    let mut run = with_kustomization();
    run.object(12.0, kustomization("True", "Succeeded", "main@sha1:b"));
    let busy = kustomization("Unknown", "Progressing", "main@sha1:b");
    expect(run.clone().object(109.9, busy.clone()), "converged", Pass, "");
    expect(run.object(90.0, busy), "converged", Fail, "Ready=Unknown");
}

#[test]
fn a_kustomization_that_was_only_unhealthy_and_no_longer_builds_is_a_regression() {
    let conditions =
        |reason| json!([condition("Ready", "False", reason, ""), condition("Healthy", "False", "", "")]);
    let state = |reason| with(kustomization("False", "", ""), "/status/conditions", conditions(reason));
    let mut run = with_kustomization();
    expect(run.object(4.0, state("HealthCheckFailed")), "converged", Warn, "already broken");
    expect(run.object(12.0, state("BuildFailed")), "converged", Fail, "BuildFailed");
}

#[test]
fn new_values_on_the_old_chart_are_a_second_transition() {
    let mut run = clean();
    run.upgrade("web", 10.2, 0.5).object(10.3, ready("web", "1.0.0", "new"));
    run.object(12.0, ready("web", "2.0.0", "new"));
    expect(&run, "one-transition", Warn, "ran with new values on the old chart 1.0.0");
    assert_eq!(run.judge().exit().code(), 0);
}

#[test]
fn a_release_must_wait_for_the_upgrade_of_its_dependency() {
    let after_db = |start: f64| {
        let mut run = clean();
        run.object(13.0, with(ready("web", "2.0.0", "old"), "/spec/dependsOn", json!([{"name": "db"}])));
        run.object(3.0, ready("db", "1.0.0", "old")).object(start + 0.1, ready("db", "2.0.0", "old"));
        run.upgrade("db", start, 0.5).clone()
    };
    expect(&after_db(10.2), "one-transition", Pass, "in order");
    expect(&after_db(20.0), "one-transition", Warn, "before its dependency a/db");
}

#[test]
fn an_object_with_no_status_or_on_its_way_out_has_not_converged() {
    expect(clean().object(20.0, release("new", json!({}))), "converged", Fail, "has no Ready condition");
    let going = with(ready("web", "2.0.0", "old"), "/metadata/deletionTimestamp", "now");
    expect(clean().object(20.0, going), "converged", Fail, "still being deleted");
}

#[test]
fn what_is_suspended_or_has_no_controller_is_left_out() {
    let source = |kind, spec| object("source.toolkit.fluxcd.io/v1", kind, "idle", json!({"spec": spec}));
    let mut run = clean();
    run.object(20.0, source("ExternalArtifact", json!({})))
        .object(20.0, source("HelmRepository", json!({"type": "oci"})));
    run.object(20.0, with(failed("db", "1.0.0"), "/spec/suspend", true));
    expect(&run, "converged", Pass, "leaving out 1 suspended");
}

#[test]
fn a_source_that_has_answered_has_converged() {
    let annotations = json!({"reconcile.fluxcd.io/requestedAt": "now"});
    let asked = with(repository("main@sha1:a"), "/metadata/annotations", annotations);
    expect(clean().object(11.0, with(asked, "/status/lastHandledReconcileAt", "now")), "converged", Pass, "");
}

#[test]
fn only_a_release_of_an_artifact_goes_by_the_digest_in_its_version() {
    let artifact = with(chart("web", "2.0.0@sha256:0123456789abcdef"), "/kind", "OCIRepository");
    for (version, verdict) in [("2.0.0+0123456789ab", Pass), ("2.0.0+ba9876543210", Fail)] {
        let state = with(ready("web", version, "old"), "/spec/chartRef/kind", "OCIRepository");
        expect(clean().object(11.0, artifact.clone()).object(13.0, state), "converged", verdict, "");
    }
    let other_branch = kustomization("True", "Succeeded", "dev@sha1:b");
    expect(with_kustomization().object(12.0, other_branch), "converged", Fail, "and not at main@sha1:b");
}

#[test]
fn values_count_as_read_if_only_their_labels_changed_or_the_controller_saw_them_first() {
    let values = |text: &str| object("v1", "ConfigMap", "values", json!({"data": {"values.yaml": text}}));
    let from = json!([{"kind": "ConfigMap", "name": "values"}]);
    let mut run = clean();
    run.object(13.0, with(ready("web", "2.0.0", "old"), "/spec/valuesFrom", from))
        .object(2.0, values("a: 1"));
    expect(run.object(20.0, with(values("a: 1"), "/metadata/labels/new", "label")), "converged", Pass, "");
    expect(run.object(30.1, values("a: 2")).upgrade("web", 30.0, 1.0), "converged", Pass, "");
}

#[test]
fn a_dependency_has_gone_first_only_by_succeeding_with_its_new_chart() {
    let mut run = clean();
    run.object(13.0, with(ready("web", "2.0.0", "old"), "/spec/dependsOn", json!([{"name": "db"}])));
    run.object(3.0, ready("db", "1.0.0", "old"));
    let warns = |run: &Run| expect(run, "one-transition", Warn, "before its dependency");
    warns(run.clone().upgrade("db", 10.2, 0.5).object(20.0, ready("db", "2.0.0", "old")));
    let failure = [(0.1, &*running("upgrade", 300.0)), (0.4, FAILED)];
    warns(run.clone().reconcile("db", 10.2, 0.5, &failure).object(10.3, ready("db", "2.0.0", "old")));
    // Each signal may be a moment behind the other.
    expect(
        run.upgrade("db", 10.6, 0.55).object(11.2, ready("db", "2.0.0", "old")),
        "one-transition",
        Pass,
        "",
    );
}

#[test]
fn a_message_spells_out_three_problems_and_counts_the_rest() {
    let mut run = clean();
    for name in ["b", "c", "d"] {
        run.object(20.0, failed(name, "1.0.0"));
    }
    assert!(!expect(&run, "converged", Fail, "a/d").message.contains("other problem"));
    expect(run.object(20.0, failed("e", "1.0.0")), "converged", Fail, "and 1 other problem");
    expect(
        &run.cut_short().with_gap(Source::Recorder, 20.0, 30.0),
        "converged",
        Inconclusive,
        "as recorded, HelmRelease/a/b",
    );
}

#[test]
fn a_kind_of_the_same_name_in_another_group_hides_no_source() {
    let mut run = with_kustomization();
    run.object(1.0, object("example.com/v1", "GitRepository", "other", json!({})));
    let [group, kind, resource] =
        ["source.toolkit.fluxcd.io", "GitRepository", "gitrepositories"].map(str::to_owned);
    expect(
        run.event(0.1, Event::Watching { group, kind, resource }),
        "converged",
        Fail,
        "and not at main@sha1:b",
    );
}

#[test]
fn a_chart_that_was_not_built_from_its_repository_s_revision_has_not_arrived() {
    let built_from = |revision: &str| {
        let source = json!({"kind": "GitRepository", "name": "repo"});
        let built = with(chart("web", "2.0.0"), "/spec/sourceRef", source);
        let built = with(built, "/status/observedSourceArtifactRevision", revision);
        clean().object(10.5, repository("main@sha1:b")).object(13.0, built).clone()
    };
    expect(&built_from("main@sha1:b"), "converged", Pass, "");
    expect(&built_from("main@sha1:a"), "converged", Fail, "is Ready at main@sha1:a, and not at main@sha1:b");
}
