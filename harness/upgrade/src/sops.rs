//! SOPS files. upgauge asks for no key: each encrypted value gives way to a stub's, or to a placeholder.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use upgauge_model::disarm::ENCRYPTED_ANNOTATION;
use upgauge_model::plan::{Content, Files};

use crate::objects;
use crate::placeholder::{self, PLAIN};
use crate::stubs::Stubs;

const MARK: &str = "ENC[AES256_GCM,";

/// Returns the paths of the files that were encrypted.
pub fn replace(files: &mut Files, stubs: &Stubs) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for (path, content) in files {
        let Some(text) = std::str::from_utf8(&content.0).ok().filter(|text| text.contains(MARK)) else {
            continue;
        };
        let mut documents = objects::documents(content);
        let plain = if documents.iter().any(|document| document["sops"].is_object()) {
            documents.iter_mut().for_each(|document| open(document, stubs));
            if path.ends_with(".json") { documents[0].to_string() } else { objects::stream(&documents) }
        } else if text.contains("sops_mac=") {
            let line = |line: &str| match line.split_once(MARK) {
                Some((name, _)) => format!("{name}{}\n", placeholder::value(name.trim_end_matches('='))),
                None => format!("{line}\n"),
            };
            text.lines().filter(|line| !line.starts_with("sops_")).map(line).collect()
        } else {
            continue;
        };
        *content = Content(plain.into_bytes());
        paths.push(path.clone());
    }
    paths
}

fn open(document: &mut Value, stubs: &Stubs) {
    if document.as_object_mut().and_then(|fields| fields.remove("sops")).is_none() {
        return;
    }
    let (name, namespace) = (&document["metadata"]["name"], &document["metadata"]["namespace"]);
    let is_it = |stub: &&Value| {
        let same_place = namespace.is_null() || stub["metadata"]["namespace"] == *namespace;
        stub["kind"] == "Secret" && stub["metadata"]["name"] == *name && same_place
    };
    let mut given: BTreeMap<String, String> = stubs.variables.clone();
    given.extend(stubs.objects.iter().filter(is_it).flat_map(objects::entries));
    let is_secret = document["kind"] == "Secret";
    for field in ["data", "stringData"].into_iter().filter(|_| is_secret) {
        let entries = document.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten();
        for (name, value) in
            entries.filter(|(_, value)| value.as_str().is_some_and(|it| it.starts_with(MARK)))
        {
            let plain = given.get(name).map_or(placeholder::value(name), String::as_str);
            *value = if field == "data" { BASE64_STANDARD.encode(plain) } else { plain.to_owned() }.into();
        }
    }
    leaves(document);
    let can_mark = |it: &Value| it["kind"].is_string() && it["metadata"].is_object();
    if can_mark(document) && matches!(document["metadata"]["annotations"], Value::Null | Value::Object(_)) {
        document["metadata"]["annotations"][ENCRYPTED_ANNOTATION] = "true".into();
    }
}

fn leaves(value: &mut Value) {
    match value {
        Value::String(text) if text.starts_with(MARK) => {
            *value = match text.rsplit("type:").next() {
                Some("int]" | "float]") => 1.into(),
                Some("bool]") => false.into(),
                _ => PLAIN.into(),
            }
        }
        Value::Array(items) => items.iter_mut().for_each(leaves),
        Value::Object(fields) => fields.values_mut().for_each(leaves),
        _ => {}
    }
}
