//! Flux's names, and what its objects mean by them.

mod inputs;

use serde_json::Value;

pub use self::inputs::{Progress, behind, dependencies, revision, source, value_sources};
use crate::Seconds;
use crate::object::{Key, condition, group, text};

pub const HELM_GROUP: &str = "helm.toolkit.fluxcd.io";
pub const KUSTOMIZE_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";

pub const SHARD_LABEL: &str = "sharding.fluxcd.io/key";
/// A new value of this annotation asks for a reconcile.
pub const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";
/// With the same value in this one, that reconcile upgrades the release even if nothing has changed.
pub const FORCE_AT: &str = "reconcile.fluxcd.io/forceAt";

/// Flux names a chart's version after this many digits of its artifact's digest.
pub const VERSION_DIGITS: usize = 12;

/// What helm-controller takes for a timeout, and for a retry interval, that is not set.
pub const HELM_DEFAULT: Seconds = 300.0;
/// The default of `--requeue-dependency`.
pub const REQUEUE_DEPENDENCY: Seconds = 30.0;

/// The Helm action that a line of helm-controller's log announces, and its timeout.
pub fn announcement(message: &str) -> Option<(&str, &str)> {
    message.strip_prefix("running '")?.split_once("' action with timeout of ")
}

/// Whether the release says that a Helm action is under way.
pub fn is_acting(release: &Value) -> bool {
    condition(release, "Ready")
        .is_some_and(|ready| ready["status"] == "Unknown" && text(ready, "/message").starts_with("Running '"))
}

/// Whether it is of a kind that a Flux controller gives a Ready condition.
pub fn is_reconciled(object: &Value) -> bool {
    [HELM_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP].contains(&group(object))
        && object["kind"] != "ExternalArtifact"
        && object["spec"]["type"] != "oci"
}

pub fn is_suspended(object: &Value) -> bool {
    object["spec"]["suspend"] == true
}

/// Whether a request to reconcile has yet to be answered.
pub fn has_open_request(object: &Value) -> bool {
    let requested = &object["metadata"]["annotations"][REQUESTED_AT];
    requested.is_string() && *requested != object["status"]["lastHandledReconcileAt"]
}

/// The kind, namespace and name of each object that a message of Flux's waiter lists.
pub fn awaited(message: &str) -> impl Iterator<Item = [&str; 3]> {
    message.rmatch_indices(" status: '").filter_map(|(end, _)| {
        let (kind, rest) = message[..end].rsplit([' ', '[']).next()?.split_once('/')?;
        let (namespace, name) = rest.split_once('/').unwrap_or(("", rest));
        Some([kind, namespace, name])
    })
}

/// An inventory's id is `namespace_name_group_Kind`, with `__` for a colon in the name.
pub fn inventory_key(id: &str) -> Option<Key> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some(Key::new(group, kind, namespace, &name.replace("__", ":")))
}

/// The name of a HelmRelease's Helm release, before Flux shortens one that is too long.
pub fn helm_release_name(release: &Value) -> String {
    let (spec, name) = (&release["spec"], text(release, "/metadata/name"));
    match (spec["releaseName"].as_str(), spec["targetNamespace"].as_str()) {
        (Some(given), _) => given.to_owned(),
        (None, Some(target)) => format!("{target}-{name}"),
        (None, None) => name.to_owned(),
    }
}
