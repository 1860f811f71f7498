//! What checks can still read of the fields that are digests.

use serde_json::json;

use crate::{pod, recorded};

#[test]
fn a_variable_shows_what_it_refers_to() {
    let [pod] = recorded([pod("DB_PASSWORD", "tiger$(USER):$$(ESCAPED)$$$(WORD)$(not one)$(")]);
    let value = pod["spec"]["containers"][0]["env"][0]["value"].as_str().unwrap();
    assert!(value.starts_with("redacted:"), "{value}");
    assert_eq!(value.split_once(' ').unwrap().1, "$(USER) $(WORD)");
}

#[test]
fn a_variable_shows_a_host_that_may_be_a_service_and_nothing_around_it() {
    let [pod] = recorded([pod("DB_URL", "postgres://admin:tiger@ledger:5432/accounts?password=lion")]);
    let value = pod["spec"]["containers"][0]["env"][0]["value"].as_str().unwrap();
    assert_eq!(value.split_once(' ').unwrap().1, "@ledger:5432");
}

#[test]
fn a_schema_shows_its_fields_and_that_it_changed() {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let crd = |group: &str, description: &str| {
        let list = json!({"type": "array", "description": description, "items": open});
        let schema = json!({"openAPIV3Schema": {"properties": {"description": list}}});
        json!({"kind": "CustomResourceDefinition", "spec": {"group": group, "versions": [{"schema": schema}]}})
    };
    let crds = [crd("example.com", "one"), crd("example.com", "two"), crd("helm.toolkit.fluxcd.io", "one")];
    let [one, two, flux] = recorded(crds).map(|mut crd| crd["spec"]["versions"][0]["schema"].take());
    assert_eq!(
        one["openAPIV3Schema"],
        json!({"properties": {"description": {"type": "array", "items": open}}})
    );
    assert_ne!(one["digest"], two["digest"]);
    assert!(flux.is_string());
}
