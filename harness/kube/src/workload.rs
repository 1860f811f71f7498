//! Objects that run pods, and how far their rollouts have come.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::api::apps::v1::{DaemonSetStatus, DeploymentStatus, ReplicaSetStatus, StatefulSetStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use serde::Deserialize;
use serde_json::Value;

use crate::object::{self, condition, text, view};

/// The kinds of the group `apps` that keep pods running and replace them when their template changes.
pub const KINDS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

/// Whether none of the pod's containers will run again.
pub fn pod_has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

/// The `metadata` and `spec` of the pods that the object makes. A pod is its own template.
pub fn pod_template(object: &Value) -> Option<&Value> {
    let template = match text(object, "/kind") {
        "Pod" => object,
        "CronJob" => &object["spec"]["jobTemplate"]["spec"]["template"],
        _ => &object["spec"]["template"],
    };
    template["spec"].is_object().then_some(template)
}

/// Whether the labels of an object or a template fit the selector. An empty selector takes everything.
pub fn selects(selector: &LabelSelector, labelled: &Value) -> bool {
    let meets = |it: &LabelSelectorRequirement| {
        let value = object::label(labelled, &it.key);
        let listed = it.values.iter().flatten().any(|listed| Some(listed.as_str()) == value);
        match it.operator.as_str() {
            "In" => listed,
            "NotIn" => !listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    let has = |labels: &BTreeMap<String, String>| {
        labels.iter().all(|(name, value)| object::label(labelled, name) == Some(value))
    };
    selector.match_labels.iter().all(has) && selector.match_expressions.iter().flatten().all(meets)
}

/// What the specs of the workload kinds share. Their pod templates, which are most of them, are not read.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: Option<i32>,
    paused: bool,
}

/// A workload's pods, as its controller has counted them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rollout {
    pub wanted: i32,
    pub present: i32,
    pub updated: i32,
    pub ready: i32,
    /// It is paused or has the strategy `OnDelete`, so old pods stay until someone acts.
    pub manual: bool,
    /// As kstatus decides it, but for a paused workload, which helm-controller does not wait for.
    pub done: bool,
}

impl Rollout {
    /// Of a Deployment, a StatefulSet, a DaemonSet or a ReplicaSet.
    pub fn of(workload: &Value) -> Option<Self> {
        let (kind, status) = (text(workload, "/kind"), &workload["status"]);
        let spec = || view::<Spec>(&workload["spec"]);
        let replicas = || spec().replicas.or(Some(1));
        let counts = match (object::group(workload), kind) {
            ("apps", "Deployment") => {
                let it: DeploymentStatus = view(status);
                [replicas(), it.replicas, it.updated_replicas, it.available_replicas]
            }
            ("apps", "StatefulSet") => {
                let it: StatefulSetStatus = view(status);
                // For this kind alone, kstatus does not wait for `minReadySeconds`.
                [
                    replicas(),
                    Some(it.replicas),
                    it.updated_replicas,
                    it.ready_replicas.or(it.available_replicas),
                ]
            }
            ("apps", "DaemonSet") => {
                let it: DaemonSetStatus = view(status);
                let (wanted, present) = (it.desired_number_scheduled, it.current_number_scheduled);
                [Some(wanted), Some(present), it.updated_number_scheduled, it.number_available]
            }
            ("apps", "ReplicaSet") => {
                let it: ReplicaSetStatus = view(status);
                [replicas(), Some(it.replicas), it.fully_labeled_replicas, it.available_replicas]
            }
            _ => return None,
        };
        let [wanted, present, updated, ready] = counts.map(Option::unwrap_or_default);
        let (paused, strategy) = (spec().paused, &workload["spec"]["updateStrategy"]);
        let on_delete = strategy["type"] == "OnDelete";
        let partition = strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
        let observed = status["observedGeneration"].as_i64().is_some_and(|observed| {
            observed >= workload["metadata"]["generation"].as_i64().unwrap_or_default()
        });
        let counted = i64::from(updated) + partition >= wanted.into() && ready >= wanted && present <= wanted;
        let announced = condition(workload, "Available").is_none_or(|it| it["status"] == "True")
            && condition(workload, "Progressing").is_none_or(|it| it["reason"] == "NewReplicaSetAvailable");
        let done = paused || observed && (counted && announced || on_delete && kind == "StatefulSet");
        Some(Self { wanted, present, updated, ready, manual: paused || on_delete, done })
    }

    /// Every pod works, and the controller will replace no more. Old pods may be waiting for a person.
    pub fn has_settled(&self) -> bool {
        self.ready >= self.wanted && (self.done || self.manual)
    }
}

impl fmt::Display for Rollout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { wanted, present, updated, ready, .. } = self;
        write!(f, "{wanted} wanted, {present} present, {updated} updated, {ready} available")
    }
}
