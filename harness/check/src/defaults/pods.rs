//! The pods of a window, found by their labels, and the workloads that they belong to.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;
use upgauge_kube::object::{self, items, text, view};
use upgauge_kube::selector::Selector;
use upgauge_kube::workload::{self, selects};

use super::upgrade::Upgrade;
use crate::history::{Objects, Timeline};

pub struct Pods<'a> {
    objects: &'a Objects<'a>,
    /// By namespace, label and value. The empty label lists a whole namespace.
    by_label: HashMap<[&'a str; 3], Vec<&'a Timeline<'a>>>,
}

impl<'a> Pods<'a> {
    pub fn new(upgrade: &Upgrade<'a>) -> Self {
        let mut by_label: HashMap<_, Vec<&Timeline>> = HashMap::new();
        for pod in upgrade.objects.select(&Selector::all("", "Pod"), upgrade.window) {
            let states = pod.during(upgrade.window).filter_map(|(_, state)| state);
            let labels = states.filter_map(|state| state["metadata"]["labels"].as_object()).flatten();
            let labels = labels.map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default()));
            for (name, value) in labels.chain([("", "")]) {
                let listed = by_label.entry([pod.key.namespace.as_str(), name, value]).or_default();
                if listed.last().is_none_or(|last| !std::ptr::eq(*last, pod)) {
                    listed.push(pod);
                }
            }
        }
        Self { objects: upgrade.objects, by_label }
    }

    /// Every pod that the selector takes at some time, and perhaps a few more.
    pub fn candidates(&self, namespace: &str, selector: &LabelSelector) -> Vec<&'a Timeline<'a>> {
        let by_label: &HashMap<[&str; 3], _> = &self.by_label;
        let labels =
            selector.match_labels.iter().flatten().map(|(name, value)| (name.as_str(), value.as_str()));
        let lists = labels.chain([("", "")]).map(|(name, value)| by_label.get(&[namespace, name, value]));
        lists.min_by_key(|list| list.map_or(0, Vec::len)).flatten().cloned().unwrap_or_default()
    }

    /// Those that the workload, with this spec, has had.
    pub fn of(&self, workload: &Timeline, state: &Value) -> Vec<&'a Timeline<'a>> {
        let selector: LabelSelector = view(&state["spec"]["selector"]);
        let mut pods = self.candidates(&workload.key.namespace, &selector);
        pods.retain(|pod| {
            let is_own =
                |pod| selects(&selector, pod) && self.workload(pod).is_some_and(|it| it.key == workload.key);
            pod.creations().any(|(_, pod)| is_own(pod))
        });
        pods
    }

    /// The Deployment, StatefulSet or DaemonSet that runs the pod.
    pub fn workload(&self, pod: &Value) -> Option<&'a Timeline<'a>> {
        let owner = |state: &Value| {
            let owner = items(state, "/metadata/ownerReferences").first()?;
            self.objects.find(text(owner, "/kind"), text(pod, "/metadata/namespace"), text(owner, "/name"))
        };
        let mut workload = owner(pod)?;
        if workload.key.kind == "ReplicaSet" {
            workload = workload.changes().find_map(|(_, _, state)| owner(state))?;
        }
        workload::KINDS.contains(&workload.key.kind.as_str()).then_some(workload)
    }
}

/// A pod that is being deleted is taken out of its Services at once.
pub fn is_ready(pod: &Value) -> bool {
    object::is_true(pod, "Ready") && !object::is_deleting(pod)
}
