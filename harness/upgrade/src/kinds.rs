//! Which kinds and storage classes a set of objects needs, and which it brings.

use serde_json::Value;
use upgauge_kube::crd::is_custom;
use upgauge_kube::object::{Key, group, text};
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Files;

use crate::objects;

/// The cluster serves claims of any class that has this provisioner, and has one such class of its own.
pub const PROVISIONER: &str = "upgauge.invalid/simulated";
const OWN_CLASS: &str = "simulated";

/// Everything that may define a kind or a class. Charts are only searched, since Helm has not rendered them.
pub struct Providers<'a> {
    pub objects: Vec<&'a Value>,
    pub charts: Vec<&'a Files>,
}

impl Providers<'_> {
    pub fn charts_mention(&self, words: &[&str]) -> bool {
        self.charts.iter().flat_map(|files| files.values()).any(|content| {
            let text = String::from_utf8_lossy(&content.0);
            words.iter().all(|word| text.contains(word))
        })
    }

    pub fn lack(&self, what: &What) -> bool {
        match what {
            What::Crd { api_version, kind, .. } => {
                let group = api_version.split('/').next().unwrap_or_default();
                is_custom(api_version)
                    && !self.objects.iter().any(|crd| objects::defines(crd, group, kind))
                    && !self.charts_mention(&["CustomResourceDefinition", group, kind])
            }
            What::StorageClass(name) => {
                let is_it =
                    |it: &&Value| it["kind"] == "StorageClass" && it["metadata"]["name"] == name.as_str();
                name != OWN_CLASS
                    && !self.objects.iter().any(is_it)
                    && !self.charts_mention(&["kind: StorageClass"])
            }
            What::Object { key, .. } => !self.objects.iter().any(|object| Key::of(object) == *key),
            What::Variable(_) | What::Source { .. } => true,
        }
    }

    pub fn missing(&self, wanted: Vec<What>, needed_by: &str) -> Vec<Missing> {
        let lacking = wanted.into_iter().filter(|what| self.lack(what));
        lacking.map(|what| Missing { what, needed_by: needed_by.to_owned() }).collect()
    }
}

/// What must exist for an object to be applied and to work.
pub fn needs(object: &Value) -> Vec<What> {
    let (api_version, kind) = (text(object, "/apiVersion").to_owned(), text(object, "/kind").to_owned());
    let namespaced = object["metadata"]["namespace"].is_string() && !kind.starts_with("Cluster");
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
