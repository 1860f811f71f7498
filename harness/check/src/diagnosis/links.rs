//! The objects that an object's readiness rests on.

use upgauge_kube::flux::inventory_key;
use upgauge_kube::object::{self, Key};
use upgauge_model::Seconds;

use super::symptom;
use crate::history::{Objects, Timeline, release};

pub fn is_flux(key: &Key) -> bool {
    key.group.ends_with(".toolkit.fluxcd.io")
}

/// Those that exist at this time.
pub fn below<'h>(objects: &'h Objects<'h>, parent: &'h Timeline, at: Seconds) -> Vec<&'h Timeline<'h>> {
    let (key, Some(state)) = (&parent.key, parent.at(at)) else { return Vec::new() };

    // What is behind a dependency or a source that is ready cannot be what holds this object up.
    let references = object::items(state, "/spec/dependsOn").iter().chain([&state["spec"]["sourceRef"]]);
    let awaited = references.filter_map(|reference| release::follow(objects, key, reference));
    let awaited = awaited.chain(release::source(objects, key, state));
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
