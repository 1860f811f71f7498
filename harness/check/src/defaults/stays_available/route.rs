//! Which ready pods are behind a Service, as it and they change.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::api::core::v1::{ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;
use upgauge_kube::object::{Key, items, text, view};
use upgauge_kube::workload::selects;
use upgauge_model::Seconds;

use super::super::pods::{Pods, is_ready};
use super::super::upgrade::Upgrade;
use crate::history::Timeline;

type Routes<'a> = Vec<(Seconds, Option<&'a Value>, Option<Route>)>;

/// Where one state of a Service sends the traffic that came to it before the upgrade.
pub struct Route {
    pub selector: LabelSelector,
    /// The old and the present target of each port that it has kept.
    targets: Vec<(IntOrString, IntOrString)>,
}

impl Route {
    pub fn new(old: &ServiceSpec, service: &Value) -> Option<Self> {
        let spec: ServiceSpec = view(&service["spec"]);
        let target = |port: &ServicePort| port.target_port.clone().unwrap_or(IntOrString::Int(port.port));
        let kept = old.ports.iter().flatten().filter_map(|was| {
            let is = spec
                .ports
                .iter()
                .flatten()
                .find(|is| (is.port, &is.protocol) == (was.port, &was.protocol))?;
            Some((target(was), target(is)))
        });
        let targets = kept.collect();
        let match_labels = Some(spec.selector.filter(|labels| !labels.is_empty())?);
        Some(Self { selector: LabelSelector { match_labels, match_expressions: None }, targets })
    }

    /// A pod may listen on a port that it does not declare, so only one that has the old target alone is left out.
    pub fn reaches(&self, pod: &Value) -> bool {
        let declares = |target: &IntOrString| {
            let containers = items(pod, "/spec/containers").iter().chain(items(pod, "/spec/initContainers"));
            containers.flat_map(|container| items(container, "/ports")).any(|port| match target {
                IntOrString::Int(number) => port["containerPort"] == *number,
                IntOrString::String(name) => port["name"] == **name,
            })
        };
        selects(&self.selector, pod)
            && self.targets.iter().all(|(was, is)| was == is || declares(is) || !declares(was))
    }
}

/// Each state of the Service in the window, with its route for the ports of the old spec.
pub fn routes<'a>(upgrade: &Upgrade, old: &ServiceSpec, service: &'a Timeline) -> Routes<'a> {
    let states = service.during(upgrade.window);
    states.map(|(t, state)| (t, state, state.and_then(|it| Route::new(old, it)))).collect()
}

/// The pods that any of the routes may reach.
pub fn near<'a>(pods: &Pods<'a>, service: &Timeline, routes: &Routes) -> BTreeMap<&'a Key, &'a Timeline<'a>> {
    let selectors = routes.iter().filter_map(|(_, _, route)| Some(&route.as_ref()?.selector));
    let near = selectors.flat_map(|selector| pods.candidates(&service.key.namespace, selector));
    near.map(|pod| (&pod.key, pod)).collect()
}

/// The number at the window's start, and each later one that differs. Unset for a Service with no selector.
pub fn ready_pods(upgrade: &Upgrade, pods: &Pods, service: &Timeline) -> Option<Vec<(Seconds, usize)>> {
    let first = service.during(upgrade.window).find_map(|(_, state)| state)?;
    let routes = routes(upgrade, &view(&first["spec"]), service);
    routes.iter().find(|(_, _, route)| route.is_some())?;
    let (start, counts) = (upgrade.window.start, behind(upgrade, &routes, &near(pods, service, &routes)));
    let (before, later) = counts.split_at(counts.iter().take_while(|(t, _)| *t <= start).count());
    let mut steps = vec![(start, before.last().map_or(0, |(_, ready)| *ready))];
    for &(t, ready) in later {
        let (last, was) = steps[steps.len() - 1];
        // The order is the API server's, in which a later change may have been seen earlier.
        steps.extend((ready != was).then_some((t.max(last), ready)));
    }
    Some(steps)
}

/// How many ready pods were behind the Service after each change in it or in one of them.
pub fn behind(upgrade: &Upgrade, routes: &Routes, pods: &BTreeMap<&Key, &Timeline>) -> Vec<(Seconds, usize)> {
    enum Change<'a> {
        Service(Option<&'a Route>),
        Pod(&'a Key, Option<&'a Value>),
    }
    let version = |state: Option<&Value>| text(state?, "/metadata/resourceVersion").parse::<u64>().ok();
    let of_pods = pods.values().flat_map(|pod| {
        pod.during(upgrade.window).map(|(t, state)| (t, version(state), Change::Pod(&pod.key, state)))
    });
    let mut changes: Vec<_> = of_pods.collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    // Each kind has a watch of its own, which may lag, so the API server's counter orders a Service among the pods.
    for (t, state, route) in routes {
        let is_later = |(at, pod, _): &(Seconds, Option<u64>, Change)| match (version(*state), pod) {
            _ if *at == upgrade.window.start => false,
            (Some(service), Some(pod)) => *pod > service,
            _ => at > t,
        };
        let place = changes.iter().position(is_later).unwrap_or(changes.len());
        changes.insert(place, (*t, version(*state), Change::Service(route.as_ref())));
    }

    let (mut route, mut ready, mut behind, mut counts) =
        (None, BTreeMap::<_, &Value>::new(), HashSet::new(), Vec::new());
    for (t, _, change) in changes {
        match change {
            Change::Service(new) => {
                route = new;
                behind = ready
                    .iter()
                    .filter(|(_, pod)| new.is_some_and(|it| it.reaches(pod)))
                    .map(|(key, _)| *key)
                    .collect();
            }
            Change::Pod(key, state) => {
                ready.remove(key);
                behind.remove(key);
                if let Some(pod) = state.filter(|pod| is_ready(pod)) {
                    ready.insert(key, pod);
                    behind.extend(route.is_some_and(|it| it.reaches(pod)).then_some(key));
                }
            }
        }
        counts.push((t, behind.len()));
    }
    counts
}
