//! The single values in what a user sets, and the ways in which one is changed to see whether a chart reads it.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    /// As `--set` spells it.
    pub path: String,
    pub pointer: String,
    pub value: Value,
    /// Text that no chart renders by itself.
    pub marker: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Shows an effect also of a value that is the chart's default.
    Replace,
    /// Shows an effect also of a value that a template only tests for being there.
    Remove,
}

/// An empty map is left out, since merging it changes nothing.
pub fn of(values: &Value) -> Vec<Leaf> {
    fn gather(value: &Value, path: &str, pointer: &str, found: &mut Vec<Leaf>) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, field)| {
                let path =
                    format!("{path}{}{}", if path.is_empty() { "" } else { "." }, key.replace('.', "\\."));
                gather(
                    field,
                    &path,
                    &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                    found,
                );
            }),
            Value::Array(items) if !items.is_empty() => items.iter().enumerate().for_each(|(index, item)| {
                gather(item, &format!("{path}[{index}]"), &format!("{pointer}/{index}"), found);
            }),
            _ => {
                let marker = format!("upgauge{}x", found.len());
                found.push(Leaf {
                    path: path.to_owned(),
                    pointer: pointer.to_owned(),
                    value: value.clone(),
                    marker,
                });
            }
        }
    }
    let mut found = Vec::new();
    gather(values, "", "", &mut found);
    found.retain(|leaf| !leaf.pointer.is_empty());
    found
}

pub fn changed(values: &Value, leaves: &[&Leaf], change: Change) -> Value {
    let mut values = values.clone();
    for leaf in leaves {
        let (parent, key) = leaf.pointer.rsplit_once('/').unwrap_or_default();
        match (change, values.pointer_mut(parent).and_then(Value::as_object_mut)) {
            (Change::Remove, Some(parent)) => drop(parent.remove(&key.replace("~1", "/").replace("~0", "~"))),
            (Change::Remove, None) => {}
            (Change::Replace, _) => {
                values.pointer_mut(&leaf.pointer).into_iter().for_each(|it| *it = leaf.replacement())
            }
        }
    }
    values
}

/// Helm's merge of values.
pub fn merged(base: &Value, over: &Value) -> Value {
    let (Value::Object(fields), Value::Object(others)) = (base, over) else { return over.clone() };
    let others = others.iter().map(|(key, other)| (key.clone(), merged(&base[key], other)));
    fields.clone().into_iter().chain(others).collect()
}

impl Leaf {
    /// Such a value does nothing but take a default away.
    pub fn is_empty(&self) -> bool {
        self.value.is_null() || self.value.is_array() || self.value == ""
    }

    /// Whether it is below a map that says `enabled: false` or `create: false`.
    pub fn is_switched_off(&self, values: &Value) -> bool {
        let parents =
            self.pointer.match_indices('/').filter_map(|(end, _)| values.pointer(&self.pointer[..end]));
        parents.flat_map(|parent| [&parent["enabled"], &parent["create"]]).any(|switch| switch == false)
    }

    /// A number stays near what it was, because a template may loop that often.
    fn replacement(&self) -> Value {
        match &self.value {
            Value::Bool(on) => (!on).into(),
            Value::Number(number) => (number.as_f64().unwrap_or_default() + 1.0).into(),
            Value::String(text) if !text.is_empty() => self.marker.as_str().into(),
            empty => empty.clone(),
        }
    }
}
