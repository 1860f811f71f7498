//! The Kubernetes API for objects of any kind, held as JSON.
//!
//! upgauge records and applies kinds that it has never heard of, so it has one untyped client. The harness
//! and the fixtures' controllers share it.

mod client;
mod informer;
mod released;
pub mod resource;
mod watch;

pub use client::{Client, Error, enable_tls};
pub use informer::{Informer, Objects};
pub use released::*;
pub use resource::Resource;
use serde_json::{Value, json};
use upgauge_kube::object;
pub use watch::Change;

/// The present, as Kubernetes writes it.
pub fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A condition for `object`, which keeps its `lastTransitionTime` for as long as its status stays.
pub fn condition(object: &Value, kind: &str, status: &str, reason: &str, message: &str) -> Value {
    let since = object::condition(object, kind)
        .filter(|old| old["status"] == status)
        .map_or_else(now, |old| object::text(old, "/lastTransitionTime").to_owned());
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": since})
}

/// The `ownerReferences` of an object that `owner` controls.
pub fn owned_by(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    }])
}
