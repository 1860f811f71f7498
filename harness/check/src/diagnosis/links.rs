//! The objects that an object's readiness rests on.

use std::collections::HashSet;

use upgauge_kube::flux::{self, inventory_key};
use upgauge_kube::object::{self, Key};
use upgauge_model::Seconds;

use super::symptom;
use crate::history::{Objects, Timeline, release};

pub fn is_flux(key: &Key) -> bool {
    key.group.ends_with(".toolkit.fluxcd.io")
}

/// Those that exist at this time.
pub fn below<'h>(objects: &'h Objects<'h>, parent: &'h Timeline, at: Seconds) -> Vec<&'h Timeline<'h>> {
    let Some(state) = parent.at(at) else { return Vec::new() };

    // What is behind a dependency or a source that is ready cannot be what holds this object up.
    let awaited = flux::dependencies(state).chain(flux::source(state)).filter_map(|key| objects.get(&key));
    let mut below: Vec<&Timeline> = awaited.filter(|awaited| symptom::of(awaited, at).is_some()).collect();
    below.retain(|timeline| timeline.at(at).is_some());
    below.extend(parts(objects, parent, at));
    below
}

/// What the object has applied or owns, and that exists at this time.
pub fn parts<'h>(objects: &'h Objects<'h>, parent: &Timeline, at: Seconds) -> Vec<&'h Timeline<'h>> {
    let (key, Some(state)) = (&parent.key, parent.at(at)) else { return Vec::new() };
    let entries = object::items(state, "/status/inventory/entries").iter();
    let mut parts: Vec<&Timeline> =
        entries.filter_map(|entry| objects.get(&inventory_key(entry["id"].as_str()?)?)).collect();
    if release::is_release(key) {
        // The inventory lags behind a running action. Controllers copy labels to what they own, and that is
        // reached through its owner.
        let unowned = |state| object::items(state, "/metadata/ownerReferences").is_empty();
        parts.extend(objects.rendered_by(key).filter(|rendered| rendered.at(at).is_some_and(unowned)));
    }
    parts.extend(objects.owned(state, at));
    parts.retain(|timeline| timeline.at(at).is_some());
    parts
}

/// All that the object owns at this time, directly or not, the nearest first.
pub fn descendants<'h>(objects: &'h Objects<'h>, parent: &Timeline, at: Seconds) -> Vec<&'h Timeline<'h>> {
    let (mut found, mut seen): (Vec<&Timeline>, HashSet<&Key>) = Default::default();
    let (mut owner, mut next) = (parent.at(at), 0);
    while let Some(state) = owner {
        found.extend(objects.owned(state, at).filter(|child| seen.insert(&child.key)));
        (owner, next) = (found.get(next).and_then(|child| child.at(at)), next + 1);
    }
    found
}
