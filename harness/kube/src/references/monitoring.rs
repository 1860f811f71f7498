//! What the Prometheus operator's ServiceMonitors and PodMonitors scrape.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Part, Target};
use crate::object::{Key, items, text};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    selector: LabelSelector,
    namespace_selector: Namespaces,
    #[serde(alias = "podMetricsEndpoints")]
    endpoints: Vec<Endpoint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Namespaces {
    any: bool,
    match_names: Vec<String>,
}

#[derive(Deserialize)]
struct Endpoint {
    port: Option<String>,
}

pub fn of_monitor(lookup: &mut Lookup, monitor: &Value) -> Option<()> {
    let (spec, snapshot, from): (Spec, _, _) = (typed(&monitor["spec"])?, lookup.snapshot, lookup.from);
    let namespaces = match &spec.namespace_selector {
        Namespaces { any: true, .. } => vec![None],
        Namespaces { match_names, .. } if match_names.is_empty() => vec![Some(from.namespace.as_str())],
        Namespaces { match_names, .. } => match_names.iter().map(|it| Some(it.as_str())).collect(),
    };
    let kind = from.kind.trim_end_matches("Monitor");
    let (mut chosen, mut ports): (Vec<&Key>, Vec<&str>) = Default::default();
    for namespace in namespaces {
        if kind == "Service" {
            for (key, service) in snapshot.select(kind, namespace, &spec.selector) {
                chosen.push(key);
                ports.extend(items(service, "/spec/ports").iter().map(|port| text(port, "/name")));
            }
        } else {
            for workload in snapshot.select_workloads(namespace, &spec.selector) {
                chosen.push(&workload.key);
                ports.extend(workload.ports().filter_map(|port| port.name.as_deref()));
            }
        }
    }
    // Taking in one more target is what a monitor is for, so only the first is noted.
    chosen.truncate(1);
    let first = chosen.first().copied();
    if kind == "Pod" || snapshot.watches("", kind) {
        lookup.selection("spec.selector", Need::Oversight, kind, &spec.selector, chosen);
    }
    for name in spec.endpoints.iter().filter_map(|endpoint| endpoint.port.as_ref()) {
        let target = Target { object: first?.clone(), part: Part::Port(name.clone()) };
        lookup.answer("spec.endpoints.port", Need::Oversight, target, Has::among(name, &ports));
    }
    Some(())
}
