//! What is changed in an object on its way into the test cluster.
//!
//! This runs at admission, so it holds for whatever kustomize or Helm renders. An object comes by again on
//! every update, so each change leaves its own result alone.

mod patches;
pub mod policy;
mod scale;

use serde_json::{Value, json};
use upgauge_kube::address;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP};
use upgauge_kube::object::{Key, group, items, text};
use upgauge_kube::origin::is_applied_by_any;
use upgauge_kube::references::DISARMED_SERVICE;

pub use self::patches::ENCRYPTED_ANNOTATION;
pub use self::scale::scale;
use crate::plan::{Assumption, Guard, Redirect, Topic};

/// On a source for which there is no copy: the URL that it had.
pub const MISSING_ANNOTATION: &str = "upgauge.invalid/missing-source";

/// On what upgauge makes for one ref in an operator's place. It is deleted when a ref is served that lacks it.
pub const STAND_IN_LABEL: &str = "upgauge.invalid/stand-in";

/// What a source needs only for its real server.
const CREDENTIALS: [&str; 8] = [
    "certSecretRef",
    "passCredentials",
    "provider",
    "proxySecretRef",
    "secretRef",
    "serviceAccountName",
    "type",
    "verify",
];

/// `before` is the object as it is stored, or null. Returns what was done, for the report.
pub fn admit(guard: &Guard, object: &mut Value, before: &Value) -> Vec<Assumption> {
    let key = Key::of(object);
    let mut done = scale(guard.time_scale, object, before);
    let disarmed = disarm(guard, object, &key);
    done.extend(disarmed.map(|what| Assumption { topic: Topic::Disarmed, text: format!("{key}: {what}") }));
    if matches!(key.group.as_str(), HELM_GROUP | KUSTOMIZE_GROUP) {
        stop_waiting(guard, object, &key);
        done.extend(stop_asking(guard, object).into_iter().map(|kind| {
            let text = format!("{key}: every {kind} counts as healthy, since no operator gives it a status");
            Assumption { topic: Topic::Disarmed, text }
        }));
    }
    if key.kind == "Kustomization" {
        fit_kustomization(guard, object, &key);
    }
    done
}

/// The Service is never called, but it still has to be there.
fn note_service(object: &mut Value, pointer: &str) {
    if let Some(service) = object.pointer(pointer).map(Value::to_string) {
        object["metadata"]["annotations"][DISARMED_SERVICE] = service.into();
    }
}

fn take(object: &mut Value, parent: &str, field: &str) -> bool {
    object.pointer_mut(parent).and_then(Value::as_object_mut).and_then(|it| it.remove(field)).is_some()
}

fn disarm(guard: &Guard, object: &mut Value, key: &Key) -> Option<&'static str> {
    if !object["spec"].is_object() {
        return None;
    }
    let is_real = is_applied_by_any(object, guard.real.as_deref().unwrap_or_default());
    let mut suspend = |what| {
        object["spec"]["suspend"] = true.into();
        Some(what)
    };
    match (key.group.as_str(), key.kind.as_str()) {
        ("notification.toolkit.fluxcd.io" | "image.toolkit.fluxcd.io", _) => {
            suspend("suspended, and its controller does not run")
        }
        (SOURCE_GROUP, "Bucket") => redirect_bucket(guard, object),
        (SOURCE_GROUP, "GitRepository" | "HelmRepository" | "OCIRepository") => redirect(guard, object),
        (SOURCE_GROUP, "HelmChart") => {
            take(object, "/spec", "verify").then_some("its signature is not verified")
        }
        (HELM_GROUP | KUSTOMIZE_GROUP, _) => {
            take(object, "/spec", "decryption");
            take(object, "/spec", "kubeConfig").then(|| {
                object["spec"]["suspend"] = true.into();
                "not reconciled, since its kubeConfig names another cluster"
            })
        }
        ("fluxcd.controlplane.io", "FluxInstance") => {
            take(object, "/spec", "sync").then_some("its sync is removed")
        }
        ("apiregistration.k8s.io" | "apiextensions.k8s.io", _) if is_real => None,
        ("apiregistration.k8s.io", _) if object["spec"]["service"].is_object() => {
            note_service(object, "/spec/service");
            for field in ["service", "caBundle", "insecureSkipTLSVerify"] {
                take(object, "/spec", field);
            }
            Some("serves nothing, since its pods are simulated")
        }
        ("apiextensions.k8s.io", _) if object["spec"]["conversion"]["strategy"] == "Webhook" => {
            note_service(object, "/spec/conversion/webhook/clientConfig/service");
            object["spec"]["conversion"] = json!({"strategy": "None"});
            Some("its conversion webhook is not called")
        }
        _ => None,
    }
}

fn redirect_bucket(guard: &Guard, bucket: &mut Value) -> Option<&'static str> {
    let (from, server) = (address::of(bucket), server(guard));
    if !server.is_empty() && bucket["spec"]["endpoint"] == server {
        return None;
    }
    let Some(redirect) = guard.redirects.iter().find(|redirect| redirect.from == from) else {
        bucket["spec"]["suspend"] = true.into();
        return Some("suspended, since there is no copy of its content");
    };
    for field in CREDENTIALS.into_iter().chain(["sts"]) {
        take(bucket, "/spec", field);
    }
    // With a region, the client does not ask where the bucket is.
    for (field, value) in
        [("endpoint", server), ("bucketName", &redirect.url), ("region", "local"), ("provider", "generic")]
    {
        bucket["spec"][field] = value.into();
    }
    bucket["spec"]["insecure"] = true.into();
    None
}

/// The host and port of upgauge's server.
fn server(guard: &Guard) -> &str {
    guard.nowhere.trim_start_matches("http://").split('/').next().unwrap_or_default()
}

fn redirect(guard: &Guard, source: &mut Value) -> Option<&'static str> {
    let (from, url) = (address::of(source), address::public(text(source, "/spec/url")));
    let is_oci = source["kind"] == "OCIRepository";
    let server = server(guard);
    if url.split_once("://").is_some_and(|(_, rest)| rest.starts_with(&format!("{server}/"))) {
        return None;
    }
    for field in CREDENTIALS {
        take(source, "/spec", field);
    }
    take(source, "/spec", "recurseSubmodules");
    // A source that is written with no `ref` keeps the one that its earlier redirect gave it.
    let bare = address::of(&json!({"kind": source["kind"], "spec": {"url": source["spec"]["url"]}}));
    let has_ours = |it: &&Redirect| it.from == bare && it.reference.as_ref() == Some(&source["spec"]["ref"]);
    let found =
        guard.redirects.iter().find(|it| it.from == from).or_else(|| guard.redirects.iter().find(has_ours));
    let target = found.map_or(&guard.nowhere, |redirect| &redirect.url);
    if is_oci {
        let name = target.rsplit('/').next().unwrap_or_default();
        source["spec"]["url"] = format!("oci://{server}/{name}").into();
        source["spec"]["insecure"] = true.into();
    } else {
        source["spec"]["url"] = target.as_str().into();
    }
    match found {
        Some(redirect) => {
            redirect.reference.iter().for_each(|reference| source["spec"]["ref"] = reference.clone());
            None
        }
        None => {
            source["metadata"]["annotations"][MISSING_ANNOTATION] = url.into();
            Some("there is no copy of its source, and it may not fetch one")
        }
    }
}

fn fit_kustomization(guard: &Guard, object: &mut Value, key: &Key) {
    let name = format!("{}/{}", key.namespace, key.name);
    let written = items(object, "/spec/patches");
    let mut patches: Vec<Value> = written.iter().filter(|patch| !patches::is_ours(patch)).cloned().collect();
    patches.extend(guard.left_out.get(&name).into_iter().flat_map(|keys| patches::deletions(keys)));
    patches.extend(guard.undecrypted.contains(&name).then(patches::encryption));
    if patches != written {
        object["spec"]["patches"] = patches.into();
    }
    for (variable, value) in guard.variables.get(&name).into_iter().flatten() {
        object["spec"]["postBuild"]["substitute"][variable] = value.as_str().into();
    }
    let source = address::referred(object, &object["spec"]["sourceRef"]);
    let generated = guard.generated.contains(&format!("{}/{}", source.namespace, source.name));
    // upgauge packs every artifact as Helm packs a chart, below one folder.
    let path = text(object, "/spec/path");
    if source.kind == "ExternalArtifact" && generated && !path.starts_with("chart/./") {
        object["spec"]["path"] = format!("chart/./{}", path.trim_start_matches("./")).into();
    }
}

fn stop_waiting(guard: &Guard, object: &mut Value, key: &Key) {
    let is_absent = |reference: &Value| {
        let kind = reference["kind"].as_str().unwrap_or(&key.kind);
        let namespace = reference["namespace"].as_str().unwrap_or(&key.namespace);
        guard
            .absent
            .iter()
            .any(|it| it.kind == kind && it.namespace == namespace && reference["name"] == it.name)
    };
    for list in ["/spec/dependsOn", "/spec/healthChecks"] {
        if let Some(references) = object.pointer_mut(list).and_then(Value::as_array_mut) {
            references.retain(|it| !is_absent(it));
        }
    }
}

/// Returns the kinds concerned. Each expression stays inside the one that replaces it, so Flux still refuses bad syntax.
fn stop_asking(guard: &Guard, object: &mut Value) -> Vec<String> {
    let checks =
        object.pointer_mut("/spec/healthCheckExprs").and_then(Value::as_array_mut).into_iter().flatten();
    let unattended =
        checks.filter(|it| guard.unattended.contains(&format!("{}.{}", text(it, "/kind"), group(it))));
    let settle = |check: &mut Value| {
        for (field, start) in
            [("current", "true || ("), ("inProgress", "false && ("), ("failed", "false && (")]
        {
            if let Some(expression) = check[field].as_str().filter(|it| !it.starts_with(start)) {
                check[field] = format!("{start}{expression}\n)").into();
            }
        }
        text(check, "/kind").to_owned()
    };
    unattended.map(settle).collect()
}

/// Whether Flux would apply this object to another cluster.
pub fn targets_another_cluster(object: &Value) -> bool {
    group(object).ends_with(".toolkit.fluxcd.io") && object["spec"]["kubeConfig"].is_object()
}
