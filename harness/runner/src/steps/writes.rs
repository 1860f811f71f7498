//! The steps that write to the API server.
//!
//! Each returns only when its writes are in the recording, so that a `wait` after it cannot be satisfied
//! by the state from before.

use serde_json::{Value, json};
use upgauge_api::Resource;
use upgauge_kube::flux::{FORCE_AT, REQUESTED_AT};
use upgauge_kube::object::{Key, group, text};
use upgauge_kube::selector::Selector;

use super::readiness::{self, Unready};
use super::settle::reconcile_request;
use super::{CaseRun, Error};
use crate::observe::is_watched;

pub struct Applied {
    /// Those of the objects that are recorded, and can therefore be waited for.
    pub keys: Vec<Key>,
    pub changed: bool,
}

impl CaseRun<'_> {
    pub(super) async fn create(&self, objects: &[Value], wait: bool) -> Result<(), Error> {
        let applied = self.apply(objects).await?;
        if wait { self.ready(&applied.keys).await } else { Ok(()) }
    }

    pub(super) async fn apply(&self, objects: &[Value]) -> Result<Applied, Error> {
        objects.iter().for_each(|object| self.recorder.learn_secrets(object));
        let client = self.cluster.client();
        let mut discovered: Vec<Resource> = Vec::new();
        let mut written: Vec<Value> = Vec::new();
        let mut changed = false;
        for object in objects {
            let resource = self.resource_of(object, &mut discovered).await?;
            let mut object = object.clone();
            if resource.namespaced && text(&object, "/metadata/namespace").is_empty() {
                object["metadata"]["namespace"] = "default".into();
            }
            let (namespace, name) = (text(&object, "/metadata/namespace"), text(&object, "/metadata/name"));
            let before = if changed { None } else { client.get(&resource, namespace, name).await? };
            let after = client.apply(&resource, &object).await?;
            changed |= before.is_none_or(|before| declared(before) != declared(after.clone()));
            written.extend(is_watched(&self.job.plan, &resource).then_some(after));
        }
        self.recorded(&written).await;
        Ok(Applied { keys: written.iter().map(Key::of).collect(), changed })
    }

    /// Returns what was patched.
    pub(super) async fn patch(&self, objects: &Selector, patch: &Value) -> Result<Vec<Value>, Error> {
        let client = self.cluster.client();
        let mut patch = patch.clone();
        self.recorder.learn_secrets(
            &json!({"kind": objects.kind, "data": patch["data"], "stringData": patch["stringData"]}),
        );
        let status = patch.as_object_mut().and_then(|fields| fields.remove("status"));
        let mut written: Vec<Value> = Vec::new();
        for (resource, mut object) in self.select(objects).await {
            if patch != json!({}) {
                object = client.merge(&resource, &object, &patch).await?;
            }
            if let Some(status) = &status {
                object = client.merge_status(&resource, &object, status).await?;
            }
            written.push(object);
        }
        self.recorded(&written).await;
        Ok(written)
    }

    pub(super) async fn delete(&self, objects: &Selector, wait: bool) -> Result<(), Error> {
        let selected = self.select(objects).await;
        for (resource, object) in &selected {
            self.cluster.client().delete(resource, object, None).await?;
        }
        self.gone(&selected, !wait).await;
        Ok(())
    }

    pub(super) async fn reconcile(&self, objects: &Selector, force: bool, wait: bool) -> Result<(), Error> {
        let request = reconcile_request(if force { &[REQUESTED_AT, FORCE_AT] } else { &[REQUESTED_AT] });
        let token = &request["metadata"]["annotations"][REQUESTED_AT];
        let asked = self.patch(objects, &request).await?;
        for key in asked.iter().filter(|_| wait).map(Key::of) {
            self.until(|seen| {
                let handled = seen
                    .objects
                    .by_key(&key)
                    .is_some_and(|object| object["status"]["lastHandledReconcileAt"] == *token);
                handled.then_some(()).ok_or_else(|| format!("{key} to be reconciled"))
            })
            .await;
        }
        Ok(())
    }

    /// Waits until the selector selects something: a step that does nothing must not look done.
    pub(super) async fn select(&self, objects: &Selector) -> Vec<(Resource, Value)> {
        self.until(|seen| {
            let resource_of = |object: &Value| {
                seen.resources.iter().find(|it| it.kind == objects.kind && it.group() == group(object))
            };
            let found: Vec<(Resource, Value)> = seen
                .objects
                .select(objects)
                .filter_map(|object| Some((resource_of(object)?.clone(), Value::clone(object))))
                .collect();
            if found.is_empty() { Err(format!("{objects} to exist")) } else { Ok(found) }
        })
        .await
    }

    /// Waits until these objects are gone or, with `or_going`, marked for deletion.
    pub(super) async fn gone(&self, objects: &[(Resource, Value)], or_going: bool) {
        for (_, object) in objects {
            let key = Key::of(object);
            self.until(|seen| {
                let same = seen
                    .objects
                    .by_key(&key)
                    .filter(|now| now["metadata"]["uid"] == object["metadata"]["uid"]);
                let done =
                    same.is_none_or(|now| or_going && now["metadata"]["deletionTimestamp"].is_string());
                done.then_some(()).ok_or_else(|| format!("{key} to go"))
            })
            .await;
        }
    }

    pub(super) async fn recorded(&self, written: &[Value]) {
        self.until(|seen| match written.iter().find(|object| !seen.has_reached(object)) {
            Some(object) => Err(format!("the watch to bring {}", Key::of(object))),
            None => Ok(()),
        })
        .await;
    }

    /// Waits until all are ready at once.
    pub(super) async fn ready(&self, keys: &[Key]) -> Result<(), Error> {
        // Starting with the one that was unready last time keeps this linear in the number of objects.
        let mut first = 0;
        self.until(|seen| {
            for index in (first..keys.len()).chain(0..first) {
                match readiness::check(&seen.objects, &keys[index]) {
                    Ok(()) => {}
                    Err(Unready::Stalled(why)) => return Ok(Err(Error::Step(why))),
                    Err(Unready::Pending(what)) => {
                        first = index;
                        return Err(what);
                    }
                }
            }
            Ok(Ok(()))
        })
        .await
    }

    /// A kind that the cluster does not serve yet is waited for, since a CRD takes a moment to be established.
    pub(super) async fn resource_of(
        &self,
        object: &Value,
        discovered: &mut Vec<Resource>,
    ) -> Result<Resource, Error> {
        let find = |resources: &[Resource]| {
            resources.iter().find(|it| it.group() == group(object) && object["kind"] == *it.kind).cloned()
        };
        let mut found = find(&self.recorder.subscribe().borrow().resources);
        if found.is_none() {
            if discovered.is_empty() {
                *discovered = self.cluster.client().discover().await?;
            }
            found = find(discovered).filter(|resource| !is_watched(&self.job.plan, resource));
        }
        let (api_version, kind) = (text(object, "/apiVersion"), text(object, "/kind"));
        let resource = match found {
            Some(resource) => resource,
            None => {
                self.until(|seen| {
                    find(&seen.resources)
                        .ok_or_else(|| format!("the cluster to serve {kind} in {api_version}"))
                })
                .await
            }
        };
        Ok(Resource { api_version: api_version.to_owned().into(), ..resource })
    }
}

/// An object without the parts that change by themselves.
fn declared(mut object: Value) -> Value {
    object["status"] = Value::Null;
    let metadata = object["metadata"].take();
    json!([object, metadata["labels"], metadata["annotations"]])
}
