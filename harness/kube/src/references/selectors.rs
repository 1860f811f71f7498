//! The pod selectors of workloads, budgets and network policies.

use k8s_openapi::api::core::v1::PodAffinityTerm;
use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use super::labels;
use super::lookup::{Lookup, typed};
use super::reference::Need;
use super::workload::{Activity, Workload};

/// Controllers put these on pods, so no template has them.
const CONTROLLER_LABELS: [&str; 8] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

pub fn without_controller_labels(selector: &LabelSelector) -> LabelSelector {
    let is_written = |name: &String| !CONTROLLER_LABELS.contains(&name.as_str());
    let mut selector = selector.clone();
    selector.match_labels.iter_mut().for_each(|labels| labels.retain(|name, _| is_written(name)));
    selector.match_expressions.iter_mut().for_each(|terms| terms.retain(|term| is_written(&term.key)));
    selector
}

/// Notes every workload that is chosen, so that a newcomer shows. An empty selector means to take all.
fn all(lookup: &mut Lookup, field: &str, need: Need, selector: &LabelSelector) {
    let written = without_controller_labels(selector);
    if !labels::is_empty(&written) {
        let chosen = lookup.snapshot.select_workloads(Some(&lookup.from.namespace), &written);
        let chosen = chosen.map(|it| &it.key).collect();
        lookup.selection(field, need, "Pod", selector, chosen);
    }
}

/// Notes one workload that is chosen in any of these namespaces, where `None` stands for all of them.
fn any(lookup: &mut Lookup, field: &str, need: Need, selector: &LabelSelector, namespaces: &[Option<&str>]) {
    let (written, snapshot) = (without_controller_labels(selector), lookup.snapshot);
    if !labels::is_empty(&written) {
        let first =
            namespaces.iter().find_map(|namespace| snapshot.select_workloads(*namespace, &written).next());
        lookup.selection(field, need, "Pod", selector, first.map(|it| &it.key).into_iter().collect());
    }
}

pub fn of_workload(lookup: &mut Lookup, workload: &Workload) {
    let (spec, path, here) = (&workload.spec, workload.path, [Some(workload.key.namespace.as_str())]);
    if workload.key.group == "apps" && workload.activity == Activity::LongRunning {
        let selector = typed(&workload.object["spec"]["selector"]).unwrap_or_default();
        all(lookup, "spec.selector", Need::Preference, &selector);
    }
    let mut terms: Vec<(&str, Need, &PodAffinityTerm)> = Vec::new();
    if let Some(it) = spec.affinity.as_ref().and_then(|it| it.pod_affinity.as_ref()) {
        let required = it.required_during_scheduling_ignored_during_execution.iter().flatten();
        terms.extend(required.map(|term| ("podAffinity.required", Need::Start, term)));
        let preferred = it.preferred_during_scheduling_ignored_during_execution.iter().flatten();
        terms.extend(preferred.map(|it| ("podAffinity.preferred", Need::Preference, &it.pod_affinity_term)));
    }
    if let Some(it) = spec.affinity.as_ref().and_then(|it| it.pod_anti_affinity.as_ref()) {
        let required = it.required_during_scheduling_ignored_during_execution.iter().flatten();
        terms.extend(required.map(|term| ("podAntiAffinity.required", Need::Preference, term)));
        let preferred = it.preferred_during_scheduling_ignored_during_execution.iter().flatten();
        terms.extend(
            preferred.map(|it| ("podAntiAffinity.preferred", Need::Preference, &it.pod_affinity_term)),
        );
    }
    for (name, need, term) in terms {
        let namespaces = match term.namespaces.as_deref().unwrap_or_default() {
            _ if term.namespace_selector.is_some() => vec![None],
            [] => here.to_vec(),
            listed => listed.iter().map(|it| Some(it.as_str())).collect(),
        };
        if let Some(selector) = &term.label_selector {
            any(lookup, &format!("{path}.affinity.{name}"), need, selector, &namespaces);
        }
    }
    for constraint in spec.topology_spread_constraints.iter().flatten() {
        if let Some(selector) = &constraint.label_selector {
            let field = format!("{path}.topologySpreadConstraints[{}]", constraint.topology_key);
            any(lookup, &field, Need::Preference, selector, &here);
        }
    }
}

pub fn of_disruption_budget(lookup: &mut Lookup, budget: &Value) -> Option<()> {
    all(lookup, "spec.selector", Need::Oversight, &typed(&budget["spec"]["selector"])?);
    Some(())
}

pub fn of_network_policy(lookup: &mut Lookup, policy: &Value) -> Option<()> {
    let spec: NetworkPolicySpec = typed(&policy["spec"])?;
    let from = lookup.from;
    let here = [Some(from.namespace.as_str())];
    any(lookup, "spec.podSelector", Need::Oversight, &spec.pod_selector.unwrap_or_default(), &here);
    let sources = spec.ingress.iter().flatten().map(|rule| ("spec.ingress.from", &rule.from));
    let destinations = spec.egress.iter().flatten().map(|rule| ("spec.egress.to", &rule.to));
    for (field, peers) in sources.chain(destinations) {
        for peer in peers.iter().flatten() {
            let namespaces = if peer.namespace_selector.is_some() { [None] } else { here };
            if let Some(selector) = &peer.pod_selector {
                any(lookup, field, Need::Preference, selector, &namespaces);
            }
        }
    }
    Some(())
}
