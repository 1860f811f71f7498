//! From a Service to its pods and their ports, and from others to a Service's ports.

use std::fmt;

use k8s_openapi::api::core::v1::{ContainerPort, ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Part, Target};
use super::snapshot::Snapshot;
use super::workload::{Activity, Workload};
use super::{address, container, labels, selectors};
use crate::object::{Key, label, text};
use crate::workload::selects;

/// A port of a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub number: i32,
    pub name: Option<String>,
    pub protocol: String,
}

/// Where one of a Service's ports leads.
pub struct Backend<'s> {
    pub service_port: ServicePort,
    pub workload: &'s Workload<'s>,
    pub port: Port,
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.protocol)
    }
}

impl<'a> Snapshot<'a> {
    pub fn backends<'s>(&'s self, service: &Key) -> Vec<Backend<'s>> {
        let spec = self.get(service).and_then(|it| typed::<ServiceSpec>(&it["spec"])).unwrap_or_default();
        let workloads = selector(&spec).map(|it| serving(self, &service.namespace, &it)).unwrap_or_default();
        let pairs = spec.ports.iter().flatten().flat_map(|port| workloads.iter().map(move |it| (port, *it)));
        let backends =
            pairs.filter(|(_, workload)| workload.is_active()).filter_map(|(service_port, workload)| {
                let declared = declared(workload, service_port);
                let number = match target(service_port) {
                    IntOrString::Int(number) => number,
                    IntOrString::String(_) => declared?.container_port,
                };
                let (name, protocol) =
                    (declared.and_then(|it| it.name.clone()), protocol(&service_port.protocol).to_owned());
                Some(Backend {
                    service_port: service_port.clone(),
                    workload,
                    port: Port { number, name, protocol },
                })
            });
        backends.collect()
    }
}

pub(super) fn of_service(lookup: &mut Lookup, service: &Value) -> Option<()> {
    let spec: ServiceSpec = typed(&service["spec"])?;
    if let Some(name) = &spec.external_name {
        address::look_up(lookup, "spec.externalName", address::addresses("", name));
    }
    let Some(selector) = selector(&spec) else {
        if spec.external_name.is_none() && !has_written_endpoints(lookup) {
            lookup.selection("spec.selector", Need::Possible, "Pod", &LabelSelector::default(), Vec::new());
        }
        return None;
    };
    let ports = spec.ports.as_deref().unwrap_or_default();
    let mut workloads = serving(lookup.snapshot, &lookup.from.namespace, &selector);
    // A pod that has none of the named ports gets no traffic, so it is no endpoint where others are.
    let is_endpoint = |workload: &&Workload| {
        ports
            .iter()
            .any(|port| matches!(target(port), IntOrString::Int(_)) || declared(workload, port).is_some())
    };
    if workloads.iter().any(is_endpoint) {
        workloads.retain(is_endpoint);
    }
    let mut chosen: Vec<&Key> = workloads.iter().map(|it| &it.key).collect();
    // A CronJob's pods take traffic while they run, but are not enough to serve it.
    if workloads.iter().all(|it| it.activity == Activity::Batch) {
        chosen.clear();
    }
    lookup.selection("spec.selector", Need::Function, "Pod", &selector, chosen);
    workloads.retain(|it| it.activity == Activity::LongRunning);
    if !workloads.is_empty() {
        // Nothing forwards a headless Service's traffic. Its ports only go into SRV records, and charts often
        // list some that only a larger deployment has.
        let is_advisory = spec.cluster_ip.as_deref() == Some("None") && workloads.iter().any(is_endpoint);
        ports.iter().for_each(|port| target_port(lookup, port, &workloads, is_advisory));
    }
    Some(())
}

/// Kubernetes' own slices do not count, since those of a selector that was taken away linger.
fn has_written_endpoints(lookup: &Lookup) -> bool {
    let (snapshot, Key { namespace, name, .. }) = (lookup.snapshot, lookup.from);
    snapshot.applied_version(&lookup.local("Endpoints", name)).is_some()
        || snapshot.of_kind("discovery.k8s.io", "EndpointSlice", namespace).iter().any(|(_, slice)| {
            label(slice, "kubernetes.io/service-name") == Some(name)
                && !label(slice, "endpointslice.kubernetes.io/managed-by")
                    .is_some_and(|it| it.ends_with(".k8s.io"))
        })
}

fn selector(spec: &ServiceSpec) -> Option<LabelSelector> {
    let labels =
        spec.selector.clone().filter(|it| !it.is_empty() && spec.type_.as_deref() != Some("ExternalName"));
    labels.map(labels::equal_to)
}

/// A template that matches is not enough while all of the workload's pods are of an earlier one.
fn serving<'s>(
    snapshot: &'s Snapshot<'s>,
    namespace: &str,
    selector: &LabelSelector,
) -> Vec<&'s Workload<'s>> {
    let of_template = selectors::without_controller_labels(selector);
    let has_pods = |it: &&Workload| it.pods.is_empty() || it.pods.iter().any(|pod| selects(selector, pod));
    snapshot.select_workloads(Some(namespace), &of_template).filter(has_pods).collect()
}

fn target(port: &ServicePort) -> IntOrString {
    port.target_port.clone().unwrap_or(IntOrString::Int(port.port))
}

pub(super) fn protocol(written: &Option<String>) -> &str {
    written.as_deref().unwrap_or("TCP")
}

fn declared<'w>(workload: &'w Workload, port: &ServicePort) -> Option<&'w ContainerPort> {
    let target = target(port);
    workload.ports().filter(|it| protocol(&it.protocol) == protocol(&port.protocol)).find(
        |it| match &target {
            IntOrString::Int(number) => it.container_port == *number,
            IntOrString::String(name) => it.name.as_ref() == Some(name),
        },
    )
}

fn target_port(lookup: &mut Lookup, port: &ServicePort, workloads: &[&Workload], is_advisory: bool) {
    let field = format!("spec.ports[{}].targetPort", port.name.clone().unwrap_or(port.port.to_string()));
    let may_listen = |workload: &&Workload, number| {
        let mut probed = workload.containers().flat_map(container::probed_ports);
        workload.ports().next().is_none()
            || container::is_told_port(lookup, workload, number)
            || probed.any(|(_, port)| port == IntOrString::Int(number))
    };
    let offered = workloads.iter().flat_map(|it| it.ports()).map(|it| match &it.name {
        Some(name) => format!("{name} ({}/{})", it.container_port, protocol(&it.protocol)),
        None => format!("{}/{}", it.container_port, protocol(&it.protocol)),
    });
    let has = match target(port) {
        _ if workloads.iter().any(|it| declared(it, port).is_some()) => Has::Yes,
        _ if workloads.iter().any(|it| it.spec.containers.is_empty()) => Has::Unknown,
        IntOrString::Int(number) if workloads.iter().any(|it| may_listen(it, number)) => Has::Unknown,
        _ => Has::No(offered.collect()),
    };
    let (need, name) = match target(port) {
        IntOrString::String(name) => (Need::Function, name),
        IntOrString::Int(number) => (Need::Likely, number.to_string()),
    };
    let need = if is_advisory { Need::Preference } else { need };
    lookup.answer(&field, need, Target { object: workloads[0].key.clone(), part: Part::Port(name) }, has);
}

/// `wanted` is the name or the number of one of the Service's own ports.
pub(super) fn has_port(service: &Value, wanted: &str) -> Has {
    let Some(spec) = typed::<ServiceSpec>(&service["spec"]) else { return Has::Unknown };
    let ports = spec.ports.unwrap_or_default();
    let is_wanted = |it: &ServicePort| it.name.as_deref() == Some(wanted) || wanted.parse() == Ok(it.port);
    if ports.iter().any(is_wanted) || spec.type_.as_deref() == Some("ExternalName") {
        return Has::Yes;
    }
    let describe = |it: &ServicePort| {
        it.name.as_ref().map_or(it.port.to_string(), |name| format!("{name} ({})", it.port))
    };
    Has::No(ports.iter().map(describe).collect())
}

pub(super) fn to_port(lookup: &mut Lookup, field: &str, service: Key, port: Option<String>) {
    match port {
        Some(port) => {
            lookup.part(field, Need::Function, service, Part::Port(port.clone()), |it| has_port(it, &port))
        }
        None => drop(lookup.object(field, Need::Function, service)),
    }
}

/// The pods get their DNS names from this Service, if it selects them.
pub(super) fn of_stateful_set(lookup: &mut Lookup, set: &Value) -> Option<()> {
    let (field, service) = ("spec.serviceName", lookup.local("Service", text(set, "/spec/serviceName")));
    // Charts that care for those names use a headless one.
    let is_ordinary = lookup.snapshot.get(&service).is_some_and(|it| it["spec"]["clusterIP"] != "None");
    let need = if is_ordinary { Need::Oversight } else { Need::Function };
    let spec: ServiceSpec = typed(&lookup.object(field, need, service.clone())?["spec"])?;
    let selected = serving(lookup.snapshot, &lookup.from.namespace, &selector(&spec)?);
    // A Service that selects nothing at all is reported by itself.
    let has = match selected.iter().any(|it| it.key == *lookup.from) {
        true => Has::Yes,
        false if selected.is_empty() => Has::Unknown,
        false => Has::No(selected.iter().map(|it| format!("the pods of {}", it.key)).collect()),
    };
    let part = Part::Admission("the StatefulSet's pods".to_owned());
    lookup.answer(field, Need::Possible, Target { object: service, part }, has);
    Some(())
}
