//! When the end of a wait is certain, and when it only looks so.

use std::sync::Arc;

use serde_json::{Value, json};
use upgauge_api::resource::HELM_RELEASE;
use upgauge_api::{Change, Objects, Resource};
use upgauge_model::recording::Fate;
use upgauge_runner::Outlook;

static KUSTOMIZATION: Resource =
    Resource::namespaced("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations");
static JOB: Resource = Resource::namespaced("batch/v1", "Job", "jobs");
static POD: Resource = Resource::namespaced("v1", "Pod", "pods");

/// A Kustomization that waits for a release, which waits for a Job, whose pod is refused.
struct Scene {
    kustomization: Value,
    release: Value,
    job: Value,
    pods: Vec<Value>,
}

fn object(resource: &Resource, applied_by: &str, spec: Value, status: Value) -> Value {
    let labels = ["name", "namespace"].map(|key| (format!("{applied_by}.toolkit.fluxcd.io/{key}"), "app"));
    let metadata =
        json!({"namespace": "app", "name": "app", "generation": 2, "labels": Value::from_iter(labels)});
    json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec, "status": status})
}

fn condition(kind: &str, status: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "message": message, "observedGeneration": 2})
}

impl Scene {
    fn new() -> Self {
        let waiting = json!({"waiting": {"reason": "CreateContainerConfigError", "message": "no such key"}});
        let mut pod = object(&POD, "none", json!({}), json!({"containerStatuses": [{"state": waiting}]}));
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "app"}]);
        let checking =
            json!({"conditions": [condition("Ready", "Unknown", ""), condition("Healthy", "Unknown", "")]});
        let acting = json!({
            "lastAttemptedGeneration": 2,
            "history": [{"version": 1}],
            "conditions": [condition("Ready", "Unknown", "Running 'upgrade' action")],
        });
        Self {
            kustomization: object(&KUSTOMIZATION, "none", json!({"interval": "1h", "wait": true}), checking),
            release: object(&HELM_RELEASE, "kustomize", json!({}), acting),
            job: object(&JOB, "helm", json!({}), json!({})),
            pods: vec![pod],
        }
    }

    /// Nothing while the end is open.
    fn fates(&self, outlook: &mut Outlook) -> Option<Vec<(Fate, String)>> {
        let mut objects = Objects::default();
        objects.update(&KUSTOMIZATION, Change::Listed(vec![self.kustomization.clone()]));
        objects.update(&HELM_RELEASE, Change::Listed(vec![self.release.clone()]));
        objects.update(&JOB, Change::Listed(vec![self.job.clone()]));
        objects.update(&POD, Change::Listed(self.pods.clone()));
        let mut running = [&self.kustomization, &self.release].map(|it| Arc::new(it.clone())).to_vec();
        running.retain(|it| it["status"]["conditions"][0]["status"] == "Unknown");
        Some(outlook.of(&objects, running).ok()?.into_iter().map(|it| (it.fate, it.message)).collect())
    }
}

fn changed(change: impl FnOnce(&mut Scene)) -> Option<Vec<(Fate, String)>> {
    let mut scene = Scene::new();
    change(&mut scene);
    scene.fates(&mut Outlook::new(true))
}

#[test]
fn a_wait_for_a_refused_pod_is_a_timeout() {
    let timeout = |why: &str| Some(vec![(Fate::Timeout, format!("Pod/app/app can never start: {why}"))]);
    assert_eq!(changed(|_| {}), timeout("no such key"));
    let unmounted = condition("Ready", "False", "containers with unready status: [app]: no such volume");
    assert_eq!(
        changed(|it| it.pods[0]["status"] = json!({"conditions": [unmounted]})),
        timeout("no such volume")
    );
    let hook = json!({"namespace": "app", "name": "app", "annotations": {"helm.sh/hook": "pre-upgrade"}});
    assert_eq!(changed(|it| it.job["metadata"] = hook), timeout("no such key"));
}

#[test]
fn it_is_not_while_anything_else_may_happen() {
    let starting =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "app", "name": "other"}});
    assert_eq!(changed(|it| it.pods.push(starting)), None);
    assert_eq!(
        changed(|it| it.kustomization["status"]["conditions"][1] = json!({})),
        None,
        "it is still applying"
    );
    let failed = json!([condition("Ready", "False", "")]);
    assert_eq!(changed(|it| it.kustomization["status"]["conditions"] = failed), None, "it will retry");
    assert_eq!(changed(|it| it.release["metadata"]["generation"] = 3.into()), None, "it has newer inputs");
    assert_eq!(changed(|it| it.job["metadata"]["labels"] = json!({})), None, "the pod is not the release's");
    assert_eq!(changed(|it| it.release["spec"]["timeout"] = "30s".into()), None);
    assert_eq!(Scene::new().fates(&mut Outlook::new(false)), None);
}

#[test]
fn ten_revisions_are_a_loop_unless_they_are_retries() {
    let at = |outlook: &mut Outlook, revision: u64, failures: u64| {
        let mut scene = Scene::new();
        scene.release["status"]["history"][0]["version"] = revision.into();
        scene.release["status"]["upgradeFailures"] = failures.into();
        scene.fates(outlook).map(|fates| fates[0].0)
    };
    let outlook = &mut Outlook::new(false);
    assert_eq!([5, 14, 15].map(|revision| at(outlook, revision, 0)), [None, None, Some(Fate::Loop)]);
    let outlook = &mut Outlook::new(false);
    assert_eq!(
        [(5, 0), (25, 10), (26, 0)].map(|(revision, failures)| at(outlook, revision, failures)),
        [None; 3]
    );
}
