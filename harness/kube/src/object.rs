//! Reading Kubernetes objects that are held as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What identifies an object across its versions. The namespace is empty for a cluster-scoped one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(str::to_owned);
        Self { group, kind, namespace, name }
    }

    pub fn of(object: &Value) -> Self {
        let [kind, namespace, name] =
            ["/kind", "/metadata/namespace", "/metadata/name"].map(|it| text(object, it));
        Self::new(group(object), kind, namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.kind, self.name),
        }
    }
}

/// [`Value::pointer`], without the two strings that it allocates for each step.
fn at<'a>(object: &'a Value, pointer: &str) -> Option<&'a Value> {
    let Some(path) = pointer.strip_prefix('/').filter(|path| !path.contains('~')) else {
        return object.pointer(pointer);
    };
    path.split('/').try_fold(object, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    at(object, pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
pub fn items<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    at(object, pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The API group, which is empty for the core group.
pub fn group(object: &Value) -> &str {
    text(object, "/apiVersion").split_once('/').map_or("", |(group, _)| group)
}

pub fn label<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["labels"][name].as_str()
}

/// The entry of `status.conditions` that has this type.
pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    items(object, "/status/conditions").iter().find(|condition| condition["type"] == kind)
}

/// Whether the condition of this type exists and is `True`.
pub fn is_true(object: &Value, kind: &str) -> bool {
    condition(object, kind).is_some_and(|condition| condition["status"] == "True")
}

pub fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// A part of an object as its type. One that is absent, or that the API server would refuse, reads as empty.
pub fn view<'a, T: Default + Deserialize<'a>>(part: &'a Value) -> T {
    T::deserialize(part).unwrap_or_default()
}

/// A condition, such as `Ready=False (Error): no such file`.
pub fn describe(condition: &Value) -> String {
    explain(&format!("{}={}", text(condition, "/type"), text(condition, "/status")), condition)
}

/// These words, and then the `reason` and the `message` of a condition or a state.
pub fn explain(head: &str, state: &Value) -> String {
    let reason = Some(text(state, "/reason")).filter(|reason| !reason.is_empty());
    let message = Some(text(state, "/message").trim()).filter(|message| !message.is_empty());
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("{head}{reason}{}", message.map(|message| format!(": {message}")).unwrap_or_default())
}
