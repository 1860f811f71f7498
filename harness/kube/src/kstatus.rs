//! What kstatus, and so Flux's waiter, makes of an object.

use serde_json::Value;

use crate::object::{self, condition, describe, is_deleting, is_true, items, text, view};
use crate::workload::{Rollout, pod_has_ended, selects};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Current,
    InProgress(String),
    /// A waiter that fails fast gives up on it.
    Failed(String),
}

impl Status {
    pub fn unless(current: bool, why: &str) -> Self {
        if current { Self::Current } else { Self::InProgress(why.to_owned()) }
    }
}

/// Whether the status of an object of this kind depends on that of its pods.
pub fn reads_pods(group: &str, kind: &str) -> bool {
    group == "apps" && matches!(kind, "StatefulSet" | "ReplicaSet")
}

/// Set while the object's controller has yet to see its spec. That goes before any other rule.
pub fn unobserved(object: &Value) -> Option<Status> {
    let (generation, observed) = (&object["metadata"]["generation"], &object["status"]["observedGeneration"]);
    (generation.is_number() && observed.is_number() && generation != observed)
        .then(|| Status::InProgress(format!("generation {generation} has not been observed")))
}

/// The object's own pods are sought among `pods`, which is read only if they matter. A Job has to complete.
pub fn status<'a>(object: &Value, pods: impl IntoIterator<Item = &'a Value>) -> Status {
    let with = |kind: &str, statuses: &[&str]| {
        condition(object, kind).filter(|it| statuses.contains(&text(it, "/status"))).map(describe)
    };
    let generic = unobserved(object)
        .or_else(|| is_deleting(object).then(|| Status::InProgress("it is being deleted".to_owned())))
        .or_else(|| with("Reconciling", &["True"]).map(Status::InProgress))
        .or_else(|| with("Stalled", &["True"]).map(Status::Failed));
    let status = (generic.or_else(|| built_in(object)))
        .unwrap_or_else(|| with("Ready", &["False", "Unknown"]).map_or(Status::Current, Status::InProgress));
    if matches!(status, Status::InProgress(_)) && reads_pods(object::group(object), text(object, "/kind")) {
        let (selector, namespace) = (view(&object["spec"]["selector"]), &object["metadata"]["namespace"]);
        let is_own = |pod: &&Value| pod["metadata"]["namespace"] == *namespace && selects(&selector, pod);
        if let Some(pod) = pods.into_iter().filter(is_own).find(|pod| crashes(pod) && !is_deleting(pod)) {
            return Status::Failed(format!("its pod {} keeps crashing", text(pod, "/metadata/name")));
        }
    }
    status
}

fn crashes(pod: &Value) -> bool {
    let statuses = items(pod, "/status/containerStatuses");
    statuses.iter().any(|container| container["state"]["waiting"]["reason"] == "CrashLoopBackOff")
}

/// By the rule of the object's own kind, if it has one.
pub fn built_in(object: &Value) -> Option<Status> {
    let reason = |kind: &str| condition(object, kind).map_or("", |it| text(it, "/reason"));
    let failed = |why: &str| Status::Failed(why.to_owned());
    let phase = text(object, "/status/phase");
    Some(match (object::group(object), text(object, "/kind")) {
        ("", "PersistentVolumeClaim") => Status::unless(phase == "Bound", "it is not bound"),
        ("", "Service") => Status::unless(
            object["spec"]["type"] != "LoadBalancer" || !text(object, "/spec/clusterIP").is_empty(),
            "it has no cluster IP",
        ),
        ("", "Pod") if pod_has_ended(object) || is_true(object, "Ready") => Status::Current,
        ("", "Pod") if reason("PodScheduled") == "Unschedulable" => failed("it cannot be scheduled"),
        ("", "Pod") if crashes(object) => failed("it keeps crashing"),
        ("", "Pod") => Status::InProgress("it is not Ready".to_owned()),
        ("batch", "Job") if is_true(object, "Failed") => failed("it has failed"),
        ("batch", "Job") => Status::unless(is_true(object, "Complete"), "it has not completed"),
        ("apiextensions.k8s.io", _) => {
            Status::unless(is_true(object, "Established"), "it is not established")
        }
        _ => match Rollout::of(object)? {
            Rollout { done: true, .. } => Status::Current,
            _ if reason("Progressing") == "ProgressDeadlineExceeded" => {
                failed("its progress deadline has passed")
            }
            rollout => Status::InProgress(format!("it has not rolled out ({rollout})")),
        },
    })
}
