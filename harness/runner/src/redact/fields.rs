//! The fields that are recorded as digests.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::object::{Key, text};
use upgauge_kube::references::{addresses_in_variable, variables};

use super::finder::{Finder, Secrecy};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// A setting that has one of these in its name is treated as a Secret's value is.
const CREDENTIALS: [&str; 6] = ["pass", "pwd", "secret", "token", "credential", "dsn"];

type Digest<'a> = &'a dyn Fn(&Value) -> String;

pub fn hide(object: &mut Value, finder: &mut Finder, digest: Digest) {
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove(LAST_APPLIED);
    }
    let key = Key::of(object);
    let mut settings = |pointer| {
        if let Some(settings) = object.pointer_mut(pointer) {
            learn_leaves(settings, Secrecy::Setting, finder);
            *settings = digest(settings).into();
        }
    };
    match (key.group.as_str(), key.kind.as_str()) {
        (HELM_GROUP, _) => settings("/spec/values"),
        (KUSTOMIZE_GROUP, _) => settings("/spec/postBuild/substitute"),
        ("", "Secret") if object["type"] == "helm.sh/release.v1" => object["data"] = Value::Null,
        ("", "Secret") => hide_secret(object, finder, digest),
        // An aggregated API may show Secrets as a kind of its own.
        (_, kind) if kind.ends_with("Secret") && object["data"].is_object() => {
            hide_secret(object, finder, digest)
        }
        (_, "CustomResourceDefinition") => shrink_schemas(object, digest),
        _ => {}
    }
    hide_variables(object, finder, digest);
}

fn hide_secret(secret: &mut Value, finder: &mut Finder, digest: Digest) {
    for field in ["data", "stringData"] {
        let entries = secret.get_mut(field).and_then(Value::as_object_mut);
        for value in entries.into_iter().flat_map(|entries| entries.values_mut()) {
            let written = value.as_str().unwrap_or_default();
            let decoded = BASE64_STANDARD.decode(written).ok().and_then(|it| String::from_utf8(it).ok());
            let decoded = decoded.filter(|_| field == "data");
            learn_document(decoded.as_deref().unwrap_or(written), Secrecy::Secret, finder);
            *value = digest(value).into();
        }
    }
}

/// A value may be a file, such as Helm values or variables, whose parts reach manifests one by one.
fn learn_document(value: &str, secrecy: Secrecy, finder: &mut Finder) {
    if !finder.learn(value, secrecy) || secrecy == Secrecy::Setting {
        return;
    }
    let mut documents = upgauge_model::yaml::documents(value).unwrap_or_default();
    documents.retain(|document| document.is_object() || document.is_array());
    documents.iter().for_each(|document| learn_leaves(document, secrecy, finder));
    for line in value.lines().filter(|_| documents.is_empty()) {
        let assigned = line.split_once('=').map_or("", |(_, value)| value.trim().trim_matches(['"', '\'']));
        finder.learn(line, secrecy);
        finder.learn(assigned, secrecy);
    }
}

fn learn_leaves(value: &Value, secrecy: Secrecy, finder: &mut Finder) {
    match value {
        Value::String(text) => learn_document(text, secrecy, finder),
        Value::Number(number) => _ = finder.learn(&number.to_string(), secrecy),
        Value::Array(items) => items.iter().for_each(|item| learn_leaves(item, secrecy, finder)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| learn_leaves(field, secrecy.max(secrecy_of(name)), finder))
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn secrecy_of(name: &str) -> Secrecy {
    let name = name.to_lowercase();
    match name.ends_with("key") || CREDENTIALS.iter().any(|word| name.contains(word)) {
        true => Secrecy::Secret,
        false => Secrecy::Setting,
    }
}

/// In the containers of any kind, however deep they lie.
fn hide_variables(value: &mut Value, finder: &mut Finder, digest: Digest) {
    for variable in value.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten() {
        let name = text(variable, "/name").to_owned();
        if let Some(literal) = variable.get_mut("value") {
            learn_leaves(literal, secrecy_of(&name), finder);
            let references = references(&name, literal.as_str().unwrap_or_default());
            *literal = (digest(literal) + &references).into();
        }
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_variables(item, finder, digest)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_variables(field, finder, digest)),
        _ => {}
    }
}

/// ` $(A) //api:80` for a value that refers to that variable and to a host that may be a Service.
fn references(name: &str, value: &str) -> String {
    let hosts = addresses_in_variable(name, value).into_iter().map(|address| format!(" {address}"));
    variables(value).map(|name| format!(" $({name})")).chain(hosts).collect()
}

/// Schemas are not secret, only large. Those of Flux are in every recording, and no check looks into them.
fn shrink_schemas(crd: &mut Value, digest: Digest) {
    let is_flux = text(crd, "/spec/group").ends_with(".toolkit.fluxcd.io");
    let versions = crd.pointer_mut("/spec/versions").and_then(Value::as_array_mut);
    for schema in versions.into_iter().flatten().filter_map(|version| version.get_mut("schema")) {
        *schema = match is_flux {
            true => digest(schema).into(),
            false => {
                json!({"digest": digest(schema), "openAPIV3Schema": structure(&schema["openAPIV3Schema"])})
            }
        };
    }
}

/// The part of a schema that decides which fields the API server keeps, and which it fills in.
fn structure(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let kept = fields.iter().filter_map(|(name, field)| {
        let field = match name.as_str() {
            "properties" => {
                field.as_object()?.iter().map(|(name, it)| (name.as_str(), structure(it))).collect()
            }
            "items" | "additionalProperties" => structure(field),
            "type"
            | "default"
            | "x-kubernetes-preserve-unknown-fields"
            | "x-kubernetes-embedded-resource" => field.clone(),
            _ => return None,
        };
        Some((name.as_str(), field))
    });
    kept.collect()
}
