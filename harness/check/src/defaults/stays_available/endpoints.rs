//! Whether a Service had a ready pod behind it throughout, and if not, why.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ServiceSpec;
use serde_json::Value;
use upgauge_kube::object::{Key, items, text, view};
use upgauge_kube::origin::applied_by;
use upgauge_kube::workload::{Rollout, pod_template, selects};
use upgauge_model::Seconds;

use super::super::finding::{Finding, Severity};
use super::super::pods::{Pods, is_ready};
use super::super::pruning;
use super::super::upgrade::Upgrade;
use super::replicas::{Autoscalers, may_lose};
use super::route::{Route, behind, near, routes};
use crate::history::Timeline;
use crate::wording::amount;

pub struct Outage<'a> {
    /// The rest of a sentence that starts with the Service.
    pub what: String,
    /// Those whose pods served it before.
    pub workloads: Vec<&'a Key>,
    /// About the Service itself, or about one of those workloads.
    pub cause: Finding,
}

/// Unset if the Service is not in both refs, or served nothing before. Otherwise its outage, if it had one.
pub fn follow<'a>(
    upgrade: &Upgrade<'a>,
    pods: &Pods<'a>,
    autoscalers: &Autoscalers,
    service: &Timeline,
) -> Option<Option<Outage<'a>>> {
    let (before, after) = (upgrade.before(service)?, upgrade.after(service)?);
    let spec: ServiceSpec = view(&before["spec"]);
    // Such a Service is for peers to find each other, ready or not.
    let old = Route::new(&spec, before).filter(|_| spec.publish_not_ready_addresses != Some(true))?;
    let new = Route::new(&spec, after)?;
    let routes = routes(upgrade, &spec, service);
    let near = near(pods, service, &routes);
    let ready_before = || near.values().filter_map(|pod| upgrade.before(pod)).filter(|pod| is_ready(pod));
    let servers: Vec<&Value> = ready_before().filter(|pod| old.reaches(pod)).collect();
    let workloads: BTreeMap<&Key, &Timeline> =
        servers.iter().filter_map(|pod| pods.workload(pod)).map(|it| (&it.key, it)).collect();
    if servers.is_empty() {
        return None;
    }

    let gap = first_gap(upgrade, &behind(upgrade, &routes, &near));
    let interruptions: BTreeMap<&Key, Finding> =
        workloads.iter().filter_map(|(key, it)| Some((*key, interruption(upgrade, it)?))).collect();
    let is_interrupted =
        |pod: &Value| pods.workload(pod).is_some_and(|it| interruptions.contains_key(&it.key));
    let survives = ready_before().any(|pod| new.reaches(pod) && !is_interrupted(pod));
    let serves_at_end =
        near.values().filter_map(|pod| upgrade.after(pod)).any(|pod| is_ready(pod) && new.reaches(pod));
    // One release or Kustomization applies all its objects without waiting, so a real pod would be too late.
    let at_once = || {
        near.values()
            .filter_map(|pod| pods.workload(upgrade.after(pod)?))
            .all(|it| upgrade.after(it).and_then(applied_by) == applied_by(after))
    };
    let is_redirected = !servers.iter().any(|pod| new.reaches(pod));
    // A selector or a port that leads nowhere for good is for `references-resolve`.
    let is_wanted =
        || workloads.values().filter_map(|it| pod_template(upgrade.after(it)?)).any(|it| new.reaches(it));
    // The test cluster's one node, and its lack of an autoscaler, leave these with a single pod.
    let has_more = |it: &&Timeline| {
        let more = autoscalers.least(&it.key).max(if it.key.kind == "DaemonSet" { 3 } else { 0 });
        upgrade.after(it).is_some_and(|state| may_lose(state, more) < more)
            && pruning::deletion(upgrade, it).is_none()
    };
    let is_recreated = pruning::deletion(upgrade, service);
    let is_down = if serves_at_end { gap.is_some() || !survives && at_once() } else { is_wanted() };
    if !is_down || !is_redirected && is_recreated.is_none() && workloads.values().any(has_more) {
        return Some(None);
    }

    let at = gap.map_or(upgrade.window.end, |(from, _)| from);
    let what = match gap {
        Some((from, Some(until))) => format!(
            "had no ready endpoint for {} from {from:.2} s (a real pod takes longer to start than a simulated one)",
            amount((until - from).max(0.01), "s")
        ),
        Some((from, None)) => format!("has had no ready endpoint since {from:.2} s"),
        None => "has no ready endpoint for as long as a new pod takes to start".to_owned(),
    };
    let own = |why: &str| Finding::new(Severity::Warning, &service.key, at, format!("{what}, because {why}"));
    let cause = if is_redirected && !servers.iter().any(|pod| selects(&new.selector, pod)) {
        let (was, is) = (&before["spec"]["selector"], &after["spec"]["selector"]);
        let finding = own(&format!("its selector changed from {was} to {is}, which no running pod had"));
        finding
            .field("/spec/selector")
            .values(was, is)
            .remedy("Select only labels that old and new pods share, and never a version.")
    } else if is_redirected {
        let ports = |state: &Value| {
            Value::from_iter(items(state, "/spec/ports").iter().map(|it| it["targetPort"].clone()))
        };
        let finding = own("its target port changed to one that no running pod had").field("/spec/ports");
        finding
            .values(ports(before), ports(after))
            .remedy("Target the port by a name that old and new pods share.")
    } else if is_recreated.is_some() {
        own("it was deleted and made again")
            .remedy("Leave its immutable fields alone, and keep it in one release or Kustomization.")
    } else {
        interruptions
            .into_values()
            .next()
            .unwrap_or_else(|| own("its last ready pod stopped before another was ready"))
    };
    Some(Some(Outage { what, workloads: workloads.into_keys().collect(), cause }))
}

/// From when to when no ready pod was behind the Service.
fn first_gap(upgrade: &Upgrade, counts: &[(Seconds, usize)]) -> Option<(Seconds, Option<Seconds>)> {
    let first = counts.iter().position(|(t, ready)| *ready == 0 && *t > upgrade.window.start)?;
    Some((counts[first].0, counts[first..].iter().find(|(_, ready)| *ready > 0).map(|(t, _)| *t)))
}

/// How the upgrade takes all of the workload's pods away at once, if it does.
fn interruption(upgrade: &Upgrade, workload: &Timeline) -> Option<Finding> {
    let finding =
        |what: &str| Finding::new(Severity::Warning, &workload.key, upgrade.window.end, what.to_owned());
    let before = upgrade.before(workload)?;
    let Some(after) = upgrade.after(workload) else {
        let finding = finding("is removed without waiting for its successor");
        return Some(
            finding.remedy("Keep its name and kind, or keep it for one release beside its successor."),
        );
    };
    let (old, new) = (Rollout::of(before)?, Rollout::of(after)?);
    if new.wanted == 0 {
        return Some(finding("is scaled to zero").field("/spec/replicas").values(old.wanted, 0));
    }
    let is_replaced = pod_template(before) != pod_template(after) && !new.manual && new.updated >= new.wanted;
    let (what, field) = match (text(after, "/spec/strategy/type"), workload.key.kind.as_str()) {
        _ if !is_replaced || may_lose(after, new.wanted) < new.wanted => return None,
        ("Recreate", _) => ("stops all its pods before it starts new ones", "/spec/strategy/type"),
        (_, "Deployment") => ("may stop all its pods at once", "/spec/strategy/rollingUpdate/maxUnavailable"),
        _ => ("stops its only pod before it starts the new one", "/spec/replicas"),
    };
    let [was, is] = [before, after].map(|state| state.pointer(field).unwrap_or(&Value::Null));
    Some(finding(what).field(field).values(was, is))
}
