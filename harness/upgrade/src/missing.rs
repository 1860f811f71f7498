//! What the repository lacks, and stubs for it that the user fills in.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use upgauge_kube::object::Key;
pub use upgauge_model::missing::*;

use crate::objects::{self, FLUX_NAMESPACE};
use crate::placeholder;
use crate::stubs::VARIABLES;

/// A file for `--stubs` that provides everything but the sources.
pub fn stub_file(missing: &[Missing]) -> String {
    format!(
        "# What your cluster has and your repository does not. These objects are applied before anything else.\n\
         # Replace each `stub` whose value matters. The Secret `{VARIABLES}` holds variables for postBuild.\n{}",
        objects::stream(&stubs(missing))
    )
}

pub(crate) fn stubs(missing: &[Missing]) -> Vec<Value> {
    let mut stubs: BTreeMap<Key, Value> = BTreeMap::new();
    let mut versions: BTreeMap<(&str, &str), (BTreeSet<&str>, bool)> = BTreeMap::new();
    let variables = Key {
        group: String::new(),
        kind: "Secret".into(),
        namespace: FLUX_NAMESPACE.into(),
        name: VARIABLES.into(),
    };
    let mut hold = |key: &Key, entry: Option<(&str, &str)>| {
        let field = if key.kind == "Secret" { "stringData" } else { "data" };
        let metadata = json!({"namespace": key.namespace, "name": key.name});
        let empty = json!({"apiVersion": "v1", "kind": key.kind, "metadata": metadata, field: {}});
        let stub = stubs.entry(key.clone()).or_insert(empty);
        entry.into_iter().for_each(|(name, value)| stub[field][name] = value.into());
    };
    let mut others: Vec<Value> = Vec::new();
    for Missing { what, .. } in missing {
        match what {
            What::Object { key, .. } if key.kind == "Namespace" => others.push(objects::namespace(&key.name)),
            What::Object { key, .. } if key.kind == "ServiceAccount" => others.push(administrator(key)),
            What::Object { key, entry } => {
                let value = |name, is_document| {
                    if is_document { placeholder::DOCUMENT } else { placeholder::value(name) }
                };
                hold(
                    key,
                    entry.as_ref().map(|(name, is_document)| (name.as_str(), value(name, *is_document))),
                );
            }
            What::Variable(name) => hold(&variables, Some((name, placeholder::value(name)))),
            What::Crd { api_version, kind, namespaced } => {
                let (group, version) = api_version.split_once('/').unwrap_or_default();
                versions.entry((group, kind)).or_insert((BTreeSet::new(), *namespaced)).0.insert(version);
            }
            What::StorageClass(name) => others.push(json!({
                "apiVersion": "storage.k8s.io/v1",
                "kind": "StorageClass",
                "metadata": {"name": name},
                "provisioner": crate::kinds::PROVISIONER,
                "allowVolumeExpansion": true,
            })),
            What::Source { .. } => {}
        }
    }
    others.extend(versions.into_iter().map(|((group, kind), (versions, namespaced))| {
        objects::open_crd(group, kind, &Vec::from_iter(versions), namespaced)
    }));
    stubs.into_values().chain(others).collect()
}

/// Flux only impersonates the account, so rights are all that it needs. The account is left for a chart to make.
fn administrator(account: &Key) -> Value {
    let group = "rbac.authorization.k8s.io";
    json!({
        "apiVersion": format!("{group}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": format!("upgauge-stub:{}:{}", account.namespace, account.name)},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}],
    })
}
