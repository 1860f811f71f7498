//! The Secrets that an operator would make of an ExternalSecret, a SealedSecret or a Certificate.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use serde_json::{Value, json};
use upgauge_kube::object::{Key, group, items, text};
use upgauge_model::disarm::STAND_IN_LABEL;

use crate::placeholder;

static ACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the expression is valid"));

#[derive(Clone)]
pub struct Promise {
    pub secret: Key,
    pub by: Key,
    pub entries: BTreeMap<String, String>,
    /// Whether it has more keys, which only the secret store knows.
    pub is_open: bool,
}

impl Promise {
    pub fn of(object: &Value) -> Option<Self> {
        let (by, spec) = (Key::of(object), &object["spec"]);
        let (name, names, template, is_open): (&Value, Vec<&str>, &Value, bool) =
            match (group(object), by.kind.as_str()) {
                ("external-secrets.io", "ExternalSecret") => {
                    let template = &spec["target"]["template"];
                    if matches!(text(spec, "/target/creationPolicy"), "Merge" | "None") {
                        return None;
                    }
                    let from_elsewhere = !items(template, "/templateFrom").is_empty();
                    let has_own =
                        from_elsewhere || template["data"].as_object().is_some_and(|it| !it.is_empty());
                    let is_replaced = has_own && template["mergePolicy"] != "Merge";
                    let fetched =
                        items(spec, "/data").iter().map(|it| text(it, "/secretKey")).filter(|_| !is_replaced);
                    let is_open = from_elsewhere || !is_replaced && !items(spec, "/dataFrom").is_empty();
                    (&spec["target"]["name"], fetched.collect(), &template["data"], is_open)
                }
                ("bitnami.com", "SealedSecret") => {
                    let sealed = spec["encryptedData"].as_object().into_iter().flatten();
                    (
                        &Value::Null,
                        sealed.map(|(name, _)| name.as_str()).collect(),
                        &spec["template"]["data"],
                        false,
                    )
                }
                ("cert-manager.io", "Certificate") => {
                    (spec.get("secretName")?, certificate_keys(spec), &Value::Null, false)
                }
                _ => return None,
            };
        let plain = names.into_iter().map(|name| (name.to_owned(), placeholder::value(name).to_owned()));
        let templated = template.as_object().into_iter().flatten();
        let templated =
            templated.map(|(name, value)| (name.clone(), filled(name, value.as_str().unwrap_or_default())));
        let secret = Key::new("", "Secret", &by.namespace, name.as_str().unwrap_or(&by.name));
        let mut entries: BTreeMap<String, String> = plain.chain(templated).collect();
        let computed = entries.extract_if(.., |name, _| name.is_empty() || name.contains("{{")).count();
        Some(Self { secret, by, entries, is_open: is_open || computed > 0 })
    }

    /// It has `data`, since applying it again would take out no key that came by `stringData`.
    pub fn manifest(&self) -> Value {
        let data: Value =
            self.entries.iter().map(|(name, value)| (name.clone(), BASE64_STANDARD.encode(value))).collect();
        let metadata = json!({"namespace": self.secret.namespace, "name": self.secret.name, "labels": {STAND_IN_LABEL: "true"}});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
    }
}

fn certificate_keys(spec: &Value) -> Vec<&'static str> {
    let has_format = |name: &str| items(spec, "/additionalOutputFormats").iter().any(|it| it["type"] == name);
    let has_store = |name: &str| spec["keystores"][name]["create"] == true;
    let keys: [(bool, &[&str]); 5] = [
        (true, &["tls.crt", "tls.key", "ca.crt"]),
        (has_format("CombinedPEM"), &["tls-combined.pem"]),
        (has_format("DER"), &["key.der"]),
        (has_store("jks"), &["keystore.jks", "truststore.jks"]),
        (has_store("pkcs12"), &["keystore.p12", "truststore.p12"]),
    ];
    keys.into_iter().filter(|(has, _)| *has).flat_map(|(_, keys)| keys).copied().collect()
}

/// The text around a template's actions stays, so that a file of values keeps its shape.
fn filled(name: &str, template: &str) -> String {
    let is_one_action = ACTION.replace_all(template, "").trim().is_empty();
    let has_logic =
        ACTION.find_iter(template).any(|it| it.as_str().trim_matches(['{', '}', '-', ' ']) == "end");
    match is_one_action || has_logic {
        true => placeholder::value(name).to_owned(),
        false => ACTION.replace_all(template, placeholder::PLAIN).into_owned(),
    }
}
