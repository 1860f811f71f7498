//! What is hidden in one place is hidden in every message, in any quoting.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use proptest::prelude::*;
use serde_json::{Value, json};
use upgauge_runner::redact::Redactor;

use crate::{config_map, pod, recorded, secret};

fn release(values: Value) -> Value {
    json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": {"values": values}})
}

/// An object for each place whose values are hidden.
fn holders(value: &str) -> [Value; 5] {
    let build = json!({"postBuild": {"substitute": {"WORD": value}}});
    [
        secret(value),
        secret(&json!({"database": {"word": value}}).to_string()),
        pod("WORD", value),
        release(json!({"deep": [{"word": value}]})),
        json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "spec": build}),
    ]
}

fn knowing(object: Value) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.object(object);
    redactor
}

fn quote(text: &str, style: u8) -> String {
    let percent = |byte: u8| match byte {
        b' ' if style == 3 => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    match style {
        0 => json!(text).to_string(),
        1 => json!(text).to_string().replace('<', "\\u003c").replace('&', "\\u0026").replace('é', "\\u00e9"),
        2 => format!("'{}'", text.replace('\'', "''")),
        _ => text.bytes().map(percent).collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_is_found_however_often_it_is_quoted(
        middle in r#"["\\'<&%+ é\n\t:/@nu0a]{0,8}"#,
        styles in prop::collection::vec(0..5u8, 0..4),
    ) {
        let value = format!("Head{middle}Tail");
        let quoted = styles.iter().fold(value.clone(), |text, style| quote(&text, *style));
        for holder in holders(&value) {
            let mut redactor = Redactor::default();
            let stored = redactor.object(holder).to_string();
            let said = redactor.message(&format!("Invalid value: {quoted}: field is immutable"));
            prop_assert!(![&stored, &said].iter().any(|it| it.contains("Head") || it.contains("Tail")), "{said}");
            prop_assert!(said.starts_with("Invalid value: ") && said.ends_with(": field is immutable"), "{said}");
        }
    }
}

#[test]
fn a_value_is_found_inside_base64_at_every_offset() {
    let value = "tiger?>~lantern-42";
    for (user, engine) in [("a:", BASE64_STANDARD), ("ab:", BASE64_URL_SAFE), ("abc:", BASE64_STANDARD)] {
        let encoded = engine.encode(format!("{user}{value}\nmore"));
        for holder in holders(value) {
            let said = knowing(holder).message(&format!("Basic {encoded}"));
            assert!(!said.contains(&encoded[8..14]) && !said.contains(&encoded[18..24]), "{said}");
        }
    }
}

#[test]
fn the_variables_of_a_refused_pod_are_hidden_though_it_was_never_seen() {
    for dump in [
        r#"[]core.EnvVar{core.EnvVar{Name:"DB", Value:"Head\", \\\"Tail\\", ValueFrom:(*core.EnvVarSource)(nil)}}"#,
        r#"{"Env":[{"Name":"DB","Value":"Head\"}Tail","ValueFrom":null}]}"#,
        r#"{"env":[{"name":"DB","value":"Head"}]}"#,
        "     \"Name\": \"DB\",\n-    \"Value\": \"Head\",\n+    \"Value\": \"Tail\",\n",
    ] {
        let message = format!("spec.template: Invalid value: {dump}: field is immutable");
        for message in [quote(&quote(&message, 0), 0), quote(&message, 0), message] {
            let said = Redactor::default().message(&message);
            assert!(!said.contains("Head") && !said.contains("Tail"), "{said}");
            assert!(said.contains("DB") && said.contains("field is immutable"), "{said}");
        }
    }
}

#[test]
fn the_password_of_a_url_is_hidden_there_and_in_messages() {
    let source = |url: &str, message: &str| {
        json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "a"},
            "spec": {"url": url}, "status": {"conditions": [{"message": message}]}})
    };
    let stored = recorded([
        source("ssh://git@example.invalid:22/a", "refused: tiger@lantern"),
        source(
            "https://me:tiger%40lantern@example.invalid/a",
            "cannot reach https://you:pin@example.invalid",
        ),
        source("https://tigertigertiger16@example.invalid/a", ""),
    ]);
    let text = json!(stored).to_string();
    assert!(!text.contains("tiger") && !text.contains("pin"), "{text}");
    assert!(
        text.contains("ssh://git@example.invalid:22/a") && text.contains("https://me:redacted:"),
        "{text}"
    );
}

#[test]
fn a_secret_shows_its_keys_and_that_it_changed_and_nothing_else() {
    let [first, same, other] = recorded(["pin", "pin", "pan"].map(secret));
    assert_eq!(first, same);
    assert_ne!(first["data"]["it"], other["data"]["it"]);
    assert!(!first.to_string().contains("pin") && !first.to_string().contains("cGlu"));
    let [storage] =
        recorded([json!({"kind": "Secret", "type": "helm.sh/release.v1", "data": {"release": "pin"}})]);
    assert_eq!(storage["data"], Value::Null);
}

#[test]
fn the_parts_of_a_file_in_a_secret_are_hidden_in_objects_that_came_before_it() {
    for file in
        ["db:\n  word: tiger-lantern\n", "USER=me\nWORD=\"tiger-lantern\"\n", "one line\ntiger-lantern\n"]
    {
        let custom = json!({"apiVersion": "example.invalid/v1", "kind": "Scaler", "metadata": {"name": "a"},
            "spec": {"metadata": {"connection": "tiger-lantern"}}});
        let stored = recorded([config_map("a", "word=tiger-lantern;"), custom, secret(file)]);
        assert!(!json!(stored).to_string().contains("tiger"), "{stored:?}");
    }
}

#[test]
fn a_rendered_helm_value_is_hidden_only_if_it_is_named_as_a_credential() {
    let values = json!({"auth": {"rootPassword": "tiger-lantern"}, "host": "db.example.invalid"});
    let [_, map] = recorded([release(values), config_map("a", "tiger-lantern at db.example.invalid")]);
    let text = map["data"]["name"].as_str().unwrap();
    assert!(text.starts_with("redacted:") && text.ends_with(" at db.example.invalid"), "{text}");
}

#[test]
fn ordinary_words_and_causes_stay_readable() {
    let cause = "spec.template: Invalid value: 1: field is immutable";
    assert_eq!(knowing(secret("immutable")).message(cause), cause);
    let wait =
        "health check failed after 2.5s: timeout waiting for: [Deployment/shop/web status: 'InProgress']";
    assert_eq!(knowing(secret(wait)).message(wait), wait);
    let said = knowing(pod("MODE", "standby")).message(r#"the pod is in standby since MODE=standby"#);
    assert!(said.starts_with("the pod is in standby since MODE=redacted:"), "{said}");
}
