//! Keeps secret values out of the recording.
//!
//! Fields that commonly hold them are replaced by digests, so that a change still shows. Every value of a
//! Secret that has been seen is also taken out of all other text, where a chart or an error may have put it.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use upgauge_kube::flux::HELM_GROUP;
use upgauge_kube::object::{group, items};

/// Shorter values, such as `true` or `admin`, would be found all over text that has nothing to do with them.
const SHORTEST_SOUGHT: usize = 6;
/// These identify things. Checks depend on them, and they are no more secret for also standing in a Secret.
const IDENTIFIERS: [&str; 11] = [
    "apiVersion",
    "group",
    "id",
    "kind",
    "labels",
    "name",
    "namespace",
    "reason",
    "resourceVersion",
    "type",
    "uid",
];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Default)]
pub struct Redactor {
    /// Random for each run and never stored, so that a digest cannot be tested against guesses.
    key: RandomState,
    values: BTreeSet<String>,
    finder: Option<AhoCorasick>,
}

impl Redactor {
    pub fn learn(&mut self, object: &Value) {
        if !is_secret(object) || is_helm_storage(object) {
            return;
        }
        let entries = |field: &str| {
            object[field]
                .as_object()
                .into_iter()
                .flat_map(|entries| entries.values())
                .filter_map(Value::as_str)
        };
        let decoded = entries("data").filter_map(|encoded| BASE64_STANDARD.decode(encoded).ok());
        let mut found: Vec<String> = entries("data").map(str::to_owned).collect();
        for value in decoded
            .filter_map(|bytes| String::from_utf8(bytes).ok())
            .chain(entries("stringData").map(str::to_owned))
        {
            // A Secret of Helm values is a document, whose leaves reach manifests one by one.
            upgauge_model::yaml::documents(&value)
                .unwrap_or_default()
                .iter()
                .for_each(|document| leaves(document, &mut found));
            found.extend([BASE64_STANDARD.encode(&value), value.trim().to_owned()]);
        }
        let known = self.values.len();
        self.values.extend(found.into_iter().filter(|value| value.len() >= SHORTEST_SOUGHT));
        if self.values.len() > known {
            let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values);
            self.finder = Some(finder.expect("Secrets are far smaller than the automaton's limit"));
        }
    }

    pub fn text(&self, text: &str) -> String {
        let Some(finder) = &self.finder else { return text.to_owned() };
        let mut clean = String::new();
        finder.replace_all_with(text, &mut clean, |_, value, clean| {
            clean.push_str(&self.digest(value));
            true
        });
        clean
    }

    pub fn object(&mut self, mut object: Value) -> Value {
        self.learn(&object);
        if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
        {
            annotations.remove(LAST_APPLIED);
        }
        if is_helm_storage(&object) {
            object["data"] = Value::Null;
        }
        let mut hidden: Vec<String> = Vec::new();
        if is_secret(&object) {
            hidden.extend(
                object["data"].as_object().into_iter().flatten().map(|(name, _)| format!("/data/{name}")),
            );
        } else if group(&object) == HELM_GROUP {
            hidden.push("/spec/values".to_owned());
        } else if object["kind"] == "Kustomization" {
            hidden.push("/spec/postBuild/substitute".to_owned());
        } else if object["kind"] == "CustomResourceDefinition" {
            // Schemas are not secret, only large.
            hidden.extend(
                (0..items(&object, "/spec/versions").len())
                    .map(|index| format!("/spec/versions/{index}/schema")),
            );
        }
        for pointer in hidden {
            self.hide(object.pointer_mut(&pointer));
        }
        self.scrub(&mut object);
        object
    }

    fn scrub(&self, value: &mut Value) {
        match value {
            Value::String(text)
                if self.finder.as_ref().is_some_and(|finder| finder.is_match(text.as_str())) =>
            {
                *text = self.text(text)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match (name.as_str(), field) {
                        ("env", Value::Array(variables)) => {
                            variables.iter_mut().for_each(|it| self.hide(it.get_mut("value")))
                        }
                        // A ConfigMap's entries can have any name.
                        ("data", Value::Object(entries)) => {
                            entries.values_mut().for_each(|entry| self.scrub(entry))
                        }
                        (name, _) if IDENTIFIERS.contains(&name) => {}
                        (_, field) => self.scrub(field),
                    }
                }
            }
            _ => {}
        }
    }

    fn hide(&self, field: Option<&mut Value>) {
        if let Some(field) = field {
            *field = self.digest(&field.to_string()).into();
        }
    }

    fn digest(&self, value: &str) -> String {
        format!("redacted:{:016x}", self.key.hash_one(value))
    }
}

fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && group(object).is_empty()
}

fn is_helm_storage(object: &Value) -> bool {
    is_secret(object) && object["type"] == "helm.sh/release.v1"
}

fn leaves(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.extend([BASE64_STANDARD.encode(text), text.clone()]),
        Value::Number(number) => found.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| leaves(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| leaves(field, found)),
        Value::Null | Value::Bool(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(value: &str) -> Value {
        let metadata = json!({"name": "db", "annotations": {LAST_APPLIED: value}});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"it": BASE64_STANDARD.encode(value)}})
    }

    #[test]
    fn a_secret_shows_that_it_changed_and_nothing_else() {
        let mut redactor = Redactor::default();
        let [first, same, other] = ["pin", "pin", "pan"].map(|value| redactor.object(secret(value)));
        assert_eq!(first, same);
        assert_ne!(first, other);
        assert!(!first.to_string().contains("pin") && !first.to_string().contains("cGlu"));
    }

    #[test]
    fn a_value_from_a_secret_is_taken_out_of_other_objects_and_of_messages() {
        let mut redactor = Redactor::default();
        redactor.learn(&secret("db:\n  password: hunter2-hunter2\n"));
        let map = json!({"kind": "ConfigMap", "metadata": {"name": "app"}, "data": {"name": "pg://u:hunter2-hunter2@db"}});
        let recorded = redactor.object(map);
        assert!(recorded["data"]["name"].as_str().unwrap().starts_with("pg://u:redacted:"));
        assert!(!redactor.text("invalid value \"hunter2-hunter2\"").contains("hunter2"));
    }

    #[test]
    fn helm_values_helm_storage_and_literal_variables_are_hidden() {
        let mut redactor = Redactor::default();
        for object in [
            json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": {"values": {"token": "pin"}}}),
            json!({"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": {"release": "pin"}}),
            json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"env": [{"name": "TOKEN", "value": "pin"}]}]}}),
        ] {
            assert!(!redactor.object(object).to_string().contains("pin"));
        }
    }
}
