//! What a time scale changes, and which scales are refused.

use serde_json::json;
use upgauge_model::scenario::Options;

use crate::project::{CONFIG_MAP, Project, actions, applied, applying};

fn release(spec: &str) -> String {
    format!("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: a}}\nspec: {spec}\n")
}

#[test]
fn placeholders_scale() {
    let data = "data:\n  - ${timeout:limit}\n  - ${delay:30s}\n  - ${seconds:61s}\n  - ${seconds:10m}";
    let project =
        applying("timeScale: 60\nparameters: {limit: {default: 90m}}", format!("{CONFIG_MAP}{data}"));
    assert_eq!(applied(&project.plan())["data"], json!(["1m30s", "500ms", 2, 10]));
}

#[test]
fn a_release_is_scaled_once() {
    let spec = "{interval: 10s, install: {timeout: '${timeout:20m}', strategy: {name: RetryOnFailure}}, \
                upgrade: {timeout: 1h, strategy: {name: RetryOnFailure, retryInterval: 15s}}, values: {timeout: 1h}}";
    let expected = json!({
        "interval": "1s", "timeout": "10s", "values": {"timeout": "1h"},
        "install": {"timeout": "40s", "strategy": {"name": "RetryOnFailure", "retryInterval": "10s"}},
        "upgrade": {"timeout": "2m", "strategy": {"name": "RetryOnFailure", "retryInterval": "500ms"}},
    });
    assert_eq!(applied(&applying("timeScale: 30", release(spec)).plan())["spec"], expected);
}

#[test]
fn a_patch_gains_a_timeout_only_if_it_removes_one() {
    let project = Project::new(
        "timeScale: 30
steps:
  - apply: {patch: HelmRelease/a, merge: {spec: {interval: 5m}}}
  - apply: {patch: HelmRelease/a, merge: {spec: {timeout: null}}}
  - apply: {patch: Kustomization/a, merge: {spec: {retryInterval: 1m}}}
  - apply: {patch: HelmRelease.example.com/a, merge: {spec: {timeout: 1h}}}",
    );
    let specs: Vec<_> =
        actions(&project.plan()).iter().map(|action| action["patch"]["patch"]["spec"].clone()).collect();
    let expected =
        json!([{"interval": "10s"}, {"timeout": "10s"}, {"retryInterval": "2s"}, {"timeout": "1h"}]);
    assert_eq!(json!(specs), expected);
}

#[test]
fn a_refused_scale_names_the_largest_that_works_for_everything() {
    let head = "timeScale: 100\nchecks: [{name: c, hold: {release: a/b, total: 50s}}]";
    let project = applying(head, release("{interval: 1h}"));
    assert!(project.problem().cause.ends_with("the largest scale that works is 25"));
    let at = |scale| project.load(&Options { time_scale: Some(scale), ..Options::default() });
    assert!(at(25.0).is_ok() && at(25.1).is_err() && at(0.0).is_err() && at(f64::NAN).is_err());
    assert!(applying("timeScale: 31", release("{interval: 1h}")).problem().cause.ends_with("works is 30"));
}

#[test]
fn nothing_is_refused_or_changed_at_scale_one() {
    let project = applying(
        "checks: [{name: c, hold: {release: a/b, total: 1s}}]",
        release("{interval: 90s, timeout: 3s}"),
    );
    assert_eq!(applied(&project.plan())["spec"], json!({"interval": "90s", "timeout": "3s"}));
}

#[test]
fn deadlines_scale_and_gain_a_minute() {
    let steps = "timeScale: 60\nsteps: [{fault: undo}, {fault: undo, deadline: 2h}, {soak: 5m}, {soak: '${delay:5m}'}]";
    let deadlines: Vec<f64> = Project::new(steps).plan().steps.iter().map(|step| step.deadline).collect();
    assert_eq!(deadlines, [90.0, 180.0, 65.0, 65.0]);
}

#[test]
fn a_commit_is_scaled_outside_its_charts() {
    let template = "{{ if .Values.x }}${not-ours}{{ end }}";
    let steps = "timeScale: 60\nsteps:\n  - apply: {commit: apps, write: {.: repo}, tag: v1.0}\n  \
                 - apply: {commit: apps, write: {chart/templates/b.yaml: repo/chart/templates/a.yaml}}";
    let plan = Project::new(steps)
        .file("repo/release.yaml", release("{interval: 5m, timeout: 10m, values: {answer: 'no'}}"))
        .file("repo/chart/Chart.yaml", "name: a")
        .file("repo/chart/templates/a.yaml", template)
        .plan();
    let text = |step: usize, path: &str| match &plan.steps[step].action {
        upgauge_model::plan::Action::Commit(commit) => {
            String::from_utf8(commit.write[path].0.clone()).unwrap()
        }
        other => panic!("{other:?}"),
    };
    let written = text(0, "release.yaml");
    assert!(written.contains("\"no\""), "{written}");
    let spec = &upgauge_model::yaml::documents(&written).unwrap()[0]["spec"];
    assert_eq!((&spec["interval"], &spec["timeout"]), (&json!("5s"), &json!("10s")));
    assert_eq!([text(0, "chart/templates/a.yaml"), text(1, "chart/templates/b.yaml")], [template; 2]);
}
