//! What a HelmRelease says of itself and of the objects around it.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::flux::HELM_GROUP;
use upgauge_kube::object::{self, Key};
use upgauge_kube::selector::Selector;

use super::{Objects, Timeline};

pub fn all() -> Selector {
    Selector::all(HELM_GROUP, "HelmRelease")
}

pub fn is_release(key: &Key) -> bool {
    key.group == HELM_GROUP && key.kind == "HelmRelease"
}

/// `namespace/name`, as logs and metrics have it.
pub fn name(key: &Key) -> String {
    format!("{}/{}", key.namespace, key.name)
}

pub fn is_deleting(release: &Value) -> bool {
    release["metadata"]["deletionTimestamp"].is_string()
}

/// A reconcile writes this first, before it logs anything. It stays while a dependency or a source is awaited.
pub fn is_preparing(release: &Value) -> bool {
    object::condition(release, "Reconciling")
        .is_some_and(|found| found["message"] == "Fulfilling prerequisites")
}

/// The object that a reference such as `spec.chartRef` names. Kind and namespace default to the referrer's.
pub fn follow<'o, 'a>(objects: &'o Objects<'a>, from: &Key, reference: &Value) -> Option<&'o Timeline<'a>> {
    let kind = reference["kind"].as_str().unwrap_or(&from.kind);
    let namespace = reference["namespace"].as_str().unwrap_or(&from.namespace);
    objects.find(kind, namespace, reference["name"].as_str()?)
}

/// The object whose artifact is the release's chart.
pub fn source<'o, 'a>(objects: &'o Objects<'a>, key: &Key, release: &Value) -> Option<&'o Timeline<'a>> {
    follow(objects, key, &release["spec"]["chartRef"]).or_else(|| {
        let (namespace, name) = release["status"]["helmChart"].as_str()?.split_once('/')?;
        objects.find("HelmChart", namespace, name)
    })
}

/// Helm's Secrets for the release, one for each revision, under every name that the release has had.
pub fn storage<'o, 'a>(objects: &'o Objects<'a>, release: &Timeline) -> Vec<&'o Timeline<'a>> {
    let Key { namespace, name, .. } = &release.key;
    let mut places = BTreeSet::new();
    for state in release.states.iter().filter_map(|(_, state)| *state) {
        let (spec, status) = (&state["spec"], &state["status"]);
        let namespace = spec["storageNamespace"].as_str().unwrap_or(namespace);
        let name = match (spec["releaseName"].as_str(), spec["targetNamespace"].as_str()) {
            (Some(given), _) => given.to_owned(),
            (None, Some(target)) => format!("{target}-{name}"),
            (None, None) => name.clone(),
        };
        places.insert((namespace.to_owned(), name));
        // Flux shortens a long name, and only the history says to what.
        if let Some(used) = status["history"][0]["name"].as_str() {
            places.insert((namespace.to_owned(), used.to_owned()));
        }
    }
    places.iter().flat_map(|place| objects.storage(place)).collect()
}
