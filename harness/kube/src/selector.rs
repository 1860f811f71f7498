//! Choosing objects by kind, namespace, name and labels.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object;

/// A set of objects. In `namespace` and `name`, `*` stands for any run of characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selector {
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

impl Selector {
    /// Every object of one kind.
    pub fn all(group: &str, kind: &str) -> Self {
        Self { kind: kind.to_owned(), group: Some(group.to_owned()), ..Self::default() }
    }

    /// Exactly one object.
    pub fn only(key: &object::Key) -> Self {
        Self {
            namespace: Some(key.namespace.clone()),
            name: Some(key.name.clone()),
            ..Self::all(&key.group, &key.kind)
        }
    }

    pub fn matches_kind(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group.as_deref().is_none_or(|wanted| wanted == group)
    }

    pub fn matches_name(&self, namespace: &str, name: &str) -> bool {
        self.namespace.as_deref().is_none_or(|pattern| glob(pattern, namespace))
            && self.name.as_deref().is_none_or(|pattern| glob(pattern, name))
    }

    pub fn matches(&self, object: &Value) -> bool {
        let text = |pointer: &str| object::text(object, pointer);
        self.matches_kind(object::group(object), text("/kind"))
            && self.matches_name(text("/metadata/namespace"), text("/metadata/name"))
            && self.labels.iter().all(|(name, value)| object::label(object, name) == Some(value))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        if let Some(namespace) = self.namespace.as_deref().filter(|namespace| !namespace.is_empty()) {
            write!(f, "/{namespace}")?;
        }
        write!(f, "/{}", self.name.as_deref().unwrap_or("*"))?;
        self.labels.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |left, part| left.find(part).map(|at| &left[at + part.len()..]))
        })
        .is_some()
}
