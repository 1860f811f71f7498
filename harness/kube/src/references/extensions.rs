//! What the API server's extensions refer to, and what any object can: its owners and its API version.

use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use serde_json::Value;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Part};
use super::{service, workload};
use crate::object::{self, Key, items, text};

/// Where a test cannot let the API server call a Service, this annotation keeps the reference, as JSON.
pub const DISARMED_SERVICE: &str = "upgauge.invalid/service";

pub(super) fn of_any(lookup: &mut Lookup, object: &Value) -> Option<()> {
    let from = lookup.from;
    // What has lost its owner is simply collected. The danger is an owner that is there under another UID.
    for owner in
        items(object, "/metadata/ownerReferences").iter().filter(|_| workload::template(object).is_none())
    {
        let (uid, name) = (text(owner, "/uid"), text(owner, "/name"));
        let owner = lookup.scoped(object::group(owner), text(owner, "/kind"), &from.namespace, name);
        if lookup.snapshot.get(&owner).is_some()
            && !matches!(from.kind.as_str(), "EndpointSlice" | "ControllerRevision")
        {
            let has = |owner: &Value| Has::among(uid, [text(owner, "/metadata/uid")]);
            lookup.part("metadata.ownerReferences", Need::Function, owner, Part::Uid(uid.to_owned()), has);
        }
    }
    if object["type"] == "kubernetes.io/service-account-token" {
        let account = object["metadata"]["annotations"]["kubernetes.io/service-account.name"].as_str()?;
        lookup.object("metadata.annotations", Need::Function, lookup.local("ServiceAccount", account));
    }
    let (definition, _) = lookup.snapshot.definition(&from.group, &from.kind)?;
    let version = lookup.snapshot.applied_version(from)?;
    lookup.part("apiVersion", Need::Function, definition.clone(), Part::Version(version.to_owned()), |it| {
        let served = items(it, "/spec/versions").iter().filter(|version| version["served"] == true);
        Has::among(version, served.map(|version| text(version, "/name")))
    });
    Some(())
}

fn to_service(lookup: &mut Lookup, field: &str, link: &Value) -> Option<()> {
    let ServiceReference { namespace, name, port, .. } = typed(link)?;
    service::to_port(
        lookup,
        field,
        Key::new("", "Service", &namespace, &name),
        Some(port.unwrap_or(443).to_string()),
    );
    Some(())
}

fn to_disarmed_service(lookup: &mut Lookup, field: &str, object: &Value) -> Option<()> {
    let kept = object["metadata"]["annotations"][DISARMED_SERVICE].as_str()?;
    to_service(lookup, field, &serde_json::from_str(kept).ok()?)
}

/// Webhook configurations, and the bindings of admission policies.
pub(super) fn of_admission(lookup: &mut Lookup, object: &Value) -> Option<()> {
    for webhook in items(object, "/webhooks") {
        let field = format!("webhooks[{}].clientConfig.service", text(webhook, "/name"));
        to_service(lookup, &field, &webhook["clientConfig"]["service"]);
    }
    let policy = Key::new(
        &lookup.from.group,
        lookup.from.kind.strip_suffix("Binding")?,
        "",
        text(object, "/spec/policyName"),
    );
    let kind = &lookup.object("spec.policyName", Need::Oversight, policy)?["spec"]["paramKind"];
    let link = Some(&object["spec"]["paramRef"]).filter(|link| link["parameterNotFoundAction"] != "Allow")?;
    let parameters = lookup.scoped(
        object::group(kind),
        kind["kind"].as_str()?,
        link["namespace"].as_str()?,
        text(link, "/name"),
    );
    lookup.object("spec.paramRef", Need::Function, parameters).map(drop)
}

pub(super) fn of_api_service(lookup: &mut Lookup, object: &Value) -> Option<()> {
    let field = "spec.service";
    to_service(lookup, field, &object["spec"]["service"])
        .or_else(|| to_disarmed_service(lookup, field, object))
}

/// With one version there is nothing to convert, and the webhook is never called.
pub(super) fn of_definition(lookup: &mut Lookup, object: &Value) -> Option<()> {
    items(object, "/spec/versions").get(1)?;
    let field = "spec.conversion.webhook.clientConfig.service";
    to_service(lookup, field, &object["spec"]["conversion"]["webhook"]["clientConfig"]["service"])
        .or_else(|| to_disarmed_service(lookup, field, object))
}

/// The issuer of cert-manager's Certificate, or the store of an ExternalSecret.
pub(super) fn of_secret_maker(lookup: &mut Lookup, object: &Value) -> Option<()> {
    let is_certificate = lookup.from.kind == "Certificate";
    let (field, usual_kind) =
        if is_certificate { ("issuerRef", "Issuer") } else { ("secretStoreRef", "SecretStore") };
    let link = &object["spec"][field];
    let (group, kind) =
        (link["group"].as_str().unwrap_or(&lookup.from.group), link["kind"].as_str().unwrap_or(usual_kind));
    let source = lookup.scoped(group, kind, &lookup.from.namespace, text(link, "/name"));
    lookup.object(&format!("spec.{field}"), Need::Function, source).map(drop)
}
