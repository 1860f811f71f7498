//! Holds a pod's containers back for as long as a kubelet would.

use std::hash::{DefaultHasher, Hash, Hasher};

use futures::future::join_all;
use k8s_openapi::api::core::v1::{Container, Pod};
use serde::Deserialize;
use serde_json::{Value, json};
use upgauge_api::Resource;
use upgauge_kube::kubelet::{self, Need, Presence, Refusal};
use upgauge_kube::object::Key;

use super::Kubelet;
use crate::local::persist::persist;
use crate::mutex::lock;

static EVENT: Resource = Resource::namespaced("v1", "Event", "events");

pub struct Gate<'a> {
    kubelet: &'a Kubelet,
    key: Key,
    pod: Pod,
}

impl<'a> Gate<'a> {
    pub fn new(kubelet: &'a Kubelet, pod: &Value) -> Self {
        Self { kubelet, key: Key::of(pod), pod: Pod::deserialize(pod).unwrap_or_default() }
    }

    /// The init containers, and then the others.
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers))
    }

    /// What the pod needs and is only assumed to have.
    pub async fn assumed(&self) -> Vec<Need> {
        let mut needs = self.volume_needs();
        needs.extend(self.containers().flat_map(|it| Need::of_variables(&self.key.namespace, it)));
        let answers =
            join_all(needs.iter().map(|need| self.kubelet.inventory.is_assumed(&need.object))).await;
        needs.into_iter().zip(answers).filter_map(|(need, assumed)| assumed.then_some(need)).collect()
    }

    /// Returns when the volumes are set up. Until then `refuse` is told each reason why they are not.
    pub async fn mount(&self, refuse: impl Fn(&Refusal)) {
        self.meet(&self.volume_needs(), &refuse).await;
        self.pass(|| self.attach(), &[], &refuse).await;
    }

    /// Gives the pod its claims, or says why not.
    pub fn attach(&self) -> Option<Refusal> {
        let Kubelet { informer, inventory, attachments, .. } = self.kubelet;
        informer
            .read(|seen| inventory.read(|state| lock(attachments).attach(&self.key, &self.pod, seen, state)))
    }

    /// Likewise, when the container can be created.
    pub async fn create(&self, container: &Container, refuse: impl Fn(&Refusal)) {
        self.pass(|| kubelet::refusal(&self.pod, container), &[], &refuse).await;
        self.meet(&Need::of_variables(&self.key.namespace, container), &refuse).await;
        for error in kubelet::probe_errors(container) {
            self.warn("Unhealthy", &error.message).await;
        }
    }

    /// Likewise, when all of these are met.
    pub async fn meet(&self, needs: &[Need], refuse: impl Fn(&Refusal)) {
        self.pass(|| self.kubelet.inventory.read(|state| state.refusal(needs)), needs, &refuse).await;
    }

    /// Resolves if an assumed object turns up without what the pod needs, so that the pod would never have started.
    pub async fn disproved(&self, assumed: &mut Vec<Need>) {
        if assumed.is_empty() {
            return futures::future::pending().await;
        }
        let inventory = &self.kubelet.inventory;
        let refused = inventory.until(|state| {
            let refusal = state.refusal(assumed);
            if refusal.is_none() {
                assumed.retain(|need| *state.presence(&need.object) == Presence::Assumed);
            }
            refusal
        });
        refused.await;
    }

    fn volume_needs(&self) -> Vec<Need> {
        self.pod.spec.iter().flat_map(|spec| Need::of_volumes(&self.key.namespace, spec)).collect()
    }

    async fn pass(&self, look: impl Fn() -> Option<Refusal>, needs: &[Need], refuse: &impl Fn(&Refusal)) {
        let (mut objects, mut inventory) =
            (self.kubelet.informer.subscribe(), self.kubelet.inventory.subscribe());
        let mut told: Option<Refusal> = None;
        while let Some(refusal) = look() {
            if told.as_ref() != Some(&refusal) {
                if persist(|| self.kubelet.inventory.leave_to_operators(needs)).await == Some(true) {
                    continue;
                }
                refuse(&refusal);
                let prefix = if refusal.event == "Failed" { "Error: " } else { "" };
                self.warn(refusal.event, &format!("{prefix}{}", refusal.message)).await;
                told = Some(refusal);
            }
            tokio::select! { _ = objects.changed() => {}, _ = inventory.changed() => {} }
        }
    }

    async fn warn(&self, reason: &str, message: &str) {
        let (Key { namespace, name, .. }, uid) = (&self.key, &self.pod.metadata.uid);
        let mut hasher = DefaultHasher::new();
        (uid, message).hash(&mut hasher);
        let now = upgauge_api::now();
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": namespace, "name": format!("{name}.{}.{:x}", reason.to_lowercase(), hasher.finish())},
            "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": uid},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "kubelet"},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        });
        persist(|| self.kubelet.client.apply(&EVENT, &event)).await;
    }
}
