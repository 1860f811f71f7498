//! Whatever makes pods, with the pods that it has. A ReplicaSet or a Job that has an owner speaks through it.

use k8s_openapi::api::core::v1::{Container, ContainerPort, PodSpec};

use serde_json::Value;

use crate::object::{Key, is_true, items, text, view};
use crate::origin::is_hook;
use crate::workload::{pod_has_ended, pod_template};

pub struct Workload<'a> {
    pub key: Key,
    pub object: &'a Value,
    /// The `metadata` and the `spec` of its pods.
    pub template: &'a Value,
    pub spec: PodSpec,
    /// Where the object has `spec`.
    pub path: &'static str,
    pub activity: Activity,
    /// Those that have not ended and are not being deleted.
    pub pods: Vec<&'a Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    LongRunning,
    /// A CronJob, or a Job that has not finished.
    Batch,
    /// Scaled to zero, or suspended.
    Idle,
    /// A Job or a pod that Helm runs at one point of a release.
    Hook,
    Finished,
}

impl<'a> Workload<'a> {
    /// Any kind that has a pod template where Deployments do is one, such as Argo's Rollout.
    pub fn of(object: &'a Value) -> Option<Self> {
        let template = template(object)?;
        let path = match text(object, "/kind") {
            "Pod" => "spec",
            "CronJob" => "spec.jobTemplate.spec.template.spec",
            _ => "spec.template.spec",
        };
        Some(Self {
            key: Key::of(object),
            object,
            template,
            spec: view(&template["spec"]),
            path,
            activity: activity(object),
            pods: Vec::new(),
        })
    }

    pub fn is_active(&self) -> bool {
        matches!(self.activity, Activity::LongRunning | Activity::Batch)
    }

    /// Init containers first.
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.spec.init_containers.iter().flatten().chain(&self.spec.containers)
    }

    /// The containers that run for as long as the pod does.
    pub fn serving_containers(&self) -> impl Iterator<Item = &Container> {
        let init = self.spec.init_containers.iter().flatten();
        self.spec.containers.iter().chain(init.filter(|it| it.restart_policy.as_deref() == Some("Always")))
    }

    pub fn ports(&self) -> impl Iterator<Item = &ContainerPort> {
        self.serving_containers().flat_map(|container| container.ports.iter().flatten())
    }

    /// The ServiceAccount that its pods run as.
    pub fn account(&self) -> Key {
        let names = [&self.spec.service_account_name, &self.spec.service_account];
        let name = names.into_iter().flatten().find(|name| !name.is_empty());
        Key::new("", "ServiceAccount", &self.key.namespace, name.map_or("default", String::as_str))
    }

    /// The ConfigMaps that it reads, each with a key if it reads only that one.
    pub fn config_maps(&self) -> Vec<(&str, Option<&str>)> {
        let mut read = Vec::new();
        for volume in self.spec.volumes.iter().flatten() {
            let projected = volume.projected.iter().flat_map(|it| it.sources.iter().flatten());
            let projected = projected.filter_map(|source| Some(&source.config_map.as_ref()?.name));
            let names = volume.config_map.iter().map(|source| &source.name).chain(projected);
            read.extend(names.map(|name| (name.as_str(), None)));
        }
        for container in self.containers() {
            let whole = container.env_from.iter().flatten().filter_map(|it| it.config_map_ref.as_ref());
            read.extend(whole.map(|source| (source.name.as_str(), None)));
            let sources = container.env.iter().flatten().filter_map(|it| it.value_from.as_ref());
            let keys = sources.filter_map(|source| source.config_map_key_ref.as_ref());
            read.extend(keys.map(|source| (source.name.as_str(), Some(source.key.as_str()))));
        }
        read
    }
}

/// Other kinds have templates too, such as those of virtual machines.
pub fn template(object: &Value) -> Option<&Value> {
    pod_template(object).filter(|template| template["spec"]["containers"].is_array())
}

pub fn has_ended(object: &Value) -> bool {
    match text(object, "/kind") {
        "Pod" => pod_has_ended(object),
        "Job" => is_true(object, "Complete") || is_true(object, "Failed"),
        _ => false,
    }
}

pub fn controller(object: &Value) -> Option<&Value> {
    items(object, "/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true)
}

fn activity(object: &Value) -> Activity {
    match text(object, "/kind") {
        "Job" | "Pod" if is_hook(object) => Activity::Hook,
        _ if has_ended(object) => Activity::Finished,
        _ if object["spec"]["replicas"] == 0 || object["spec"]["suspend"] == true => Activity::Idle,
        "Job" | "CronJob" => Activity::Batch,
        _ => Activity::LongRunning,
    }
}
