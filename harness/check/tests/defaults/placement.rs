//! The warnings of `stays-available` about rollouts that depend on the cluster's nodes.

use serde_json::{Value, json};

use crate::run::{Run, condition, object};
use crate::upgrade::{clean, rendered, with};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn node(name: &str) -> Value {
    let labels = json!({"kubernetes.io/hostname": name});
    with(
        object("v1", "Node", name, json!({"metadata": {"labels": labels}})),
        "/metadata/namespace",
        Value::Null,
    )
}

fn beside_web() -> Value {
    json!({REQUIRED: [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}]})
}

/// A pod of the Deployment `web`, or else of a Job.
fn pod(name: &str, node: &str, spec: &Value) -> Value {
    let (version, kind, owner) =
        if name == "hook" { ("batch/v1", "Job", "hook") } else { ("apps/v1", "ReplicaSet", "web-1") };
    let metadata = json!({
        "labels": {"app": "web", "pod-template-hash": "1"},
        "ownerReferences": [{"apiVersion": version, "kind": kind, "name": owner, "uid": owner, "controller": true}],
    });
    let status = json!({"conditions": [condition("PodScheduled", "True", "", "")]});
    with(
        object("v1", "Pod", name, json!({"metadata": metadata, "spec": spec, "status": status})),
        "/spec/nodeName",
        node,
    )
}

fn ended(name: &str, spec: &Value) -> Value {
    with(pod(name, "one", spec), "/status/phase", "Succeeded")
}

/// One old pod runs on the node `one`, and the node `two` comes at that time.
fn before(spec: &Value, max_unavailable: Value, two_at: f64) -> Run {
    let strategy = json!({"rollingUpdate": {"maxUnavailable": max_unavailable, "maxSurge": 1}});
    let deployment =
        rendered("apps/v1", "Deployment", "web", json!({"spec": {"replicas": 1, "strategy": strategy}}));
    let mut run = clean();
    run.object(1.0, node("one"))
        .object(two_at, node("two"))
        .object(4.0, deployment)
        .object(4.0, pod("old", "one", spec));
    run
}

fn warnings(run: &mut Run) -> Vec<String> {
    let check = upgauge_check::default_checks().into_iter().find(|it| it.name == "stays-available").unwrap();
    run.spec.checks = vec![check.check(None)];
    let findings = run.judge().checks.remove(0).findings;
    findings.into_iter().map(|it| format!("{} {} {}", it.verdict, it.object, it.message)).collect()
}

#[track_caller]
fn assert_warns(run: &mut Run, start: &str) {
    let found = warnings(run);
    assert!(matches!(&found[..], [only] if only.starts_with(&format!("warn {start}"))), "{found:?}");
}

#[test]
fn a_rollout_that_needs_a_spare_node_warns() {
    let port = json!({"containers": [{"ports": [{"containerPort": 80, "hostPort": 80}]}]});
    for spec in [json!({"affinity": {"podAntiAffinity": beside_web()}}), port] {
        let rollout = |max_unavailable: Value, two_at: f64| {
            let mut run = before(&spec, max_unavailable, two_at);
            run.object(21.0, pod("new", "two", &spec)).object(22.0, ended("old", &spec));
            run
        };
        assert_warns(
            &mut rollout(json!("25%"), 20.0),
            "Deployment/a/web needed 2 nodes on the way, and 1 before and after",
        );
        assert_eq!(warnings(&mut rollout(json!(1), 20.0)), [""; 0], "the old pod may go first");
        assert_eq!(warnings(&mut rollout(json!(0), 1.0)), [""; 0], "the node was there before");

        let mut grown = before(&spec, json!(0), 20.0);
        assert_eq!(
            warnings(grown.object(21.0, pod("new", "two", &spec))),
            [""; 0],
            "the node is still needed"
        );
        let mut hooked = before(&spec, json!(1), 20.0);
        assert_warns(
            hooked.object(21.0, pod("hook", "two", &spec)).object(22.0, ended("hook", &spec)),
            "Job/a/hook needed 2",
        );
    }
}

#[test]
fn a_move_to_other_nodes_needs_no_spare() {
    let spec = json!({"affinity": {"podAntiAffinity": beside_web()}});
    let mut run = before(&spec, json!(0), 20.0);
    run.object(21.0, pod("new", "two", &with(spec.clone(), "/nodeSelector/pool", "b")))
        .object(22.0, ended("old", &spec));
    assert_eq!(warnings(&mut run), [""; 0]);
}

#[test]
fn a_pod_that_shares_a_read_write_once_claim_warns_unless_it_is_tied_or_the_other_goes_first() {
    let spec = json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "uploads"}}]});
    let tied = with(spec.clone(), "/affinity/podAffinity", beside_web());
    let shared = |name: &str, new: &Value, mode: &str, max_unavailable: u32| {
        let volume = object("v1", "PersistentVolume", "disk", json!({"spec": {"accessModes": [mode]}}));
        let mut run = before(&spec, json!(max_unavailable), 1.0);
        run.object(3.0, with(volume, "/metadata/namespace", Value::Null));
        run.object(
            3.0,
            object("v1", "PersistentVolumeClaim", "uploads", json!({"spec": {"volumeName": "disk"}})),
        );
        run.object(21.0, pod(name, "one", new))
            .object(22.0, ended(if name == "hook" { name } else { "old" }, &spec));
        run
    };
    let own = "Deployment/a/web started a pod while another of its pods had PersistentVolumeClaim/a/uploads";
    assert_warns(&mut shared("new", &spec, "ReadWriteOnce", 0), own);
    assert_warns(
        &mut shared("hook", &spec, "ReadWriteOnce", 1),
        "Job/a/hook started a pod while Deployment/a/web had",
    );
    for (new, mode, max_unavailable) in
        [(&spec, "ReadWriteOnce", 1), (&spec, "ReadWriteMany", 0), (&tied, "ReadWriteOnce", 0)]
    {
        assert_eq!(warnings(&mut shared("new", new, mode, max_unavailable)), [""; 0], "{new} {mode}");
    }
}
