//! How objects reach each other: the names that one offers, and the names that one uses.
//!
//! Any text in an object that is the name of another counts as a reference, whatever its field. That errs towards
//! testing more, and holds for kinds and values that upgauge has never seen.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::flux::dependencies;
use upgauge_kube::object::{Key, items, text};
use upgauge_kube::workload::pod_template;

use super::releases::target_namespace;
use super::tree::references;
use crate::objects;
use crate::promises::Promise;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name {
    /// One of Flux's own objects.
    Flux(Key),
    /// Any artifact that is generated in this namespace.
    Generated(String),
    /// A namespace, which is empty for none, and a name.
    Object(String, String),
    /// A group and a kind.
    Kind(String, String),
    /// Whatever is in this namespace.
    Namespace(String),
    /// A namespace, and a label by which pods or Services are selected there.
    Label(String, String),
    Everything,
}

fn is_of_flux(key: &Key) -> bool {
    key.group.ends_with(".toolkit.fluxcd.io") || key.kind == "ArtifactGenerator"
}

fn labels(namespace: &str, map: &Value) -> Vec<Name> {
    // Nothing selects by these, and they differ in every upgrade.
    let is_stable = |(name, _): &(&String, &Value)| !name.ends_with("/version") && !name.ends_with("chart");
    let labels = map.as_object().into_iter().flatten().filter(is_stable);
    labels.map(|(name, value)| Name::Label(namespace.to_owned(), format!("{name}={value}"))).collect()
}

pub fn offered(object: &Value) -> BTreeSet<Name> {
    let key = Key::of(object);
    let kind = |group: &str, kind: &str| Name::Kind(group.to_owned(), kind.to_owned());
    if key.kind == "ArtifactGenerator" {
        return [Name::Generated(key.namespace)].into();
    } else if is_of_flux(&key) {
        return [Name::Flux(key)].into();
    }
    let mut names = BTreeSet::from([Name::Object(key.namespace.clone(), key.name.clone())]);
    names.extend(Promise::of(object).map(|it| Name::Object(it.secret.namespace, it.secret.name)));
    names.extend(
        pod_template(object).into_iter().flat_map(|it| labels(&key.namespace, &it["metadata"]["labels"])),
    );
    match key.kind.as_str() {
        "CustomResourceDefinition" => {
            names.extend([kind(text(object, "/spec/group"), text(object, "/spec/names/kind"))])
        }
        "Namespace" => names = [Name::Namespace(key.name)].into(),
        "LimitRange" | "ResourceQuota" | "ReferenceGrant" => names.extend([Name::Namespace(key.namespace)]),
        "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding" => names.extend([Name::Everything]),
        "Service" => names.extend(labels(&key.namespace, &object["metadata"]["labels"])),
        "StorageClass"
            if object["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true" =>
        {
            names.extend([kind("", "PersistentVolumeClaim"), kind("apps", "StatefulSet")]);
        }
        // Whoever acts as an account needs what is granted to it.
        "RoleBinding" | "ClusterRoleBinding" => names.extend(items(object, "/subjects").iter().map(|it| {
            Name::Object(
                it["namespace"].as_str().unwrap_or(&key.namespace).to_owned(),
                text(it, "/name").to_owned(),
            )
        })),
        _ => {}
    }
    names
}

/// `dependsOn` is not among them.
pub fn used(object: &Value) -> BTreeSet<Name> {
    let key = Key::of(object);
    let mut names = BTreeSet::from([Name::Everything, Name::Kind(key.group.clone(), key.kind.clone())]);
    let namespace = target_namespace(object);
    let storage = object["spec"]["storageNamespace"].as_str();
    names.extend(
        [key.namespace.as_str(), namespace]
            .into_iter()
            .chain(storage)
            .map(|it| Name::Namespace(it.to_owned())),
    );
    if is_of_flux(&key) {
        for other in references(object) {
            names
                .extend((other.kind == "ExternalArtifact").then(|| Name::Generated(other.namespace.clone())));
            names.insert(if is_of_flux(&other) {
                Name::Flux(other)
            } else {
                Name::Object(other.namespace, other.name)
            });
        }
        names
            .insert(Name::Object(key.namespace.clone(), text(object, "/spec/serviceAccountName").to_owned()));
        for check in items(object, "/spec/healthChecks") {
            let other = Key::of(
                &serde_json::json!({"apiVersion": check["apiVersion"], "kind": check["kind"], "metadata": check}),
            );
            let other =
                Key { namespace: check["namespace"].as_str().unwrap_or(&key.namespace).to_owned(), ..other };
            names.insert(if is_of_flux(&other) {
                Name::Flux(other)
            } else {
                Name::Object(other.namespace, other.name)
            });
        }
        mentions(&object["spec"]["values"], namespace, &mut names);
    } else if key.kind != "CustomResourceDefinition" {
        let fields = object.as_object().into_iter().flatten();
        for (_, part) in
            fields.filter(|(field, _)| !matches!(field.as_str(), "apiVersion" | "kind" | "metadata"))
        {
            mentions(part, &key.namespace, &mut names);
        }
    }
    names
}

pub fn depended_on(object: &Value) -> Vec<Key> {
    if is_of_flux(&Key::of(object)) { dependencies(object).collect() } else { Vec::new() }
}

fn mentions(value: &Value, namespace: &str, names: &mut BTreeSet<Name>) {
    match value {
        Value::String(text) => {
            let mut add = |namespace: &str, name: &str| {
                names.insert(Name::Object(namespace.to_owned(), name.to_owned()))
            };
            if objects::could_be_name(text) {
                add(namespace, text);
                add("", text);
            }
            // An address such as `http://api.shop.svc:8080` names a Service.
            let host = text.rsplit("://").next().unwrap_or_default().rsplit('@').next().unwrap_or_default();
            let mut parts = host.split([':', '/']).next().unwrap_or_default().split('.');
            if let Some(service) = parts.next().filter(|it| objects::could_be_name(it)) {
                add(parts.next().unwrap_or(namespace), service);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| mentions(item, namespace, names)),
        Value::Object(fields) => {
            let namespace = value["namespace"].as_str().unwrap_or(namespace);
            for (field, part) in fields {
                match field.as_str() {
                    "labels" => {}
                    "selector" | "podSelector" => {
                        names.extend(labels(namespace, part.get("matchLabels").unwrap_or(part)))
                    }
                    _ => mentions(part, namespace, names),
                }
            }
        }
        _ => {}
    }
}
