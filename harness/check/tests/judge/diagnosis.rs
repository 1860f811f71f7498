//! A failure is traced to the deepest object that has an error.

use serde_json::{Value, json};
use upgauge_model::check::{HoldMeasure, StateMode};
use upgauge_model::result::CheckResult;

use crate::hold_checks::hold;
use crate::run::*;
use crate::states::{EVENTUALLY, ready};

fn chain(result: &CheckResult) -> Vec<&str> {
    result.causes.iter().map(|cause| cause.object.as_str()).collect()
}

fn rendered(kind: &str, name: &str, mut more: Value) -> Value {
    more["metadata"]["labels"] =
        json!({"helm.toolkit.fluxcd.io/name": "app", "helm.toolkit.fluxcd.io/namespace": "a"});
    object("example.com/v1", kind, name, more)
}

fn owned(kind: &str, name: &str, owner: &str, mut more: Value) -> Value {
    more["metadata"]["ownerReferences"] = json!([{"uid": owner}]);
    object("v1", kind, name, more)
}

fn importing(running: &str, reason: &str, message: &str) -> Value {
    let conditions = [condition("Ready", "False", "", ""), condition("Running", running, reason, message)];
    rendered("Disk", "disk", json!({"status": {"conditions": conditions}}))
}

/// The release times out at 12.15 s, waiting for a disk whose import gets a 404.
fn stuck() -> Run {
    let mut run = Run::new(20.0, &["app"]);
    let message = "timeout waiting for: [Disk/a/disk status: 'InProgress']";
    run.time_out("app", 2.0, 10.0)
        .object(12.1, release("app", status("Ready", "False", "UpgradeFailed", message)));
    run.object(0.5, importing("False", "Error", "got 404"));
    run
}

#[test]
fn a_hold_is_traced_to_what_it_waited_for_as_of_its_end() {
    let mut run = stuck();
    run.object(0.5, rendered("Bystander", "first", status("Ready", "False", "Error", "not awaited")));
    run.object(
        0.5,
        owned("Helper", "deeper", "Bystander-first", status("Ready", "False", "Error", "not awaited")),
    );
    // The error is gone for a moment when the hold ends, and for good later.
    run.object(12.0, importing("True", "Restarted", "")).object(15.0, rendered("Disk", "disk", json!({})));
    let result = run.check(hold("app", HoldMeasure::Total, at_most(5.0)));
    assert_eq!(chain(&result), ["HelmRelease/a/app", "Disk/a/disk"]);
    assert_eq!(result.causes[1].detail, "Running=False (Error): got 404");
    assert_eq!(run.check(hold("app", HoldMeasure::Total, at_most(15.0))).causes, []);
}

#[test]
fn owners_lead_to_a_container_that_crashes() {
    let exit = json!({"terminated": {"exitCode": 1, "message": "no route"}});
    let container =
        json!({"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": exit});
    let mut run = stuck();
    run.object(0.5, owned("Claim", "claim", "Disk-disk", json!({})));
    run.object(
        0.5,
        owned("Pod", "pod", "Claim-claim", json!({"status": {"containerStatuses": [container]}})),
    );
    let result = run.check(hold("app", HoldMeasure::Total, at_most(5.0)));
    assert_eq!(chain(&result), ["HelmRelease/a/app", "Disk/a/disk", "Claim/a/claim", "Pod/a/pod"]);
    assert_eq!(
        result.causes[3].detail,
        "container main is in CrashLoopBackOff; it last exited with code 1: no route"
    );
}

#[test]
fn a_dependency_and_an_inventory_lead_to_a_quota_and_its_shortfall() {
    let refusal = "pods \"api-1\" is forbidden: exceeded quota: tenant, requested: requests.cpu=360m, \
                   used: requests.cpu=2145m, limited: requests.cpu=2400m";
    let conditions = [
        condition("Progressing", "False", "ProgressDeadlineExceeded", "timed out"),
        condition("ReplicaFailure", "True", "FailedCreate", refusal),
    ];
    let mut downstream = status("Ready", "False", "DependencyNotReady", "dependency 'a/base' is not ready");
    downstream["spec"] = json!({"dependsOn": [{"name": "base"}, {"name": "downstream"}]});
    let mut base = status("Ready", "False", "UpgradeFailed", "context deadline exceeded");
    base["status"]["inventory"] = json!({"entries": [{"id": "a_api_apps_Deployment", "v": "v1"}]});

    let mut run = Run::new(10.0, &[]);
    run.object(2.0, release("downstream", downstream)).object(2.0, release("base", base));
    run.object(2.0, object("apps/v1", "Deployment", "api", json!({"status": {"conditions": conditions}})));
    let result = run.check(ready("HelmRelease", "downstream", EVENTUALLY));
    assert_eq!(
        chain(&result),
        ["HelmRelease/a/downstream", "HelmRelease/a/base", "Deployment/a/api", "ResourceQuota/a/tenant"]
    );
    assert_eq!(result.causes[2].detail, format!("ReplicaFailure=True (FailedCreate): {refusal}"));
    assert!(result.causes[3].detail.starts_with("requests.cpu is 105m short"), "{result:?}");
}

#[test]
fn a_chart_leads_to_its_repository() {
    let source = |kind, more| object("source.toolkit.fluxcd.io/v1", kind, "source", more);
    let mut app = status("Ready", "False", "SourceNotReady", "");
    app["status"]["helmChart"] = json!("a/source");
    let mut chart = status("Ready", "False", "NoSourceArtifact", "");
    chart["spec"] = json!({"sourceRef": {"kind": "GitRepository", "name": "source"}});
    let mut run = Run::new(10.0, &[]);
    run.object(2.0, release("app", app)).object(2.0, source("HelmChart", chart));
    run.object(
        2.0,
        source("GitRepository", status("FetchFailed", "True", "GitOperationFailed", "no such tag")),
    );
    let result = run.check(ready("HelmRelease", "app", EVENTUALLY));
    assert_eq!(chain(&result), ["HelmRelease/a/app", "HelmChart/a/source", "GitRepository/a/source"]);
}

#[test]
fn queueing_is_traced_to_the_release_that_had_the_worker() {
    let mut run = stuck();
    run.workers = 1;
    run.object(4.0, release("victim", json!({}))).upgrade("victim", 12.15, 0.3);
    let result = run.check(hold("victim", HoldMeasure::Queueing, at_most(1.0)));
    assert_eq!(chain(&result), ["HelmRelease/a/victim", "HelmRelease/a/app", "Disk/a/disk"]);
    assert_eq!(result.release.as_deref(), Some("a/victim"));
}

#[test]
fn only_what_failed_alike_before_the_last_deploy_was_already_broken() {
    let upgraded_at = |t| {
        let mut run = stuck();
        run.deploy(1.1, true).deploy(t, true).moment(t, "upgrade").time_out("app", 13.0, 6.0);
        run.window.since = Some("upgrade".to_owned());
        run
    };
    let rule = || hold("app", HoldMeasure::Total, at_most(5.0));
    assert!(upgraded_at(12.5).check(rule()).already_broken);
    assert!(!upgraded_at(1.5).check(rule()).already_broken);
    assert!(!stuck().deploy(12.5, true).check(rule()).already_broken);

    let mut run = upgraded_at(1.5);
    assert!(run.check(ready("Disk", "disk", StateMode::Always)).already_broken);
    assert!(run.check(ready("Disk", "disk", EVENTUALLY)).already_broken);
    run.object(5.0, importing("False", "InvalidImage", "not an image"));
    assert!(!run.check(ready("Disk", "disk", EVENTUALLY)).already_broken);
}
