//! Prior state: something that the upgrade waits for is stuck already, under one release or under one for each worker.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use upgauge_kube::flux::HELM_GROUP;
use upgauge_kube::object::{Key, condition, is_true, items};
use upgauge_kube::origin::applied_by;
use upgauge_model::Seconds;

use super::Derived;
use crate::cast::{Cast, applies, is_workload};
use crate::perturbation::{Family, Perturbation, pods_of, selector};

/// In measured time. A variant that is sure to sit out a longer timeout costs more than it is likely to show.
const LONGEST_TIMEOUT: Seconds = 60.0;

pub fn add(cast: &Cast, derived: &mut Derived) {
    let needs: Vec<(&Key, BTreeSet<Key>)> = cast.moved.iter().map(|key| (key, cast.needs(key))).collect();
    let (mut silent, mut slow) = (BTreeSet::new(), 0);
    let mut by_controller: BTreeMap<(&str, Family), BTreeMap<Key, Perturbation>> = BTreeMap::new();
    for (key, old) in cast.before.iter().filter(|(key, _)| cast.after.contains_key(key)) {
        let Some(waiter) = applied_by(old).filter(|it| cast.moved.contains(it) && waits(cast.state(it), key))
        else {
            continue;
        };
        let stuck = match () {
            () if is_workload(key) && cast.timeout([waiter.clone()]) > LONGEST_TIMEOUT => {
                slow += 1;
                None
            }
            () if is_workload(key) => workload(key, old, cast.state(&waiter)),
            () if is_custom(key) && is_true(old, "Ready") => Some(resource(key, old, cast.old(&waiter))),
            () => {
                silent.extend(
                    (is_custom(key) && condition(old, "Ready").is_none()).then_some(key.kind.as_str()),
                );
                None
            }
        };
        let Some(mut stuck) = stuck else { continue };
        let above = cast.above(key);
        let is_held_up = |needed: &BTreeSet<Key>| above.iter().any(|it| applies(it) && needed.contains(it));
        let held_up = needs.iter().filter(|(_, needed)| is_held_up(needed)).map(|(key, _)| (*key).clone());
        stuck.touches = held_up.chain(above.iter().cloned()).collect();
        let is_under = |state: &Value| applied_by(state).is_some_and(|it| stuck.touches.contains(&it));
        let under: Vec<Key> =
            cast.after.iter().filter(|(_, it)| is_under(it)).map(|(key, _)| key.clone()).collect();
        stuck.touches.extend(under);
        if let Some(controller) = cast.controller(&waiter).filter(|_| waiter.group == HELM_GROUP) {
            by_controller
                .entry((controller, stuck.family))
                .or_default()
                .entry(waiter)
                .or_insert(stuck.clone());
        }
        derived.perturbations.push(stuck);
    }
    for ((controller, family), stuck) in by_controller {
        let workers = cast.result.workers.get(controller).map_or(usize::MAX, |workers| *workers as usize);
        if workers > 1 && stuck.len() >= workers {
            let likelihood = if family == Family::StuckResource { 0.8 } else { 0.4 };
            derived.groups.push((likelihood, stuck.into_values().take(workers).collect()));
        }
    }
    let why = "since nothing gave it a Ready condition; a `simulate` step can";
    derived.left_out.extend(silent.into_iter().map(|kind| format!("a stuck {kind}, {why}")));
    if slow > 0 {
        let why = "each would wait out a timeout of over a minute; a larger time scale shortens that";
        derived.left_out.push(format!("stuck workloads ({slow}), since {why}"));
    }
}

fn is_custom(key: &Key) -> bool {
    key.group.contains('.') && !key.group.ends_with(".k8s.io") && !key.group.ends_with(".fluxcd.io")
}

pub(super) fn waits(waiter: &Value, key: &Key) -> bool {
    let is_named = |check: &Value| check["kind"] == *key.kind && check["name"] == *key.name;
    match waiter["kind"] == "HelmRelease" {
        true => waiter["spec"]["upgrade"]["disableWait"] != true,
        false => waiter["spec"]["wait"] == true || items(waiter, "/spec/healthChecks").iter().any(is_named),
    }
}

/// A waiter with an expression for the kind has been told what to make of it, and so is less likely to hang.
fn resource(key: &Key, old: &Value, waiter: &Value) -> Perturbation {
    let is_told = items(waiter, "/spec/healthCheckExprs").iter().any(|it| it["kind"] == *key.kind);
    let since = condition(old, "Ready").and_then(|it| it.get("lastTransitionTime"));
    let mut ready = json!({"type": "Ready", "status": "False", "reason": "Stuck", "message": "simulated"});
    since.into_iter().for_each(|time| ready["lastTransitionTime"] = time.clone());
    Perturbation {
        before: vec![
            json!({"simulate": {"object": selector(key), "status": {"conditions": [ready]}}}),
            json!({"wait": {"object": selector(key), "until": {"Ready": false}}, "deadline": "1s"}),
        ],
        ..Perturbation::new(
            Family::StuckResource,
            key,
            if is_told { 0.35 } else { 0.9 },
            format!("{key} is stuck"),
        )
    }
}

/// That the upgrade then fails is no finding, so this matters most where a remediation follows.
fn workload(key: &Key, old: &Value, waiter: &Value) -> Option<Perturbation> {
    let likelihood = if waiter["spec"]["upgrade"]["remediation"].is_object() { 0.6 } else { 0.15 };
    Some(Perturbation {
        before: vec![json!({"simulate": {"pods": pods_of(old)?, "crash": true, "existing": true}})],
        ..Perturbation::new(
            Family::StuckWorkload,
            key,
            likelihood,
            format!("the pods of {key} keep crashing"),
        )
    })
    .filter(|_| old["spec"]["replicas"] != 0)
}
