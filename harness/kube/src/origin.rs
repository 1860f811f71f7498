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

pub fn is_hook(object: &Value) -> bool {
    object["metadata"]["annotations"]["helm.sh/hook"].is_string()
}
