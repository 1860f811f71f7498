//! What the user's cluster has and the repository does not.

use std::fmt;

use serde_json::Value;
use upgauge_kube::object::{Key, condition, items, text};
use upgauge_kube::{address, crd};

use crate::disarm::MISSING_ANNOTATION;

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

impl What {
    /// The same for every version of a kind, and for every entry of an object.
    pub fn subject(&self) -> Self {
        match self {
            Self::Object { key, .. } => Self::Object { key: key.clone(), entry: None },
            Self::Crd { api_version, kind, .. } => {
                let group = api_version.split('/').next().unwrap_or_default().to_owned();
                Self::Crd { api_version: group, kind: kind.clone(), namespaced: false }
            }
            other => other.clone(),
        }
    }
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
pub fn inputs(object: &Value) -> Vec<What> {
    let required = |list| items(object, list).iter().filter(|it| it["optional"] != true);
    let values = required("/spec/valuesFrom").map(|reference| {
        let entry = reference["valuesKey"].as_str().unwrap_or("values.yaml").to_owned();
        (reference, Some((entry, reference["targetPath"].is_null())))
    });
    let all = values.chain(required("/spec/postBuild/substituteFrom").map(|reference| (reference, None)));
    all.map(|(reference, entry)| What::Object { key: address::referred(object, reference), entry }).collect()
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
                let came_since = objects.iter().any(|crd| crd::defines(crd, group, kind));
                if crd::is_custom(api_version) && !came_since {
                    lacks(what);
                }
            }
        }
        let absent = |what: &What| matches!(what, What::Object { key, .. } if message.contains(&format!("\"{}\" not found", key.name)));
        inputs(object).into_iter().filter(absent).for_each(&mut lacks);
    }
    distinct(missing)
}
