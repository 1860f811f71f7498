//! Who put an object into the cluster.

use serde_json::Value;

use crate::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use crate::object::{Key, items, label};

/// The HelmRelease or Kustomization that applied it. Controllers copy these labels to what they own.
pub fn applied_by(object: &Value) -> Option<Key> {
    let by = |(group, kind): (&str, &str)| {
        let part = |name: &str| label(object, &format!("{group}/{name}"));
        Some(Key::new(group, kind, part("namespace")?, part("name")?))
    };
    let is_copy = !items(object, "/metadata/ownerReferences").is_empty();
    [(HELM_GROUP, "HelmRelease"), (KUSTOMIZE_GROUP, "Kustomization")]
        .into_iter()
        .filter(|_| !is_copy)
        .find_map(by)
}

/// Whether one of these applied it. Their groups may be left out.
pub fn is_applied_by_any(object: &Value, appliers: &[Key]) -> bool {
    applied_by(object).is_some_and(|applier| is_among(&applier, appliers))
}

pub fn is_among(applier: &Key, appliers: &[Key]) -> bool {
    appliers
        .iter()
        .any(|it| (&it.kind, &it.namespace, &it.name) == (&applier.kind, &applier.namespace, &applier.name))
}

pub fn is_hook(object: &Value) -> bool {
    object["metadata"]["annotations"]["helm.sh/hook"].is_string()
}
