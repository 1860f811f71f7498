//! What a HelmRelease says of itself and of the objects around it.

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

/// A reconcile writes this first, before it logs anything. It stays while a dependency or a source is awaited.
pub fn is_preparing(release: &Value) -> bool {
    object::condition(release, "Reconciling")
        .is_some_and(|found| found["message"] == "Fulfilling prerequisites")
}

/// Helm's Secrets for the release, one for each revision, under every name that the release has had.
pub fn storage<'o, 'a>(objects: &'o Objects<'a>, release: &Timeline) -> Vec<&'o Timeline<'a>> {
    let places = objects.activity(&release.key).into_iter().flat_map(|activity| &activity.storage);
    places.flat_map(|place| objects.storage(place)).collect()
}

/// The namespace and the name under which Helm keeps the release in this state.
pub(super) fn storage_places(Key { namespace, name, .. }: &Key, state: &Value) -> Vec<(String, String)> {
    let (spec, status) = (&state["spec"], &state["status"]);
    let namespace = spec["storageNamespace"].as_str().unwrap_or(namespace);
    let name = match (spec["releaseName"].as_str(), spec["targetNamespace"].as_str()) {
        (Some(given), _) => given.to_owned(),
        (None, Some(target)) => format!("{target}-{name}"),
        (None, None) => name.clone(),
    };
    // Flux shortens a long name, and only the history says to what.
    let used = status["history"][0]["name"].as_str().map(str::to_owned);
    [name].into_iter().chain(used).map(|name| (namespace.to_owned(), name)).collect()
}
