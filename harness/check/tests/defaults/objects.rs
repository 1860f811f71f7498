//! `state-survives`, `green-means-working` and `crds-match`.

use serde_json::{Value, json};
use upgauge_model::recording::{ChartCrd, Event};
use upgauge_model::result::Verdict::{Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::run::{Run, condition, object, status};
use crate::upgrade::{clean, expect, ready, rendered, with};

const STATE: &str = "state-survives";
const GREEN: &str = "green-means-working";

fn claim(name: &str) -> Value {
    rendered("v1", "PersistentVolumeClaim", name, json!({"status": {"phase": "Bound"}}))
}

fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let status =
        json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
    rendered("apps/v1", kind, name, json!({"spec": with(spec, "/replicas", 1), "status": status}))
}

fn stateful(name: &str, template: &str) -> Value {
    let pod = json!({"containers": [{"volumeMounts": [{"name": template}]}]});
    let spec = json!({"volumeClaimTemplates": [{"metadata": {"name": template}}], "template": {"spec": pod}});
    workload("StatefulSet", name, spec)
}

fn deployment(name: &str, claim: &str, mount: &str) -> Value {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
    let pod = json!({"volumes": volumes, "containers": [{"volumeMounts": [{"name": mount}]}]});
    workload("Deployment", name, json!({"template": {"spec": pod}}))
}

fn owned_by(child: Value, owner: &Value) -> Value {
    let reference =
        json!({"kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]});
    with(child, "/metadata/ownerReferences", json!([reference]))
}

#[test]
fn what_holds_data_must_not_go_or_be_replaced() {
    for (api_version, kind) in [
        ("v1", "PersistentVolumeClaim"),
        ("v1", "PersistentVolume"),
        ("v1", "Namespace"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ] {
        let it = object(api_version, kind, "it", json!({}));
        let mut run = clean();
        expect(run.object(3.0, it.clone()), STATE, Pass, "1 object survived");
        let going = with(it.clone(), "/metadata/deletionTimestamp", "now");
        expect(run.object(20.0, going), STATE, Fail, "marked for deletion");
        expect(run.event(21.0, Event::Deleted(it.clone())), STATE, Fail, "was deleted at 20.00 s");
        expect(run.object(22.0, with(it, "/metadata/uid", "other")), STATE, Fail, "came back with a new UID");
    }
}

#[test]
fn the_ephemeral_claim_of_a_pod_may_go() {
    let scratch = owned_by(claim("scratch"), &object("v1", "Pod", "web-1", json!({})));
    expect(
        clean().object(3.0, scratch.clone()).event(20.0, Event::Deleted(scratch)),
        STATE,
        NotApplicable,
        "",
    );
}

#[test]
fn a_renamed_claim_template_or_stateful_set_leaves_its_data_behind() {
    let mut run = clean();
    run.object(3.0, claim("data-db-0")).object(3.0, stateful("db", "data"));
    expect(&run, STATE, Pass, "");
    expect(run.clone().object(20.0, stateful("db", "store")), STATE, Fail, "data-db-0 is no longer used by");
    run.event(20.0, Event::Deleted(stateful("db", "data"))).object(20.0, stateful("database", "data"));
    expect(&run, STATE, Fail, "is used by nothing");
}

#[test]
fn a_claim_must_stay_mounted_though_its_workload_may_be_renamed() {
    let mut run = clean();
    run.object(3.0, claim("files")).object(3.0, deployment("web", "files", "data"));
    for changed in [deployment("web", "files-2", "data"), deployment("web", "files", "other")] {
        expect(run.clone().object(20.0, changed), STATE, Fail, "no longer used by Deployment/a/web");
    }
    run.event(20.0, Event::Deleted(deployment("web", "files", "data")));
    expect(run.object(20.0, deployment("site", "files", "data")), STATE, Pass, "");
}

#[test]
fn a_secret_whose_content_changes_warns() {
    let secret = |digest: &str| object("v1", "Secret", "db", json!({"data": {"password": digest}}));
    expect(
        clean().object(3.0, secret("a")).object(20.0, secret("b")),
        STATE,
        Warn,
        "changed at /data/password",
    );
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
    let stuck = with(deployment("web", "files", "data"), "/status/availableReplicas", 0);
    assert!(expect(clean().object(3.0, stuck), GREEN, Warn, "already broken").already_broken);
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

fn crd(shipped: &str, live: Option<&str>) -> ChartCrd {
    let spec = |schema: &str| json!({"versions": [{"schema": schema}]});
    ChartCrd {
        name: "w.example.com".into(),
        shipped: spec(shipped),
        live: live.map(spec),
        ..ChartCrd::default()
    }
}

fn ships(at: f64, crd: ChartCrd, mut run: Run) -> Run {
    run.event(at, Event::ChartCrds { release: "a/web".into(), crds: vec![crd], error: None }).clone()
}

#[test]
fn a_live_crd_must_be_the_charts() {
    let check = |crd, verdict, words| expect(&ships(106.0, crd, clean()), "crds-match", verdict, words);
    check(crd("new", Some("new")), Pass, "1 CRD");
    check(crd("new", Some("old")), Fail, "differs from the live one at /spec/versions/0/schema");
    check(crd("new", None), Fail, "is not in the cluster");
    check(ChartCrd { refused: Some("v1 is stored".into()), ..crd("new", Some("new")) }, Fail, "v1 is stored");
    check(ChartCrd { optional: true, ..crd("new", None) }, NotApplicable, "");
}

#[test]
fn a_crd_was_broken_already_only_if_the_chart_ships_the_same_one() {
    let stale =
        |old| ships(106.0, crd("new", Some("ancient")), ships(9.5, crd(old, Some("ancient")), clean()));
    expect(&stale("new"), "crds-match", Warn, "already broken");
    expect(&stale("old"), "crds-match", Fail, "differs");
}

#[test]
fn a_chart_that_could_not_be_read_decides_nothing() {
    let unread = Event::ChartCrds { release: "a/web".into(), crds: Vec::new(), error: Some("404".into()) };
    expect(clean().event(106.0, unread), "crds-match", Inconclusive, "is not known: 404");
}
