//! Attaches claims to nodes, as the controller that does not run here would.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PersistentVolume, Pod};
use serde::Deserialize;
use upgauge_api::Objects;
use upgauge_api::resource::{CLAIM, POD, VOLUME};
use upgauge_kube::kubelet::{Presence, Refusal, wrong_volume_mode};
use upgauge_kube::object::{Key, text};
use upgauge_kube::scheduling::{claims, is_attached_to_one_node};
use upgauge_kube::workload::pod_has_ended;

use crate::local::inventory::State;

/// The pods that have had each volume, with their UIDs.
#[derive(Default)]
pub struct Attachments(BTreeMap<String, Vec<(Key, String)>>);

impl Attachments {
    /// Gives the pod all of its claims, or none.
    pub fn attach(&mut self, key: &Key, pod: &Pod, seen: &Objects, inventory: &State) -> Option<Refusal> {
        let spec = pod.spec.as_ref()?;
        let mut exclusive: Vec<&str> = Vec::new();
        for name in claims(pod) {
            let claim = Key { kind: CLAIM.kind.to_string(), name: name.to_owned(), ..key.clone() };
            if *inventory.presence(&claim) == Presence::Assumed {
                continue;
            }
            let bound = seen.by_key(&claim).filter(|claim| claim["status"]["phase"] == "Bound");
            let Some(bound) = bound else {
                let cause = format!("error processing PVC {}/{name}: PVC is not bound", key.namespace);
                return Some(Refusal::mount(format!("Unable to attach or mount volumes: {cause}")));
            };
            if let Some(refusal) = wrong_volume_mode(spec, name, text(bound, "/spec/volumeMode")) {
                return Some(refusal);
            }
            let name = text(bound, "/spec/volumeName");
            let volume = seen.get(&VOLUME, "", name).and_then(|it| PersistentVolume::deserialize(&**it).ok());
            exclusive.extend(volume.is_some_and(|it| is_attached_to_one_node(&it)).then_some(name));
        }
        for &volume in &exclusive {
            let users = self.0.entry(volume.to_owned()).or_default();
            users.retain(|(user, uid)| {
                let pod =
                    seen.get(&POD, &user.namespace, &user.name).filter(|it| it["metadata"]["uid"] == **uid);
                pod.is_some_and(|it| !pod_has_ended(it))
            });
            let is_elsewhere = |user: &&Key| {
                seen.by_key(user)
                    .is_some_and(|it| it["spec"]["nodeName"].as_str() != spec.node_name.as_deref())
            };
            let others: Vec<&str> =
                users.iter().map(|(user, _)| user).filter(is_elsewhere).map(|it| &*it.name).collect();
            if !others.is_empty() {
                return Some(Refusal::multi_attach(volume, &others));
            }
        }
        for volume in exclusive {
            self.0.entry(volume.to_owned()).or_default().push((key.clone(), pod.metadata.uid.clone()?));
        }
        None
    }
}
