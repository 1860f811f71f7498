//! `green-means-working`.

use serde_json::{Value, json};
use upgauge_model::result::Verdict::{Fail, NotApplicable, Pass, Warn};

use crate::objects::{claim, deployment, owned_by, stateful};
use crate::run::{condition, object, status};
use crate::upgrade::{begun, clean, empty, expect, failed, kustomization, ready, rendered, with};

const GREEN: &str = "green-means-working";

fn stuck() -> Value {
    with(deployment("web", "files", "data"), "/status/availableReplicas", 0)
}

#[test]
fn an_unfinished_rollout_fails_and_is_traced_to_its_pod() {
    let web = deployment("web", "files", "data");
    let mut run = clean();
    expect(run.object(3.0, web.clone()), GREEN, Pass, "1 object");
    let crashing = json!({"name": "app", "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    let pod = object("v1", "Pod", "web-2", json!({"status": {"containerStatuses": [crashing]}}));
    expect(run.object(20.0, owned_by(pod, &web)), GREEN, Fail, "owns Pod/a/web-2, which is failing");
    let result =
        expect(run.object(20.0, with(web, "/status/replicas", 2)), GREEN, Fail, "has not rolled out");
    assert_eq!(result.causes.last().unwrap().object, "Pod/a/web-2");
}

#[test]
fn a_rollout_that_was_stuck_already_is_no_regression() {
    assert!(expect(clean().object(3.0, stuck()), GREEN, Warn, "already broken").already_broken);
}

#[test]
fn old_pods_may_stay_behind_a_partition() {
    let waiting = with(stateful("db", "data"), "/status/updatedReplicas", 0);
    expect(clean().object(20.0, waiting.clone()), GREEN, Fail, "0 updated");
    let partitioned = with(waiting, "/spec/updateStrategy/rollingUpdate/partition", 1);
    expect(clean().object(20.0, partitioned), GREEN, Pass, "");
}

#[test]
fn an_unbound_claim_fails_unless_it_waits_for_its_first_consumer() {
    let pending = with(with(claim("files"), "/status/phase", "Pending"), "/spec/storageClassName", "lazy");
    let mut run = clean();
    expect(run.object(20.0, pending), GREEN, Fail, "files is not bound, under HelmRelease/a/web");
    let class = json!({"volumeBindingMode": "WaitForFirstConsumer", "metadata": {"namespace": ""}});
    expect(run.object(2.0, object("storage.k8s.io/v1", "StorageClass", "lazy", class)), GREEN, Pass, "");
    let volumes = json!({"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "files"}}]}});
    expect(run.object(21.0, object("v1", "Pod", "user", volumes)), GREEN, Fail, "is not bound");
}

#[test]
fn a_custom_resource_that_reports_an_error_fails() {
    let conditions = [condition("Ready", "False", "", ""), condition("Running", "False", "Error", "got 404")];
    let disk = rendered(
        "cdi.kubevirt.io/v1beta1",
        "DataVolume",
        "disk",
        json!({"status": {"conditions": conditions}}),
    );
    expect(clean().object(20.0, disk), GREEN, Fail, "got 404");
}

#[test]
fn workloads_ready_counts_on_the_owner_of_a_release() {
    let owner = object("apps.example.com/v1", "App", "web", status("WorkloadsReady", "False", "Check", ""));
    let mut run = clean();
    run.object(20.0, owned_by(ready("web", "2.0.0", "old"), &owner)).object(20.0, owner);
    expect(&run, GREEN, Fail, "App/a/web has WorkloadsReady=False");
}

#[test]
fn a_release_is_looked_under_if_it_says_that_it_is_ready() {
    expect(begun().object(20.0, stuck()), GREEN, Fail, "has not rolled out");
    for since in [4.0, 20.0] {
        expect(begun().object(20.0, stuck()).object(since, failed("web", "1.0.0")), GREEN, NotApplicable, "");
    }
}

#[test]
fn a_kustomization_that_was_unhealthy_already_hides_nothing_new() {
    let inventory = json!([{"id": "a_web_apps_Deployment"}]);
    let apps = |status| with(kustomization(status, "", ""), "/status/inventory/entries", inventory.clone());
    for (before, verdict) in [("False", Fail), ("True", NotApplicable)] {
        expect(
            empty().object(3.0, apps(before)).object(20.0, apps("False")).object(20.0, stuck()),
            GREEN,
            verdict,
            "",
        );
    }
}

#[test]
fn each_kind_of_workload_is_stuck_in_its_own_way() {
    let job = |kind| rendered("batch/v1", "Job", "it", status(kind, "True", "BackoffLimitExceeded", ""));
    let pod = rendered("v1", "Pod", "it", json!({"status": {"phase": "Failed"}}));
    let counts = |available: u32| {
        json!({"observedGeneration": 1, "desiredNumberScheduled": 2, "currentNumberScheduled": 2,
               "updatedNumberScheduled": 2, "numberAvailable": available})
    };
    let daemons = |available| rendered("apps/v1", "DaemonSet", "it", json!({"status": counts(available)}));
    let old_pods = with(stateful("db", "data"), "/status/updatedReplicas", 0);
    for (workload, verdict) in [
        (job("Failed"), Fail),
        (job("FailureTarget"), Pass),
        (with(job("Failed"), "/metadata/annotations", json!({"helm.sh/hook": "test"})), Pass),
        (pod, Fail),
        (daemons(1), Fail),
        (daemons(2), Pass),
        (with(stuck(), "/metadata/deletionTimestamp", "now"), Pass),
        (with(old_pods.clone(), "/spec/paused", true), Pass),
        (with(old_pods, "/spec/updateStrategy/type", "OnDelete"), Pass),
    ] {
        expect(clean().object(20.0, workload), GREEN, verdict, "");
    }
}

#[test]
fn neither_a_pod_that_was_replaced_nor_another_release_counts_against_its_owner() {
    let owner = rendered("example.com/v1", "App", "it", json!({}));
    for part in
        [object("v1", "Pod", "first-try", json!({"status": {"phase": "Failed"}})), failed("child", "1.0.0")]
    {
        expect(clean().object(20.0, owner.clone()).object(20.0, owned_by(part, &owner)), GREEN, Pass, "");
    }
}
