//! How many ready pods a workload's strategy promises, and whether it kept that many.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;
use upgauge_kube::object::{Key, text, view};
use upgauge_kube::workload::Rollout;

use super::super::finding::{Finding, Severity};
use super::super::pods::{Pods, is_ready};
use super::super::upgrade::Upgrade;
use crate::history::Timeline;
use crate::wording::plural;

/// The autoscalers of the new ref, by their targets. They need metrics, so none of them acts in a test cluster.
pub struct Autoscalers<'a>(HashMap<Key, (&'a Key, i64)>);

impl<'a> Autoscalers<'a> {
    pub fn new(upgrade: &Upgrade<'a>) -> Self {
        let kinds = [
            ("autoscaling", "HorizontalPodAutoscaler", "minReplicas"),
            ("keda.sh", "ScaledObject", "minReplicaCount"),
        ];
        let mut by_target = HashMap::new();
        for (group, kind, least) in kinds {
            for autoscaler in upgrade.users(group, kind) {
                let Some(spec) = upgrade.after(autoscaler).map(|state| &state["spec"]) else { continue };
                let (kind, name) =
                    (spec["scaleTargetRef"]["kind"].as_str(), text(spec, "/scaleTargetRef/name"));
                let target = Key::new("apps", kind.unwrap_or("Deployment"), &autoscaler.key.namespace, name);
                by_target.insert(target, (&autoscaler.key, spec[least].as_i64().unwrap_or(1)));
            }
        }
        Self(by_target)
    }

    /// The fewest pods that the workload would have in a real cluster.
    pub fn least(&self, workload: &Key) -> i32 {
        self.0.get(workload).map_or(0, |(_, least)| i32::try_from(*least).unwrap_or(0))
    }
}

/// How many of so many pods the workload's strategy may take away at once.
pub fn may_lose(workload: &Value, replicas: i32) -> i32 {
    let strategy = workload["spec"].get("strategy").unwrap_or(&workload["spec"]["updateStrategy"]);
    let of_replicas = |field: &str, round: fn(f64) -> f64| match view::<Option<IntOrString>>(
        &strategy["rollingUpdate"][field],
    )? {
        IntOrString::Int(count) => Some(count),
        IntOrString::String(share) => {
            Some(round(share.strip_suffix('%')?.parse::<f64>().ok()? * f64::from(replicas) / 100.0) as i32)
        }
    };
    match (text(workload, "/kind"), text(strategy, "/type")) {
        (_, "Recreate") => replicas,
        // With no room to surge either, the controller takes one away all the same.
        ("Deployment", _) => of_replicas("maxUnavailable", f64::floor)
            .unwrap_or(replicas / 4)
            .max((of_replicas("maxSurge", f64::ceil) == Some(0)).into()),
        _ => of_replicas("maxUnavailable", f64::ceil).unwrap_or(1),
    }
}

pub fn dip(
    upgrade: &Upgrade,
    pods: &Pods,
    autoscalers: &Autoscalers,
    workload: &Timeline,
) -> Option<Finding> {
    let (before, after) = (upgrade.before(workload)?, upgrade.after(workload)?);
    let (old, new) = (Rollout::of(before)?.wanted, Rollout::of(after)?.wanted);
    let mut wanted = workload
        .during(upgrade.window)
        .filter_map(|(t, state)| Some((t, state?["spec"]["replicas"].as_i64()?)));
    let autoscaler = autoscalers.0.get(&workload.key);
    // A manifest that stops naming its replicas resets them to one.
    let intended =
        autoscaler.map_or(new.into(), |(_, least)| i64::from(new).max(*least).max(2)).min(old.into());
    if let Some((at, low)) = wanted.find(|(_, replicas)| *replicas < intended) {
        let until =
            autoscaler.map_or("on the way".to_owned(), |(key, _)| format!("until {key} raises it again"));
        let what = format!("is scaled down from {old} replicas to {low} {until}");
        let finding =
            Finding::new(Severity::Warning, &workload.key, at, what).field("/spec/replicas").values(old, low);
        return Some(finding.remedy("Render the live count for one release, with `lookup`, or let the autoscaler own the field first."));
    }

    let promised = |state| [old, new].map(|replicas| replicas - may_lose(state, replicas));
    let promised = [before, after].into_iter().flat_map(promised).min()?;
    let (mut ready, mut steps) = (0, Vec::new());
    for pod in pods.of(workload, after) {
        let mut was_ready = upgrade.before(pod).is_some_and(is_ready);
        ready += i32::from(was_ready);
        for (t, state) in pod.during(upgrade.window) {
            let now = state.is_some_and(is_ready);
            if std::mem::replace(&mut was_ready, now) != now {
                steps.push((t, if now { 1 } else { -1 }, &pod.key));
            }
        }
    }
    // The changes of one instant are counted together, so the gains go first.
    steps.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    let counts = steps.iter().scan(ready, |count, (t, step, pod)| {
        *count += step;
        Some((*count, *t, *pod))
    });
    let (fewest, at, pod) =
        counts.min_by_key(|(count, ..)| *count).filter(|(count, ..)| *count < promised.min(ready))?;
    let what = format!(
        "had {} at {at:.2} s, when it lost {pod}, and its strategy promises {promised}",
        plural(fewest as usize, "ready pod")
    );
    Some(
        Finding::new(Severity::Warning, &workload.key, at, what)
            .field("/status/readyReplicas")
            .values(ready, fewest),
    )
}
