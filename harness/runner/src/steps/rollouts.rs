//! The rollouts that no release waits for, and how long each may stand still before it counts as stuck.

use std::time::Duration;

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_api::resource::POD;
use upgauge_kube::object::{Key, condition, is_deleting, is_true, items, text, view};
use upgauge_kube::scheduling::{PODS_LABEL, SIMULATED};
use upgauge_kube::selector::Selector;
use upgauge_kube::workload::{self, Rollout, selects};

/// Kubernetes' default for `progressDeadlineSeconds`.
const PROGRESS_DEADLINE: f64 = 600.0;

/// The kubelet's back-off puts the third restart about half a minute after the first crash.
const CRASHES: u64 = 3;

/// The workloads, claims and namespaces that are still on their way.
pub fn unfinished(objects: &Objects) -> Vec<(Key, Option<Rollout>)> {
    let workloads = workload::KINDS.map(|kind| Selector::all("apps", kind));
    let workloads = workloads.iter().flat_map(|kind| objects.select(kind)).map(|it| (it, Rollout::of(it)));
    let others = ["PersistentVolumeClaim", "Namespace"].map(|kind| Selector::all("", kind));
    let others = others.iter().flat_map(|kind| objects.select(kind));
    let rolling = workloads.filter(|(_, rollout)| rollout.is_some_and(|it| !it.has_settled()));
    let changing = others.filter(|it| it["status"]["phase"] == "Pending" || is_deleting(it));
    rolling.chain(changing.map(|it| (it, None))).map(|(it, rollout)| (Key::of(it), rollout)).collect()
}

/// For how long the object may show no progress, beyond the time that controllers take to act.
pub fn allowance(objects: &Objects, key: &Key, time_scale: f64) -> Duration {
    let Some(workload) = objects.by_key(key).filter(|_| key.group == "apps") else { return Duration::ZERO };
    let spec = &workload["spec"];
    let seconds = match unready_pods(objects, workload).first() {
        None => spec["minReadySeconds"].as_f64().unwrap_or(0.0),
        Some(pod) if is_starting(pod) => {
            spec["progressDeadlineSeconds"].as_f64().unwrap_or(PROGRESS_DEADLINE).min(PROGRESS_DEADLINE)
                / time_scale
        }
        Some(_) => 0.0,
    };
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// Whether a real pod of it is not ready, and has not crashed so often that it is taken to go on crashing.
pub fn may_yet_start(objects: &Objects, key: &Key) -> bool {
    let Some(workload) = objects.by_key(key).filter(|_| key.group == "apps") else { return true };
    let is_hopeless = |pod: &&Value| {
        let mut statuses = ["/status/initContainerStatuses", "/status/containerStatuses"]
            .into_iter()
            .flat_map(|it| items(pod, it));
        pod["spec"]["nodeSelector"][PODS_LABEL] == SIMULATED
            || statuses.any(|it| it["restartCount"].as_u64() >= Some(CRASHES))
    };
    let pods = unready_pods(objects, workload);
    pods.is_empty() || !pods.iter().all(is_hopeless)
}

fn unready_pods<'a>(objects: &'a Objects, workload: &Value) -> Vec<&'a Value> {
    let (selector, namespace) = (view(&workload["spec"]["selector"]), &workload["metadata"]["namespace"]);
    let pods = objects.all(&POD).map(AsRef::as_ref).filter(|pod| pod["metadata"]["namespace"] == *namespace);
    pods.filter(|pod| selects(&selector, pod) && !is_deleting(pod) && !is_true(pod, "Ready")).collect()
}

/// Its containers run for the first time, and the kubelet has no complaint beyond naming the unready ones.
fn is_starting(pod: &Value) -> bool {
    let complaint = condition(pod, "Ready").map_or("", |ready| text(ready, "/message"));
    let runs = |it: &Value| it["state"]["running"].is_object() && it["restartCount"] == 0;
    pod["status"]["phase"] == "Running"
        && items(pod, "/status/containerStatuses").iter().all(runs)
        && (complaint.is_empty() || complaint.ends_with(']'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::{Change, Resource};

    use super::*;

    static DEPLOYMENT: Resource = Resource::namespaced("apps/v1", "Deployment", "deployments");

    #[test]
    fn only_a_rollout_that_can_finish_is_given_time() {
        let seconds = |ready: &str, state: Value| {
            let metadata = json!({"namespace": "ns", "name": "app"});
            let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"minReadySeconds": 45}});
            let status = json!({
                "phase": "Running",
                "conditions": [{"type": "Ready", "status": ready}],
                "containerStatuses": [{"state": state, "restartCount": 0}],
            });
            let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": status});
            let mut objects = Objects::default();
            objects.update(&DEPLOYMENT, Change::Listed(vec![deployment]));
            objects.update(&POD, Change::Listed(vec![pod]));
            allowance(&objects, &unfinished(&objects)[0].0, 10.0).as_secs()
        };
        assert_eq!(seconds("True", json!({"running": {}})), 45);
        assert_eq!(seconds("False", json!({"running": {}})), 60);
        assert_eq!(seconds("False", json!({"waiting": {"reason": "CrashLoopBackOff"}})), 0);
    }
}
