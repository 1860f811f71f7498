//! Flux's names, and what its objects mean by them.

use serde_json::Value;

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
