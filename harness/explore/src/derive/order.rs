//! Order: one source, Kustomization, release or rollout comes late, or first.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upgauge_kube::flux::{self, SOURCE_GROUP};
use upgauge_kube::object::Key;
use upgauge_kube::origin::applied_by;

use super::{Derived, a_while, repository, soak};
use crate::cast::{Cast, applies, is_workload};
use crate::perturbation::{Family, Perturbation, patch_spec, pods_of};

/// With more, one that goes first is no longer a small change to the run.
const MOST_OVERTAKEN: usize = 16;

pub fn add(cast: &Cast, derived: &mut Derived) {
    let awaited: BTreeSet<Key> =
        cast.moved.iter().flat_map(|key| flux::dependencies(cast.state(key))).collect();
    let inputs: BTreeSet<Key> =
        cast.mixable().flat_map(|release| &cast.needs(release) - &[release.clone()].into()).collect();
    let mut lates: Vec<Perturbation> = Vec::new();
    for key in &cast.moved {
        if is_workload(key) {
            let holds_up = applied_by(cast.state(key)).is_some_and(|it| awaited.contains(&it));
            derived.perturbations.extend(slow_rollout(cast, key, if holds_up { 0.65 } else { 0.4 }));
        } else if flux::is_reconciled(cast.state(key)) {
            let likelihood = match () {
                () if inputs.contains(key) && key.kind == "GitRepository" => 0.95,
                () if inputs.contains(key) => 0.8,
                () if awaited.contains(key) => 0.55,
                () => 0.35,
            };
            lates.extend(late(cast, key, likelihood));
        }
    }
    for first in lates.iter().filter(|it| applies(&it.subject)) {
        let needed = cast.needs(&first.subject);
        let is_rival =
            |it: &&Perturbation| it.subject.kind == first.subject.kind && !needed.contains(&it.subject);
        let rivals: Vec<Perturbation> =
            lates.iter().filter(is_rival).take(MOST_OVERTAKEN + 1).cloned().collect();
        if (2..=MOST_OVERTAKEN).contains(&rivals.len()) {
            derived.groups.push((0.3, rivals));
        }
    }
    derived.perturbations.extend(lates);
}

fn late(cast: &Cast, key: &Key, likelihood: f64) -> Option<Perturbation> {
    let length = a_while(cast, cast.above(key).into_iter().filter(|it| it != key), 1.0);
    // Suspending changes an object's generation, which a scenario may count on.
    if let Some(name) = repository(cast.state(key)) {
        let clause = format!("{key} gets each answer {length} late");
        let before = vec![json!({"fault": {"git": name, "delay": length}})];
        return Some(Perturbation { before, ..Perturbation::new(Family::Late, key, likelihood, clause) });
    }
    cast.before.get(key).filter(|old| !flux::is_suspended(old))?;
    let suspend = |to: Value| patch_spec(key, json!({"suspend": to}));
    let verb = if key.group == SOURCE_GROUP { "is fetched" } else { "is reconciled" };
    Some(Perturbation {
        before: vec![suspend(true.into())],
        meanwhile: vec![soak(&length), suspend(Value::Null)],
        ..Perturbation::new(Family::Late, key, likelihood, format!("{key} {verb} {length} late"))
    })
}

fn slow_rollout(cast: &Cast, key: &Key, likelihood: f64) -> Option<Perturbation> {
    let workload = cast.state(key);
    let pods =
        workload["spec"]["replicas"].as_f64().or(workload["status"]["desiredNumberScheduled"].as_f64());
    let length = a_while(cast, cast.above(key), pods.filter(|pods| *pods > 0.0)?);
    let clause = format!("each new pod of {key} takes {length} to become ready");
    Some(Perturbation {
        before: vec![json!({"simulate": {"pods": pods_of(workload)?, "readyAfter": length}})],
        touches: cast.above(key),
        ..Perturbation::new(Family::SlowRollout, key, likelihood, clause)
    })
}
