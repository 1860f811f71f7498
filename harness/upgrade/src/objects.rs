//! Reading and making the Kubernetes objects that planning deals in.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
pub use upgauge_kube::address::referred;
pub use upgauge_kube::crd::defines;
use upgauge_kube::object::Key;
use upgauge_model::plan::Content;

pub const FLUX_NAMESPACE: &str = "flux-system";

/// The entries of a ConfigMap or a Secret.
pub fn entries(object: &Value) -> BTreeMap<String, String> {
    let of = |field: &str| object[field].as_object().into_iter().flatten();
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let decoded = |value: &Value| match object["kind"] == "Secret" {
        true => {
            String::from_utf8_lossy(&BASE64_STANDARD.decode(plain(value)).unwrap_or_default()).into_owned()
        }
        false => plain(value),
    };
    let data = of("data").map(|(name, value)| (name.clone(), decoded(value)));
    data.chain(of("stringData").map(|(name, value)| (name.clone(), plain(value)))).collect()
}

pub fn find<'a>(objects: &'a [Value], key: &Key) -> Option<&'a Value> {
    objects.iter().find(|it| it["metadata"]["name"] == key.name.as_str() && Key::of(it) == *key)
}

/// Every string below a value, except the keys of maps.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub fn could_be_name(text: &str) -> bool {
    (1..=253).contains(&text.len()) && !text.contains([' ', '\n', '/'])
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// The documents of a file that is YAML, and none of any other.
pub fn documents(content: &Content) -> Vec<Value> {
    upgauge_model::yaml::written("".as_ref(), &content.0).unwrap_or_default()
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}", upgauge_model::yaml::to_string(object))).collect()
}

/// A CRD that takes any fields, in these versions.
pub fn open_crd(group: &str, kind: &str, versions: &[&str], namespaced: bool) -> Value {
    let lower = kind.to_lowercase();
    let plural = match lower.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None if lower.ends_with(['s', 'x']) => format!("{lower}es"),
        None => format!("{lower}s"),
    };
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        |(index, name)| json!({"name": name, "served": true, "storage": index == 0, "schema": schema});
    let mut metadata = json!({"name": format!("{plural}.{group}")});
    if group.ends_with(".k8s.io") {
        metadata["annotations"]["api-approved.kubernetes.io"] = "unapproved, a stub".into();
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": if namespaced { "Namespaced" } else { "Cluster" },
            "versions": versions.iter().enumerate().map(version).collect::<Vec<Value>>(),
        },
    })
}

/// The kinds of Flux whose controllers never run here. Their objects are stored and do nothing.
pub fn inert_crds() -> Vec<Value> {
    let kinds: [(&str, &[&str], &[&str]); 4] = [
        ("notification.toolkit.fluxcd.io", &["Alert", "Provider"], &["v1beta3", "v1beta2"]),
        ("notification.toolkit.fluxcd.io", &["Receiver"], &["v1", "v1beta2"]),
        (
            "image.toolkit.fluxcd.io",
            &["ImagePolicy", "ImageRepository", "ImageUpdateAutomation"],
            &["v1", "v1beta2"],
        ),
        ("source.extensions.fluxcd.io", &["ArtifactGenerator"], &["v1beta1"]),
    ];
    kinds
        .into_iter()
        .flat_map(|(group, kinds, versions)| {
            kinds.iter().map(move |kind| open_crd(group, kind, versions, true))
        })
        .collect()
}
