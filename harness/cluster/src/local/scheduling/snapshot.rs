//! The cluster as far as it bears on where a pod can go.

use k8s_openapi::api::core::v1::Pod;
use serde::Deserialize;
use serde_json::Value;
use upgauge_api::Objects;
use upgauge_api::resource::{CLAIM, NODE, POD, VOLUME};
use upgauge_kube::object::text;
use upgauge_kube::scheduling::{Cluster, claims, is_live};

/// Only the volumes of `pod` are looked up.
pub fn around(seen: &Objects, pod: &Pod) -> Cluster {
    let namespace = pod.metadata.namespace.as_deref().unwrap_or_default();
    let volumes = claims(pod).filter_map(|name| {
        let volume = volume_of(seen, seen.get(&CLAIM, namespace, name)?)?;
        Some(((namespace.to_owned(), name.to_owned()), Deserialize::deserialize(volume).ok()?))
    });
    let placed = seen.all(&POD).filter(|other| is_live(other) && other["spec"]["nodeName"].is_string());
    Cluster {
        nodes: seen.all(&NODE).filter_map(|node| Deserialize::deserialize(&**node).ok()).collect(),
        pods: placed.filter_map(|other| Deserialize::deserialize(&**other).ok()).collect(),
        volumes: volumes.collect(),
    }
}

/// A claim that waits for its first pod can only get a volume that is free.
fn volume_of<'a>(seen: &'a Objects, claim: &Value) -> Option<&'a Value> {
    let is_free = |volume: &Value| {
        volume["status"]["phase"] == "Available"
            && volume["spec"]["storageClassName"] == claim["spec"]["storageClassName"]
    };
    let bound = seen.get(&VOLUME, "", text(claim, "/spec/volumeName"));
    bound.or_else(|| seen.all(&VOLUME).find(|volume| is_free(volume))).map(AsRef::as_ref)
}
