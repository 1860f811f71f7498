//! Which APIs need a CustomResourceDefinition, and which one provides them.

use serde_json::Value;

/// Groups that end like Kubernetes's own and come as CRDs.
const ADD_ONS: [&str; 5] = [
    "gateway.networking.k8s.io",
    "snapshot.storage.k8s.io",
    "autoscaling.k8s.io",
    "policy.networking.k8s.io",
    "nfd.k8s.io",
];

/// Whether something other than Kubernetes and Flux must define this API.
pub fn is_custom(api_version: &str) -> bool {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let built_in = !group.contains('.') || (group.ends_with(".k8s.io") && !ADD_ONS.contains(&group));
    !built_in && !group.ends_with(".toolkit.fluxcd.io") && group != "source.extensions.fluxcd.io"
}

pub fn defines(crd: &Value, group: &str, kind: &str) -> bool {
    crd["kind"] == "CustomResourceDefinition"
        && crd["spec"]["group"] == group
        && crd["spec"]["names"]["kind"] == kind
}
