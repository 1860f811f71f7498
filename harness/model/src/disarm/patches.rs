//! The kustomize patches by which a Kustomization applies less than it renders, or fails as it would in production.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use upgauge_kube::object::{Key, text};

/// On each object that was a SOPS file before its values gave way to placeholders.
pub const ENCRYPTED_ANNOTATION: &str = "upgauge.invalid/encrypted";

/// A word inside each of these patches, by which those of an earlier ref are known.
const MARK: &str = "left-out-by-upgauge";

pub fn is_ours(patch: &Value) -> bool {
    text(patch, "/patch").contains(MARK)
}

/// kustomize-controller refuses a Secret that still has `sops`. It drops that field from one that it can read as its
/// type, which encrypted `data` prevents, and so does text where a boolean belongs.
pub fn encryption() -> Value {
    let operations = json!([{"op": "add", "path": "/sops", "value": {"mac": MARK}}, {"op": "add", "path": "/immutable", "value": "encrypted"}]);
    json!({"patch": operations.to_string(), "target": {"annotationSelector": format!("{ENCRYPTED_ANNOTATION}=true")}})
}

/// Deletes exactly these objects. A key with no namespace stands for any.
pub fn deletions(keys: &[Key]) -> Vec<Value> {
    // kustomize goes through every object for each patch, so one set of patches takes many names.
    let mut groups: BTreeMap<(Key, bool), Vec<&str>> = BTreeMap::new();
    for key in keys {
        let place = Key { name: String::new(), ..key.clone() };
        groups.entry((place, is_label_value(&key.name))).or_default().push(&key.name);
    }
    groups.into_iter().flat_map(|((place, plain), names)| deletion(&place, &names, plain)).collect()
}

/// A target also matches an object by the name and namespace that it was first written with, and having no namespace
/// counts as `default`. So the present ones are copied into annotations, which select, and are then taken out again.
fn deletion(place: &Key, names: &[&str], plain_names: bool) -> Vec<Value> {
    let pattern = Vec::from_iter(names.iter().map(|name| literal(name))).join("|");
    let mut target = json!({"kind": place.kind, "name": pattern});
    for (field, value) in [("group", &place.group), ("namespace", &place.namespace)] {
        if !value.is_empty() {
            target[field] = literal(value).into();
        }
    }
    let exact = [
        plain_names.then(|| ("name", names.join(","))),
        is_label_value(&place.namespace).then(|| ("namespace", place.namespace.clone())),
    ];
    let (mut copies, mut removals, mut selectors) = (Vec::new(), Vec::new(), Vec::new());
    for (field, values) in exact.into_iter().flatten() {
        let path = format!("/metadata/annotations/{MARK}-{field}");
        copies.push(json!({"op": "copy", "from": format!("/metadata/{field}"), "path": path}));
        removals.push(json!({"op": "remove", "path": path}));
        selectors.push(format!("{MARK}-{field} in ({values})"));
    }
    let patch = |body: Value, target: &Value| json!({"patch": body.to_string(), "target": target});
    let delete =
        json!({"$patch": "delete", "apiVersion": "v1", "kind": place.kind, "metadata": {"name": MARK}});
    if selectors.is_empty() {
        return vec![patch(delete, &target)];
    }
    let mut selected = target.clone();
    selected["annotationSelector"] = selectors.join(",").into();
    vec![patch(copies.into(), &target), patch(delete, &selected), patch(removals.into(), &target)]
}

/// Every field of a target is a regular expression.
fn literal(text: &str) -> String {
    let escape = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

/// A selector takes no other values.
fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}
