//! A clean upgrade of the release `a/web`: it starts at 10 s, has converged at 100 s, and is rendered again
//! at 110 s.

use serde_json::{Value, json};
use upgauge_model::check::defaults::{self, Options};
use upgauge_model::recording::{AuditWrite, Event};
use upgauge_model::result::{CheckResult, Verdict};

use crate::run::{Run, assert_says, condition, object, release, watch};

pub const END: f64 = 130.0;

/// The moments and the checks, with nothing in the cluster.
pub fn empty() -> Run {
    let mut run = Run::new(END, &[]);
    run.scrape_every = 0.5;
    run.spec.checks = defaults::checks(Options { canary: false, second_render: true });
    run.deploy(1.5, true).moment(9.0, defaults::SETTLED).moment(10.0, defaults::UPGRADE).deploy(10.0, true);
    run.moment(100.0, defaults::CONVERGED).moment(110.0, defaults::SECOND_RENDER);
    write(&mut run, 1.0, "upgauge", "namespaces", "a");
    run
}

/// The old version has settled, and nothing follows.
pub fn settled() -> Run {
    let mut run = empty();
    run.object(2.0, chart("web", "1.0.0"))
        .object(3.0, ready("web", "1.0.0", "old"))
        .object(3.0, revision("web", 1));
    run.event(105.0, Event::ChartCrds { release: "a/web".into(), crds: Vec::new(), error: None });
    run
}

/// The chart has changed, and the release has yet to follow.
pub fn begun() -> Run {
    settled().object(11.0, chart("web", "2.0.0")).clone()
}

pub fn clean() -> Run {
    let mut run = begun();
    run.upgrade("web", 11.05, 1.0)
        .object(11.5, revision("web", 2))
        .object(12.0, ready("web", "2.0.0", "old"));
    run.upgrade("web", 111.0, 1.0).object(111.5, revision("web", 3));
    run
}

pub fn chart(name: &str, version: &str) -> Value {
    let status = json!({
        "observedGeneration": 1,
        "artifact": {"revision": version},
        "conditions": [condition("Ready", "True", "Succeeded", "")],
    });
    object("source.toolkit.fluxcd.io/v1", "HelmChart", name, json!({"status": status}))
}

pub fn repository(revision: &str) -> Value {
    with(chart("repo", revision), "/kind", "GitRepository")
}

pub fn ready(name: &str, version: &str, values: &str) -> Value {
    let status = json!({
        "observedGeneration": 1,
        "lastAttemptedRevision": version,
        "lastAttemptedConfigDigest": values,
        "history": [{"name": name, "chartVersion": version}],
        "conditions": [condition("Ready", "True", "UpgradeSucceeded", "")],
    });
    release(name, json!({"spec": {"chartRef": {"kind": "HelmChart", "name": name}}, "status": status}))
}

pub fn failed(name: &str, version: &str) -> Value {
    let conditions = json!([condition("Ready", "False", "UpgradeFailed", "field is immutable")]);
    with(ready(name, version, "old"), "/status/conditions", conditions)
}

pub fn kustomization(status: &str, reason: &str, revision: &str) -> Value {
    let conditions = [condition("Ready", status, reason, "")];
    let more = json!({
        "spec": {"sourceRef": {"kind": "GitRepository", "name": "repo"}},
        "status": {"observedGeneration": 1, "lastAppliedRevision": revision, "conditions": conditions},
    });
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", more)
}

pub fn revision(name: &str, number: u32) -> Value {
    let more = json!({"type": "helm.sh/release.v1", "metadata": {"labels": {"owner": "helm", "name": name}}});
    object("v1", "Secret", &format!("sh.helm.release.v1.{name}.v{number}"), more)
}

/// An object that the release `web` has rendered.
pub fn rendered(api_version: &str, kind: &str, name: &str, more: Value) -> Value {
    let labels = json!({"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "a"});
    with(object(api_version, kind, name, more), "/metadata/labels", labels)
}

pub fn with(mut object: Value, path: &str, value: impl Into<Value>) -> Value {
    *path.split('/').skip(1).fold(&mut object, |at, name| &mut at[name]) = value.into();
    object
}

pub fn write(run: &mut Run, at: f64, user: &str, resource: &str, name: &str) {
    let [id, user, verb, resource, namespace, name] =
        [&at.to_string(), user, "patch", resource, "a", name].map(str::to_owned);
    let write =
        AuditWrite { id, at, user, verb, resource, namespace, name, code: 200, ..AuditWrite::default() };
    run.event(at, Event::Audit(write));
}

#[track_caller]
pub fn expect(run: &Run, name: &str, verdict: Verdict, words: &str) -> CheckResult {
    let result = run.judge().checks.into_iter().find(|check| check.name == name).unwrap();
    assert_says(&result, verdict, words);
    result
}

#[test]
fn a_clean_upgrade_passes_whatever_has_a_subject() {
    let result = clean().judge();
    let others = result.checks.iter().filter(|check| check.verdict != Verdict::Pass);
    let others: Vec<_> = others.map(|check| (check.name.as_str(), check.verdict)).collect();
    assert_eq!(others, [("state-survives", Verdict::NotApplicable), ("crds-match", Verdict::NotApplicable)]);
    assert_eq!((result.checks.len(), result.exit().code()), (10, 0));
}

#[test]
fn no_check_applies_to_an_empty_cluster_and_the_run_is_not_valid() {
    let result = empty().judge();
    assert_says(&result.checks[0], Verdict::Inconclusive, "has no HelmRelease");
    assert!(result.checks[1..].iter().all(|check| check.verdict == Verdict::NotApplicable), "{result:#?}");
    assert_eq!(result.exit().code(), 3);
}

#[test]
fn no_check_passes_over_a_gap_or_in_a_recording_that_was_cut_short() {
    for run in [clean().with_gap(watch("", "Secret"), 101.0, 115.0), clean().cut_short()] {
        for check in run.judge().checks {
            assert_eq!(check.verdict, Verdict::Inconclusive, "{check:#?}");
        }
    }
}

#[test]
fn a_gap_in_a_custom_kind_matters_only_at_the_ends_of_the_window() {
    let gap = |from, to| clean().with_gap(watch("example.com", "Widget"), from, to);
    assert_eq!(gap(11.0, 11.2).judge().exit().code(), 0);
    expect(&gap(9.0, 11.2), "green-means-working", Verdict::Inconclusive, "Widget");
    expect(&gap(11.0, 115.0), "green-means-working", Verdict::Inconclusive, "Widget");
    expect(&gap(120.0, END - 0.001), "second-render", Verdict::Inconclusive, "Widget");
}

#[test]
fn the_second_render_can_be_switched_off_and_is_labelled() {
    let checks = defaults::checks(Options { canary: true, second_render: false });
    assert!(checks.len() == 9 && checks.iter().all(|check| check.window.until.is_none()));
    expect(&clean(), "second-render", Verdict::Pass, "touches the cluster");
}

#[test]
fn a_gap_in_a_core_or_a_flux_kind_matters_anywhere_in_the_window() {
    for source in [watch("", "PersistentVolumeClaim"), watch("helm.toolkit.fluxcd.io", "HelmRelease")] {
        expect(&clean().with_gap(source, 50.0, 51.0), "state-survives", Verdict::Inconclusive, "gap");
    }
}

#[test]
fn no_check_passes_on_a_signal_that_was_never_recorded() {
    let mut run = clean();
    run.keeps = |event| !matches!(event, Event::ProcessStarted { .. } | Event::Scrape(_) | Event::Log(_));
    for name in ["no-hidden-failure", "workers-available", "one-transition"] {
        expect(&run, name, Verdict::Inconclusive, "no helm-controller was observed");
    }
    run.keeps = |event| !matches!(event, Event::Audit(_));
    expect(&run, "quiet-afterwards", Verdict::Inconclusive, "no audit entries");
}
