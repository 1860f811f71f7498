//! A quota that has room for a namespace's pods at rest, and none for a surge.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use upgauge_kube::object::{Key, is_deleting, text};

use super::{Derived, a_while, soak};
use crate::cast::Cast;
use crate::perturbation::{Family, Perturbation, selector};

const NAME: &str = "upgauge-no-room";

pub fn add(cast: &Cast, derived: &mut Derived) {
    let mut rolled: BTreeMap<&str, Vec<&Key>> = BTreeMap::new();
    for key in cast.moved.iter().filter(|key| key.kind == "Deployment" && cast.before.contains_key(key)) {
        if cast.state(key)["spec"]["strategy"]["type"] == "RollingUpdate" {
            rolled.entry(&key.namespace).or_default().push(key);
        }
    }
    for (namespace, deployments) in rolled {
        let runs = |key: &Key, pod: &Value| {
            let has_ended = is_deleting(pod) || ["Succeeded", "Failed"].contains(&text(pod, "/status/phase"));
            key.kind == "Pod" && key.namespace == namespace && !has_ended
        };
        let count =
            |objects: &BTreeMap<Key, &Value>| objects.iter().filter(|(key, it)| runs(key, it)).count();
        let pods = count(&cast.before).max(count(&cast.after));
        let quota = Key::new("", "ResourceQuota", namespace, NAME);
        let (metadata, spec) =
            (json!({"namespace": namespace, "name": NAME}), json!({"hard": {"pods": pods}}));
        let before = vec![
            json!({"apply": {"create": {"apiVersion": "v1", "kind": quota.kind, "metadata": metadata, "spec": spec}}}),
            json!({"wait": {"object": selector(&quota), "until": {"cel": "has(self.status.used)"}}}),
        ];
        let clause = format!("a quota leaves {namespace} no room for one more pod");

        // A full quota stops Kubernetes' default strategy too, which is worth saying only to who has quotas.
        let has_quota = cast.after.keys().any(|key| key.kind == quota.kind && key.namespace == namespace);
        let unavailable = |key: &Key| &cast.state(key)["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"];
        let must_surge = deployments.iter().any(|key| *unavailable(key) == 0 || unavailable(key) == "0%");
        if has_quota || must_surge {
            let standing =
                Perturbation::new(Family::NoRoom, &quota, if must_surge { 0.9 } else { 0.7 }, clause.clone());
            derived.perturbations.push(Perturbation { before: before.clone(), ..standing });
        } else {
            let why = "since it has no quota, and no Deployment there sets `maxUnavailable: 0`";
            derived.left_out.push(format!("a quota that stays full in {namespace}, {why}"));
        }

        let touches: BTreeSet<Key> = deployments.iter().flat_map(|key| cast.above(key)).collect();
        let length = a_while(cast, touches.clone(), 1.0);
        derived.perturbations.push(Perturbation {
            before,
            meanwhile: vec![soak(&length), json!({"apply": {"delete": selector(&quota)}})],
            touches,
            ..Perturbation::new(Family::NoRoomAtFirst, &quota, 0.25, format!("{clause} for {length}"))
        });
    }
}
