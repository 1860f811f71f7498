//! Lays out `scenario.yaml` as a person would write it, since people go on to edit it.

use serde_json::Value;
use upgauge_model::yaml;

/// What an item does comes before these.
const LAST: [&str; 6] = ["since", "until", "canary", "as", "title", "deadline"];

/// On one line, with quotes only where YAML needs them.
pub fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Value::Object(_) => format!("{{{}}}", entries(value).join(", ")),
        Value::String(text) if text.contains([',', '[', ']', '{', '}', ':', '?']) => value.to_string(),
        Value::String(text) if yaml::to_string(value).trim_end() == text => text.clone(),
        _ => value.to_string(),
    }
}

fn entries(map: &Value) -> Vec<String> {
    let mut fields = Vec::from_iter(map.as_object().into_iter().flatten());
    fields.sort_by_key(|(name, _)| LAST.iter().position(|last| last == name));
    fields
        .into_iter()
        .map(|(name, value)| format!("{}: {}", inline(&name.as_str().into()), inline(value)))
        .collect()
}

pub fn map(key: &str, map: &Value) -> String {
    format!("\n{key}:\n{}", String::from_iter(entries(map).iter().map(|entry| format!("  {entry}\n"))))
}

/// With each key of an item on a line of its own, or else with each item on one.
pub fn list(key: &str, items: &[Value], spread: bool) -> String {
    let item = |item: &Value| if spread { entries(item).join("\n    ") } else { inline(item) };
    format!("\n{key}:\n{}", String::from_iter(items.iter().map(|it| format!("  - {}\n", item(it)))))
}
