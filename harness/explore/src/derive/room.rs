//! A quota, or a node, that has room for the pods at rest and none for a surge.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use upgauge_kube::object::Key;
use upgauge_kube::scheduling::is_live;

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
        let runs = |key: &Key, pod: &Value| is_running(key, pod) && key.namespace == namespace;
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

/// Only where one node, as it came, took every pod: any other cluster would be another once its nodes are fixed.
pub fn add_full_node(cast: &Cast, derived: &mut Derived) {
    let surging = cast.moved.iter().filter(|key| key.kind == "Deployment" && cast.before.contains_key(key));
    let touches: BTreeSet<Key> = surging.flat_map(|key| cast.above(key)).collect();
    let nodes: Vec<&Key> = cast.after.keys().filter(|key| key.kind == "Node").collect();
    let is_plain = cast.result.cluster == "local"
        && !cast.result.assumptions.iter().any(|it| it.text.starts_with("a node was"));
    let (&[node], true) = (&nodes[..], is_plain) else {
        let why = "since the run did not fit on one simulated node".to_owned();
        return derived.left_out.extend(touches.first().map(|_| format!("nodes with no room, {why}")));
    };
    let room = |pods: Value| json!({"apply": {"patch": selector(node), "merge": {"status": {"allocatable": {"pods": pods}}}}});
    let pods = cast.before.iter().filter(|(key, it)| is_running(key, it)).count();
    let length = a_while(cast, touches.clone(), 1.0);
    let clause = format!("the nodes have no room for one more pod for {length}");
    derived.perturbations.extend((!touches.is_empty()).then(|| Perturbation {
        before: vec![room(pods.to_string().into())],
        meanwhile: vec![soak(&length), room(cast.state(node)["status"]["allocatable"]["pods"].clone())],
        touches,
        ..Perturbation::new(Family::FullNodes, node, 0.25, clause)
    }));
}

fn is_running(key: &Key, object: &Value) -> bool {
    key.kind == "Pod" && is_live(object)
}
