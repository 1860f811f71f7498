//! Files mean what they mean to Helm and kubectl. The expected values are those that `helm template` gives.

use std::path::Path;

use serde_json::json;
use upgauge_model::yaml;

use crate::project::{CONFIG_MAP, applied, applying};

#[test]
fn values_are_read_as_helm_reads_them() {
    let table = [
        (
            "a: [1.10, 0123, 0X1f, 1_000, NO, '1.10', 1.2.3, !x 1]",
            json!({"a": [1.1, 83, 31, 1000, false, "1.10", "1.2.3", "1"]}),
        ),
        ("a: {b: 1}\na: {c: 2}", json!({"a": {"c": 2}})),
        ("{on: 1, 1.10: 2, 'no': 3}", json!({"true": 1, "1.1": 2, "no": 3})),
        ("{a: 1, <<: [{a: 2, b: 2}, {a: 3, b: 3, c: 3}], b: 1}", json!({"a": 2, "b": 1, "c": 3})),
        ("a:\n  b: [\n1,\n]\n  c: \"x\ny\"#z", json!({"a": {"b": [1], "c": "x y"}})),
        ("a: !!binary aGk=", json!({"a": "hi"})),
        ("a: |\n  x", json!({"a": "x\n"})),
    ];
    for (text, expected) in table {
        assert_eq!(yaml::maps(Path::new("values.yaml"), text.as_bytes()).unwrap(), [expected], "{text}");
    }
}

#[test]
fn a_list_gives_its_items_and_text_keeps_its_spelling() {
    let text = "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: a}, \
                stringData: {pin: 0123, country: NO, version: 1.10, none: }}";
    let objects = yaml::objects(Path::new("stubs.yaml"), text.as_bytes()).unwrap();
    assert_eq!(
        objects[0]["stringData"],
        json!({"pin": "0123", "country": "NO", "version": "1.10", "none": ""})
    );
}

#[test]
fn no_error_quotes_a_secret() {
    for value in [
        "!hunter2",
        "*hunter2",
        "\"hunter2",
        "hunter2: x: y",
        "[!hunter2, b]",
        "{hunter2, hunter2}",
        "@hunter2",
    ] {
        let text = format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData:\n  password: {value}\n"
        );
        let said = yaml::objects(Path::new("stubs.yaml"), text.as_bytes()).unwrap_err().to_string();
        assert!(said.starts_with("stubs.yaml:5:") && !said.contains("hunter2"), "{said}");
    }
    let said = applying("", "kind: Secret\nstringData: {a: \"hunter2}").problem().to_string();
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn a_large_file_is_read_and_one_that_aliases_inflate_is_not() {
    let large = "- {name: a, values: [1, 2]}\n".repeat(100_000);
    assert_eq!(yaml::documents(&large).unwrap()[0].as_array().unwrap().len(), 100_000);
    let links: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(yaml::documents(&format!("a0: &a0 x\n{links}")).unwrap_err().to_string().contains("aliases"));
}

#[test]
fn a_scenarios_file_may_have_tabs_on_empty_lines_and_before_comments() {
    let text = format!("{CONFIG_MAP}data:\n  a: b\n\t\n  \t\n\t# c\n  d: e\t\n");
    assert_eq!(applied(&applying("", text).plan())["data"], json!({"a": "b", "d": "e"}));
}
