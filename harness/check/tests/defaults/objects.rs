//! `state-survives`.

use serde_json::{Value, json};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{Fail, NotApplicable, Pass, Warn};

use crate::run::object;
use crate::upgrade::{clean, expect, rendered, with};

const STATE: &str = "state-survives";

pub fn claim(name: &str) -> Value {
    rendered("v1", "PersistentVolumeClaim", name, json!({"status": {"phase": "Bound"}}))
}

pub fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let status =
        json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
    rendered("apps/v1", kind, name, json!({"spec": with(spec, "/replicas", 1), "status": status}))
}

pub fn stateful(name: &str, template: &str) -> Value {
    let pod = json!({"containers": [{"volumeMounts": [{"name": template}]}]});
    let spec = json!({"volumeClaimTemplates": [{"metadata": {"name": template}}], "template": {"spec": pod}});
    workload("StatefulSet", name, spec)
}

pub fn deployment(name: &str, claim: &str, mount: &str) -> Value {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
    let pod = json!({"volumes": volumes, "containers": [{"volumeMounts": [{"name": mount}]}]});
    workload("Deployment", name, json!({"template": {"spec": pod}}))
}

pub fn owned_by(child: Value, owner: &Value) -> Value {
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
fn a_bare_pod_and_a_cron_job_use_a_claim_and_what_comes_and_goes_does_not() {
    let pod = deployment("web", "files", "data")["spec"]["template"]["spec"].clone();
    let user = |kind, path| with(object("v1", kind, "user", json!({})), path, pod.clone());
    let hook = |it| with(it, "/metadata/annotations", json!({"helm.sh/hook": "pre-install"}));
    for (user, verdict) in [
        (user("Pod", "/spec"), Fail),
        (user("CronJob", "/spec/jobTemplate/spec/template/spec"), Fail),
        (user("Job", "/spec/template/spec"), Pass),
        (owned_by(user("Pod", "/spec"), &claim("other")), Pass),
        (hook(user("Pod", "/spec")), Pass),
    ] {
        let mut run = clean();
        expect(
            run.object(3.0, claim("files")).object(3.0, user.clone()).event(20.0, Event::Deleted(user)),
            STATE,
            verdict,
            "",
        );
    }
}
