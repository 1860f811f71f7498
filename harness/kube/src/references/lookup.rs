//! Looks up the targets of one object's references, and notes how each comes out.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::labels;
use super::reference::{Need, Outcome, Part, Reference, Target};
use super::snapshot::Snapshot;
use crate::object::{Key, items, text};

pub struct Lookup<'s, 'l> {
    pub snapshot: &'s Snapshot<'s>,
    pub from: &'s Key,
    pub found: &'l mut Vec<Reference<'s>>,
}

/// Whether an object has a part.
pub enum Has {
    Yes,
    /// With what it has instead.
    No(Vec<String>),
    Unknown,
}

impl Has {
    pub fn among<T: AsRef<str>>(wanted: &str, offered: impl IntoIterator<Item = T>) -> Self {
        let offered: Vec<T> = offered.into_iter().collect();
        match offered.iter().any(|it| it.as_ref() == wanted) {
            true => Self::Yes,
            false => Self::No(offered.iter().map(|it| it.as_ref().to_owned()).collect()),
        }
    }
}

/// A custom resource under a stub CRD can have any shape, and one that cannot be read refers to nothing.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

impl<'s, 'l> Lookup<'s, 'l> {
    pub fn new(snapshot: &'s Snapshot<'s>, from: &'s Key, found: &'l mut Vec<Reference<'s>>) -> Self {
        Self { snapshot, from, found }
    }

    /// A core object in the referrer's namespace.
    pub fn local(&self, kind: &str, name: &str) -> Key {
        Key::new("", kind, &self.from.namespace, name)
    }

    /// An object of any kind, in this namespace unless its CRD says that it has none.
    pub fn scoped(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Key {
        let definition = self.snapshot.definition(group, kind);
        let is_global = definition.is_some_and(|(_, it)| it["spec"]["scope"] == "Cluster");
        Key::new(group, kind, if is_global { "" } else { namespace }, name)
    }

    pub fn note(
        &mut self,
        field: &str,
        need: Need,
        target: Target,
        outcome: Outcome<'s>,
    ) -> &mut Reference<'s> {
        let field = field.to_owned();
        self.found.push_mut(Reference { from: self.from, field, target, need, outcome, offered: Vec::new() })
    }

    pub fn object(&mut self, field: &str, need: Need, object: Key) -> Option<&'s Value> {
        let found = self.snapshot.get(&object);
        self.part(field, need, object, Part::Whole, |_| Has::Yes);
        found
    }

    /// An empty name is how most fields say that they refer to nothing.
    pub fn part(
        &mut self,
        field: &str,
        need: Need,
        object: Key,
        part: Part,
        has: impl FnOnce(&'s Value) -> Has,
    ) {
        if object.name.is_empty() {
            return;
        }
        match self.snapshot.provider(&object) {
            Some(found) => self.answer(field, need, Target { object, part }, has(found)),
            None => {
                let is_watched = self.snapshot.watches(&object.group, &object.kind);
                let outcome = if is_watched { Outcome::NoObject } else { Outcome::Unknown };
                self.note(field, need, Target { object, part }, outcome);
            }
        }
    }

    /// A part of the referrer itself.
    pub fn own(&mut self, field: &str, need: Need, part: Part, has: Has) {
        self.answer(field, need, Target { object: self.from.clone(), part }, has);
    }

    pub fn answer(&mut self, field: &str, need: Need, target: Target, has: Has) {
        let (outcome, offered) = match has {
            Has::Yes => (Outcome::Resolved, Vec::new()),
            Has::No(offered) => (Outcome::NoPart, offered),
            Has::Unknown => (Outcome::Unknown, Vec::new()),
        };
        self.note(field, need, target, outcome).offered = offered;
    }

    /// A key of a ConfigMap or a Secret.
    pub fn entry(&mut self, field: &str, need: Need, object: Key, name: &str) {
        self.part(field, need, object, Part::Key(name.to_owned()), |found| match holds(found, name) {
            true => Has::Yes,
            false => entries(found).map_or(Has::Unknown, |entries| Has::among(name, entries)),
        });
    }

    /// The keys of a ConfigMap or a Secret, if it is there and they are known.
    pub fn entries(&self, object: &Key) -> Option<Vec<&'s str>> {
        entries(self.snapshot.provider(object)?)
    }

    /// Notes what a selector of this kind has chosen.
    pub fn selection(
        &mut self,
        field: &str,
        need: Need,
        kind: &str,
        selector: &LabelSelector,
        chosen: Vec<&'s Key>,
    ) {
        let outcome = if chosen.is_empty() { Outcome::NoMatch } else { Outcome::Selected(chosen) };
        let target = Target { object: self.local(kind, ""), part: Part::Labels(labels::describe(selector)) };
        self.note(field, need, target, outcome);
    }
}

fn holds(object: &Value, name: &str) -> bool {
    ["data", "binaryData"].iter().any(|field| object[field].get(name).is_some())
}

/// Of a ConfigMap, a Secret, or an operator's order for a Secret.
fn entries(object: &Value) -> Option<Vec<&str>> {
    fn names(map: &Value) -> impl Iterator<Item = &str> {
        map.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
    }
    let spec = &object["spec"];
    match text(object, "/kind") {
        "ConfigMap" | "Secret" => Some(names(&object["data"]).chain(names(&object["binaryData"])).collect()),
        "SealedSecret" => {
            Some(names(&spec["encryptedData"]).chain(names(&spec["template"]["data"])).collect())
        }
        "ExternalSecret" if spec["dataFrom"].is_null() && spec["target"]["template"].is_null() => {
            Some(items(spec, "/data").iter().map(|entry| text(entry, "/secretKey")).collect())
        }
        _ => None,
    }
}
