//! Flux's names, and what its objects mean by them.

use serde_json::Value;

use crate::Seconds;
use crate::object::{Key, condition, text};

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

/// An inventory's id is `namespace_name_group_Kind`, with `__` for a colon in the name.
pub fn inventory_key(id: &str) -> Option<Key> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    let [group, kind, namespace] = [group, kind, namespace].map(str::to_owned);
    Some(Key { group, kind, namespace, name: name.replace("__", ":") })
}
