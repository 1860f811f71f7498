//! Which kinds and storage classes a set of objects needs, and which it brings.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

use serde_json::Value;
use upgauge_kube::crd::is_custom;
use upgauge_kube::object::{Key, group, text};
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Files;

/// The cluster serves claims of any class that has this provisioner, and has one such class of its own.
pub const PROVISIONER: &str = "upgauge.invalid/simulated";
const OWN_CLASS: &str = "simulated";

/// Everything that may define a kind, a class or an object.
pub struct Providers<'a> {
    pub keys: HashSet<Key>,
    /// Groups and kinds.
    kinds: HashSet<(&'a str, &'a str)>,
    classes: HashSet<&'a str>,
    /// Those that Helm has not rendered, which are only searched.
    charts: Vec<&'a Files>,
    searched: RefCell<BTreeMap<Vec<String>, bool>>,
}

impl<'a> Providers<'a> {
    pub fn new(objects: impl IntoIterator<Item = &'a Value>, charts: Vec<&'a Files>) -> Self {
        let objects: Vec<&Value> = objects.into_iter().collect();
        let of_kind = |kind: &'static str| objects.iter().filter(move |it| it["kind"] == kind);
        Self {
            keys: objects.iter().map(|it| Key::of(it)).collect(),
            kinds: of_kind("CustomResourceDefinition")
                .map(|it| (text(it, "/spec/group"), text(it, "/spec/names/kind")))
                .collect(),
            classes: of_kind("StorageClass")
                .map(|it| text(it, "/metadata/name"))
                .chain([OWN_CLASS])
                .collect(),
            charts,
            searched: RefCell::default(),
        }
    }

    /// The cluster shows soon enough whether a chart really makes what it mentions.
    fn charts_mention(&self, words: &[&str]) -> bool {
        let mut texts =
            self.charts.iter().flat_map(|files| files.values()).map(|it| String::from_utf8_lossy(&it.0));
        let mut searched = self.searched.borrow_mut();
        let entry = searched.entry(words.iter().map(|it| (*it).to_owned()).collect());
        *entry.or_insert_with(|| texts.any(|text| words.iter().all(|word| text.contains(word))))
    }

    fn lack(&self, what: &What) -> bool {
        match what {
            What::Crd { api_version, kind, .. } => {
                let group = api_version.split('/').next().unwrap_or_default();
                is_custom(api_version)
                    && !self.kinds.contains(&(group, kind.as_str()))
                    && !self.charts_mention(&["CustomResourceDefinition", group, kind])
            }
            What::StorageClass(name) => {
                !self.classes.contains(name.as_str()) && !self.charts_mention(&["kind: StorageClass"])
            }
            What::Object { key, .. } => {
                !self.keys.contains(key)
                    && !self.charts_mention(&[&format!("kind: {}", key.kind), &format!("name: {}", key.name)])
            }
            What::Variable(_) | What::Source { .. } => true,
        }
    }

    pub fn missing(&self, wanted: Vec<What>, needed_by: &str) -> Vec<Missing> {
        let lacking = wanted.into_iter().filter(|what| self.lack(what));
        lacking.map(|what| Missing { what, needed_by: needed_by.to_owned() }).collect()
    }
}

/// For a custom kind this is a guess from its name.
pub fn is_cluster_scoped(kind: &str) -> bool {
    let endings = ["Class", "WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding"];
    kind.starts_with("Cluster")
        || endings.iter().any(|ending| kind.ends_with(ending))
        || matches!(
            kind,
            "APIService" | "CSIDriver" | "CustomResourceDefinition" | "Namespace" | "PersistentVolume"
        )
}

/// What must exist for an object to be applied and to work.
pub fn needs(object: &Value) -> Vec<What> {
    let (api_version, kind) = (text(object, "/apiVersion").to_owned(), text(object, "/kind").to_owned());
    let namespaced = object["metadata"]["namespace"].is_string() && !is_cluster_scoped(&kind);
    let mut needs = vec![What::Crd { api_version, kind, namespaced }];
    if group(object).ends_with(".toolkit.fluxcd.io") {
        needs.extend(upgauge_model::missing::inputs(object));
    } else if matches!(text(object, "/kind"), "PersistentVolumeClaim" | "StatefulSet")
        && object["spec"]["volumeName"].is_null()
    {
        needs.extend(classes(&object["spec"]));
    }
    needs
}

/// The storage classes that a spec or a chart's values name, outside the parts that are switched off.
pub fn classes(value: &Value) -> Vec<What> {
    match value {
        Value::Array(items) => items.iter().flat_map(classes).collect(),
        Value::Object(fields) if value["enabled"] != false => fields
            .iter()
            .flat_map(|(name, field)| match (name.as_str(), field.as_str()) {
                ("storageClass" | "storageClassName", Some(class)) if !matches!(class, "" | "-") => {
                    vec![What::StorageClass(class.to_owned())]
                }
                _ => classes(field),
            })
            .collect(),
        _ => Vec::new(),
    }
}
