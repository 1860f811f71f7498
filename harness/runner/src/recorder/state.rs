//! The latest state of what is in the recording, for steps to wait on.

use std::collections::{BTreeMap, BTreeSet};

use std::sync::Arc;

use serde_json::Value;
use upgauge_api::resource::CRD;
use upgauge_api::{Change, Objects, Resource};
use upgauge_kube::object::{Key, is_true, text};

/// Steps see an object only once it is recorded. Its secret fields are digests, and its free text is as it came.
#[derive(Default)]
pub struct ClusterState {
    pub objects: Objects,
    /// The kinds that are watched.
    pub resources: Vec<Resource>,
    /// The highest resourceVersion, by group and kind.
    versions: BTreeMap<(String, String), u64>,
    /// Busy and all workers at the last scrape, by pod name.
    pub workers: BTreeMap<String, (u32, u32)>,
    /// The releases, as `namespace/name`, whose last log line is that a Helm action has begun.
    pub announced: BTreeSet<String>,
}

impl ClusterState {
    /// Whether the watch has got as far as this state of an object.
    pub fn has_reached(&self, object: &Value) -> bool {
        let key = Key::of(object);
        self.versions.get(&(key.group, key.kind)).is_some_and(|reached| *reached >= version(object))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Value>> {
        self.resources.iter().flat_map(|resource| self.objects.all(resource))
    }

    /// The kinds of the CRDs that are established.
    pub fn defined(&self) -> impl Iterator<Item = Resource> {
        self.objects
            .all(&CRD)
            .filter(|crd| is_true(crd, "Established"))
            .filter_map(|crd| Resource::of_crd(crd))
    }

    pub(super) fn update(&mut self, resource: &Resource, change: Change) {
        let reached = match &change {
            Change::Applied(object) | Change::Deleted(object) => version(object),
            Change::Listed(objects) => objects.iter().map(version).max().unwrap_or(0),
            Change::Lost(_) => 0,
        };
        if !self.objects.knows(resource) {
            self.resources.push(resource.clone());
        }
        self.objects.update(resource, change);
        let kind = (resource.group().to_owned(), resource.kind.to_string());
        let highest = self.versions.entry(kind).or_default();
        *highest = reached.max(*highest);
    }
}

pub fn version(object: &Value) -> u64 {
    text(object, "/metadata/resourceVersion").parse().unwrap_or(0)
}
