//! What the user's cluster has and the repository does not, and the stub file that provides it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};
use upgauge_model::object::{Key, condition, items, text};

use crate::guard::MISSING_ANNOTATION;
use crate::objects::{self, FLUX_NAMESPACE};
use crate::stubs::VARIABLES;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Missing {
    pub what: What,
    pub needed_by: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum What {
    /// A Secret or a ConfigMap. `entry` is the one that is read, and whether it is a document of values.
    Object {
        key: Key,
        entry: Option<(String, bool)>,
    },
    Variable(String),
    Crd {
        api_version: String,
        kind: String,
        namespaced: bool,
    },
    StorageClass(String),
    /// `detail` says what is wanted of it.
    Source {
        url: String,
        detail: String,
    },
}

impl Missing {
    pub fn is_storage_class(&self) -> bool {
        matches!(self.what, What::StorageClass(_))
    }

    pub fn is_source(&self) -> bool {
        matches!(self.what, What::Source { .. })
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.what {
            What::Object { key, .. } => write!(f, "{key}"),
            What::Variable(name) => write!(f, "variable {name}"),
            What::Crd { api_version, kind, .. } => write!(f, "CRD of {kind} ({api_version})"),
            What::StorageClass(name) => write!(f, "StorageClass/{name}"),
            What::Source { url, detail } => write!(f, "source {url} ({detail})"),
        }?;
        write!(f, ", for {}", self.needed_by)
    }
}

/// Each thing once, with the first object that needs it.
pub fn distinct(mut missing: Vec<Missing>) -> Vec<Missing> {
    missing.sort();
    missing.dedup_by(|a, b| a.what == b.what);
    missing
}

/// The Secrets and ConfigMaps without which Flux will not reconcile this object.
pub(crate) fn inputs(object: &Value) -> Vec<What> {
    let required = |list| items(object, list).iter().filter(|it| it["optional"] != true);
    let values = required("/spec/valuesFrom").map(|reference| {
        let entry = reference["valuesKey"].as_str().unwrap_or("values.yaml").to_owned();
        (reference, Some((entry, reference["targetPath"].is_null())))
    });
    let all = values.chain(required("/spec/postBuild/substituteFrom").map(|reference| (reference, None)));
    all.map(|(reference, entry)| What::Object { key: objects::referred(object, reference), entry }).collect()
}

/// What only shows once Helm has rendered: from Flux's objects, claims, storage classes and CRDs.
pub fn in_cluster(objects: &[&Value]) -> Vec<Missing> {
    let mut missing: Vec<Missing> = Vec::new();
    for object in objects {
        let mut lacks = |what| missing.push(Missing { what, needed_by: Key::of(object).to_string() });
        let class = text(object, "/spec/storageClassName");
        let exists =
            || objects.iter().any(|it| it["kind"] == "StorageClass" && it["metadata"]["name"] == class);
        let unbound = object["status"]["phase"] == "Pending" && object["spec"]["volumeName"].is_null();
        if object["kind"] == "PersistentVolumeClaim" && unbound && !class.is_empty() && !exists() {
            lacks(What::StorageClass(class.to_owned()));
        }
        let Some(ready) = condition(object, "Ready").filter(|ready| ready["status"] == "False") else {
            continue;
        };
        if let Some(url) = object["metadata"]["annotations"][MISSING_ANNOTATION].as_str() {
            lacks(What::Source { url: url.to_owned(), detail: "a chart renders it".to_owned() });
        }
        let message = text(ready, "/message");
        for rest in message.split("no matches for kind \"").skip(1) {
            if let [kind, _, api_version, ..] = rest.split('"').collect::<Vec<_>>()[..] {
                let what = What::Crd { api_version: api_version.into(), kind: kind.into(), namespaced: true };
                let group = api_version.split('/').next().unwrap_or_default();
                let came_since = objects.iter().any(|crd| objects::defines(crd, group, kind));
                if crate::kinds::is_custom(api_version) && !came_since {
                    lacks(what);
                }
            }
        }
        let absent = |what: &What| matches!(what, What::Object { key, .. } if message.contains(&format!("\"{}\" not found", key.name)));
        inputs(object).into_iter().filter(absent).for_each(&mut lacks);
    }
    distinct(missing)
}

/// A file for `--stubs` that provides everything but the sources.
pub fn stub_file(missing: &[Missing]) -> String {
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
            What::Object { key, entry } => hold(
                key,
                entry.as_ref().map(|(name, document)| (name.as_str(), if *document { "{}" } else { "stub" })),
            ),
            What::Variable(name) => hold(&variables, Some((name, "stub"))),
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
    format!(
        "# What your cluster has and your repository does not. These objects are applied before anything else.\n\
         # Replace each `stub` whose value matters. The Secret `{VARIABLES}` holds variables for postBuild.\n{}",
        objects::stream(&stubs.into_values().chain(others).collect::<Vec<_>>())
    )
}
