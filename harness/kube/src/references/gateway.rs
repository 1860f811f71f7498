//! What the objects of Gateway API refer to. A stub CRD fills in no defaults, so they are applied here.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Part, Target};
use super::service;
use crate::object::{Key, items, text};
use crate::workload::selects;

pub const GROUP: &str = "gateway.networking.k8s.io";

/// The fields of all the kinds. None of them means one thing in one kind and another in the next.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    gateway_class_name: String,
    listeners: Vec<Listener>,
    parameters_ref: Option<Link>,
    infrastructure: Option<Box<Spec>>,
    parent_ref: Option<Link>,
    parent_refs: Vec<Link>,
    hostnames: Vec<String>,
    rules: Vec<Rule>,
    target_refs: Vec<Link>,
    validation: Certificates,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Link {
    group: Option<String>,
    kind: Option<String>,
    namespace: Option<String>,
    name: String,
    section_name: Option<String>,
    port: Option<i32>,
    weight: Option<i32>,
    filters: Vec<Filter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listener {
    name: String,
    port: i32,
    protocol: String,
    hostname: Option<String>,
    tls: Certificates,
    allowed_routes: AllowedRoutes,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Certificates {
    certificate_refs: Vec<Link>,
    ca_certificate_refs: Vec<Link>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AllowedRoutes {
    namespaces: AllowedNamespaces,
    kinds: Vec<Link>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AllowedNamespaces {
    from: String,
    selector: LabelSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    backend_refs: Vec<Link>,
    filters: Vec<Filter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    request_mirror: Option<Mirror>,
    extension_ref: Option<Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mirror {
    backend_ref: Link,
}

impl Link {
    fn key(&self, lookup: &Lookup, group: &str, kind: &str) -> Key {
        let (group, kind) = (self.group.as_deref().unwrap_or(group), self.kind.as_deref().unwrap_or(kind));
        lookup.scoped(group, kind, self.namespace.as_deref().unwrap_or(&lookup.from.namespace), &self.name)
    }
}

pub fn of_any(lookup: &mut Lookup, object: &Value) -> Option<()> {
    let spec: Spec = typed(&object["spec"])?;
    lookup.object(
        "spec.gatewayClassName",
        Need::Function,
        Key::new(GROUP, "GatewayClass", "", &spec.gateway_class_name),
    );
    let infrastructure = spec.infrastructure.as_ref().and_then(|it| it.parameters_ref.as_ref());
    for link in spec.parameters_ref.iter().chain(infrastructure) {
        lookup.object("spec.parametersRef", Need::Function, link.key(lookup, "", ""));
    }
    for listener in &spec.listeners {
        for link in &listener.tls.certificate_refs {
            granted(
                lookup,
                &format!("spec.listeners[{}].tls.certificateRefs", listener.name),
                link,
                "Secret",
            );
        }
    }
    if let Some(link) = &spec.parent_ref {
        lookup.object("spec.parentRef", Need::Function, link.key(lookup, GROUP, "Gateway"));
    }
    spec.parent_refs.iter().for_each(|link| parent(lookup, link, &spec.hostnames));
    for rule in &spec.rules {
        for link in rule.backend_refs.iter().filter(|link| link.weight != Some(0)) {
            granted(lookup, "spec.rules.backendRefs", link, "Service");
        }
        for filter in rule.filters.iter().chain(rule.backend_refs.iter().flat_map(|link| &link.filters)) {
            for link in
                filter.extension_ref.iter().chain(filter.request_mirror.iter().map(|it| &it.backend_ref))
            {
                granted(lookup, "spec.rules.filters", link, "Service");
            }
        }
    }
    for link in &spec.target_refs {
        service::to_port(
            lookup,
            "spec.targetRefs",
            link.key(lookup, "", "Service"),
            link.section_name.clone(),
        );
    }
    for link in &spec.validation.ca_certificate_refs {
        lookup.entry(
            "spec.validation.caCertificateRefs",
            Need::Function,
            link.key(lookup, "", "ConfigMap"),
            "ca.crt",
        );
    }
    Some(())
}

/// A reference into another namespace also needs a ReferenceGrant there.
fn granted(lookup: &mut Lookup, field: &str, link: &Link, usual_kind: &str) {
    let (from, target) = (lookup.from, link.key(lookup, "", usual_kind));
    let port = link.port.filter(|_| target.group.is_empty() && target.kind == "Service");
    service::to_port(lookup, field, target.clone(), port.map(|port| port.to_string()));
    if target.namespace == from.namespace
        || target.namespace.is_empty()
        || lookup.snapshot.get(&target).is_none()
    {
        return;
    }
    let is_kind = |it: &Value, key: &Key| text(it, "/group") == key.group && it["kind"] == *key.kind;
    let grants = lookup.snapshot.of_kind(GROUP, "ReferenceGrant", &target.namespace);
    let is_granted = grants.iter().any(|(_, grant)| {
        let names_target = |it: &Value| it["name"].as_str().is_none_or(|name| name == target.name);
        items(grant, "/spec/from").iter().any(|it| is_kind(it, from) && it["namespace"] == *from.namespace)
            && items(grant, "/spec/to").iter().any(|it| is_kind(it, &target) && names_target(it))
    });
    let has = match is_granted {
        true => Has::Yes,
        false if lookup.snapshot.watches(GROUP, "ReferenceGrant") => {
            Has::No(grants.iter().map(|(key, _)| key.to_string()).collect())
        }
        false => Has::Unknown,
    };
    let part = Part::Grant(format!("{}s of the namespace {}", from.kind, from.namespace));
    lookup.answer(field, Need::Function, Target { object: target, part }, has);
}

fn parent(lookup: &mut Lookup, link: &Link, hostnames: &[String]) {
    let (field, parent) = ("spec.parentRefs", link.key(lookup, GROUP, "Gateway"));
    if parent.kind == "Service" {
        let port = link.section_name.clone().or(link.port.map(|port| port.to_string()));
        return service::to_port(lookup, field, parent, port);
    }
    let Some(found) = lookup.object(field, Need::Function, parent.clone()) else { return };
    let Some(mut listeners) = typed::<Vec<Listener>>(&found["spec"]["listeners"]) else { return };
    let describe = |it: &Listener| {
        format!("{} ({} {}:{})", it.name, it.protocol, it.hostname.as_deref().unwrap_or("*"), it.port)
    };
    let offered: Vec<String> = listeners.iter().map(describe).collect();
    listeners.retain(|it| {
        link.section_name.as_ref().is_none_or(|name| *name == it.name)
            && link.port.is_none_or(|port| port == it.port)
    });
    let answer = |lookup: &mut Lookup, part, has: bool| {
        let has = if has { Has::Yes } else { Has::No(offered.clone()) };
        lookup.answer(field, Need::Function, Target { object: parent.clone(), part }, has);
    };
    let name = link.section_name.iter().map(|name| format!("`{name}`"));
    let wanted: Vec<String> = name.chain(link.port.map(|port| format!("on port {port}"))).collect();
    if !wanted.is_empty() {
        answer(lookup, Part::Listener(wanted.join(" ")), !listeners.is_empty());
    }
    if !listeners.is_empty() {
        let is_attached = listeners.iter().any(|it| admits(lookup, it, &parent.namespace, hostnames));
        let Key { kind, namespace, .. } = lookup.from;
        let hosts = if hostnames.is_empty() { "any host".to_owned() } else { hostnames.join(", ") };
        answer(
            lookup,
            Part::Listener(format!("that admits {kind}s of the namespace {namespace} for {hosts}")),
            is_attached,
        );
    }
}

fn admits(lookup: &Lookup, listener: &Listener, namespace: &str, hostnames: &[String]) -> bool {
    let (route, allowed) = (lookup.from, &listener.allowed_routes);
    let by_namespace = match allowed.namespaces.from.as_str() {
        "All" => true,
        "Selector" if !lookup.snapshot.watches("", "Namespace") => true,
        "Selector" => selects(&allowed.namespaces.selector, lookup.snapshot.namespace(&route.namespace)),
        _ => route.namespace == namespace,
    };
    let by_kind = match (listener.protocol.as_str(), route.kind.as_str()) {
        _ if !allowed.kinds.is_empty() => {
            allowed.kinds.iter().any(|it| it.kind.as_ref() == Some(&route.kind))
        }
        ("HTTP" | "HTTPS", kind) => matches!(kind, "HTTPRoute" | "GRPCRoute"),
        ("TLS", kind) => matches!(kind, "TLSRoute" | "TCPRoute"),
        (protocol @ ("TCP" | "UDP"), kind) => kind.starts_with(protocol),
        _ => true,
    };
    let covers =
        |wide: &str, narrow: &str| wide.strip_prefix('*').map_or(wide == narrow, |end| narrow.ends_with(end));
    let by_host = listener.hostname.as_ref().is_none_or(|own| {
        hostnames.is_empty() || hostnames.iter().any(|host| covers(own, host) || covers(host, own))
    });
    by_namespace && by_kind && by_host
}
