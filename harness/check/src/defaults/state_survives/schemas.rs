//! Fields of stored custom resources that a CRD's new schema lacks. The API server prunes them without a word.

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_kube::origin::applied_by;

use super::super::finding::{Finding, Severity};
use super::super::upgrade::Upgrade;
use crate::history::Timeline;
use crate::wording::brief;

/// These are not the user's to keep, and a controller writes its status again.
const NOT_STATE: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];

/// The name and the schema of the version that is stored. Older recordings have only a digest of the schema.
fn storage(crd: &Value) -> Option<(&str, &Value)> {
    let version = items(crd, "/spec/versions").iter().find(|version| version["storage"] == true)?;
    Some((text(version, "/name"), version["schema"].get("openAPIV3Schema")?))
}

pub fn dropped_fields(upgrade: &Upgrade, crd: &Timeline, stored: &[&Timeline]) -> Option<Finding> {
    let (before, after) = (upgrade.before(crd)?, upgrade.after(crd)?);
    let ((old_version, old), (version, new)) = (storage(before)?, storage(after)?);
    // Only the webhook knows where a field goes in another version.
    let is_converted = old_version != version && after["spec"]["conversion"]["strategy"] == "Webhook";
    if old == new || is_converted || before["metadata"]["uid"] != after["metadata"]["uid"] {
        return None;
    }
    let mut finding: Option<Finding> = None;
    for resource in stored {
        let (Some(was), Some(is)) = (upgrade.before(resource), upgrade.after(resource)) else { continue };
        let Some(field) = dropped(was, old, new, true) else { continue };
        // The new ref may have rewritten its own resource, with the setting moved or removed on purpose.
        let is_rewritten =
            applied_by(is).is_some() && was["metadata"]["generation"] != is["metadata"]["generation"];
        if is_rewritten
            && (gained(&was["spec"], &is["spec"]) || is_removed_first(upgrade, crd, resource, &field))
        {
            continue;
        }
        let severity = if is_rewritten { Severity::Warning } else { Severity::InferredFailure };
        let mut first = finding.take().unwrap_or_else(|| {
            let finding = Finding::new(
                severity,
                &crd.key,
                upgrade.window.end,
                format!("no longer has {field} in its schema"),
            );
            let finding = finding.values(brief(was.pointer(&field)), "nothing").field(&field);
            finding.remedy("Keep the field in the schema until every stored resource has been migrated.")
        });
        first.severity = first.severity.min(severity);
        finding = Some(first.consequence(&resource.key, format!("loses its {field}")));
    }
    finding
}

fn is_removed_first(upgrade: &Upgrade, crd: &Timeline, resource: &Timeline, field: &str) -> bool {
    let old = upgrade.before(crd).and_then(storage);
    let changed = crd.during(upgrade.window).find(|(_, state)| state.and_then(storage) != old);
    changed.and_then(|(at, _)| resource.at(at)).is_some_and(|state| state.pointer(field).is_none())
}

/// Whether there is a field that there was not.
fn gained(was: &Value, is: &Value) -> bool {
    match is {
        Value::Object(fields) => {
            fields.iter().any(|(name, is)| was.get(name).is_none_or(|was| gained(was, is)))
        }
        Value::Array(items) => items.iter().enumerate().any(|(index, is)| gained(&was[index], is)),
        _ => false,
    }
}

/// The pointer of the first field that the new schema prunes, unless it has only its old default.
fn dropped(value: &Value, old: &Value, new: &Value, is_resource: bool) -> Option<String> {
    match value {
        Value::Array(all) if new["items"].is_object() => all.iter().enumerate().find_map(|(index, item)| {
            dropped(item, &old["items"], &new["items"], false).map(|path| format!("/{index}{path}"))
        }),
        Value::Object(fields) => fields.iter().find_map(|(name, field)| {
            let is_resource = is_resource || new["x-kubernetes-embedded-resource"] == true;
            let was = property(old, name).unwrap_or(&Value::Null);
            let path = match property(new, name) {
                _ if is_resource && NOT_STATE.contains(&name.as_str())
                    || was.get("default") == Some(field) =>
                {
                    None
                }
                Some(is) if is.is_object() => dropped(field, was, is, false),
                Some(_) => None,
                None => (new["x-kubernetes-preserve-unknown-fields"] != true).then(String::new),
            };
            path.map(|path| format!("/{}{path}", name.replace('~', "~0").replace('/', "~1")))
        }),
        _ => None,
    }
}

fn property<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name).or(schema.get("additionalProperties"))
}
