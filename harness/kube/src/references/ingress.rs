//! What Ingresses and their classes refer to.

use k8s_openapi::api::networking::v1::{IngressBackend, IngressClassSpec, IngressSpec};
use serde_json::Value;

use super::lookup::{Lookup, typed};
use super::reference::Need;
use super::service;
use crate::object::Key;

/// With this for a port, AWS's controller takes the Service's name for that of an annotation.
const NO_SERVICE: &str = "use-annotation";

pub fn of_ingress(lookup: &mut Lookup, ingress: &Value) -> Option<()> {
    let spec: IngressSpec = typed(&ingress["spec"])?;
    if let Some(name) = &spec.ingress_class_name {
        lookup.object(
            "spec.ingressClassName",
            Need::Function,
            Key::new("networking.k8s.io", "IngressClass", "", name),
        );
    }
    for name in spec.tls.iter().flatten().filter_map(|tls| tls.secret_name.as_ref()) {
        let (field, secret) = ("spec.tls.secretName", lookup.local("Secret", name));
        if lookup.object(field, Need::Function, secret.clone()).is_some() {
            // A stub, or a Secret that is filled in later, has no keys.
            lookup.entry(field, Need::Possible, secret, "tls.crt");
        }
    }
    if let Some(it) = &spec.default_backend {
        backend(lookup, "spec.defaultBackend", it);
    }
    for rule in spec.rules.iter().flatten() {
        for path in rule.http.iter().flat_map(|http| &http.paths) {
            let [host, prefix] = [&rule.host, &path.path].map(|it| it.as_deref().unwrap_or_default());
            backend(lookup, &format!("spec.rules[{host}{prefix}].backend"), &path.backend);
        }
    }
    Some(())
}

fn backend(lookup: &mut Lookup, field: &str, backend: &IngressBackend) {
    if let Some(it) = &backend.service {
        let port =
            it.port.as_ref().and_then(|port| port.name.clone().or(port.number.map(|it| it.to_string())));
        if port.as_deref() != Some(NO_SERVICE) {
            service::to_port(lookup, field, lookup.local("Service", &it.name), port);
        }
    }
    if let Some(it) = &backend.resource {
        let group = it.api_group.as_deref().unwrap_or_default();
        lookup.object(
            field,
            Need::Function,
            lookup.scoped(group, &it.kind, &lookup.from.namespace, &it.name),
        );
    }
}

pub fn of_class(lookup: &mut Lookup, class: &Value) -> Option<()> {
    let it = typed::<IngressClassSpec>(&class["spec"])?.parameters?;
    let parameters =
        Key::new(&it.api_group.unwrap_or_default(), &it.kind, &it.namespace.unwrap_or_default(), &it.name);
    lookup.object("spec.parameters", Need::Function, parameters).map(drop)
}
