//! The controllers that the Flux Operator makes of a FluxInstance.

use std::process::Command;

use serde_json::{Value, json};
use upgauge_kube::flux::SHARD_LABEL;
use upgauge_kube::object::{items, text};
use upgauge_model::plan::{Content, Files};
use upgauge_model::yaml;

use super::own::{self, CONTAINER, CONTROLLERS};
use super::render::{Builder, Built, Job};
use crate::error::Error;
use crate::{host, objects};

const APPLIERS: &str = "helm-controller|kustomize-controller";

/// kustomize applies the instance's patches to Flux's own Deployments, so every form of patch and target counts.
pub fn deployments(builder: &mut Builder, instance: &Value) -> Result<Built, Error> {
    let exported = builder.host.with_folder(|home| {
        let mut command = Command::new(&builder.flux);
        command.args([
            "install",
            "--export",
            "--network-policy=false",
            "--components",
            &CONTROLLERS.join(","),
        ]);
        host::run_sealed(command, home)?
            .map_err(|said| Error::Environment(format!("flux install --export: {said}")))
    })?;
    let mut plain = yaml::documents(&exported)
        .map_err(|error| Error::Environment(format!("flux install --export: {error}")))?;
    plain.retain(|it| own::controller(it).is_some());
    let source = Files::from([("flux.yaml".to_owned(), Content(objects::stream(&plain).into_bytes()))]);
    let written = items(instance, "/kustomize/patches").iter().filter_map(targeted);
    let manifest = json!({"spec": {"patches": Vec::from_iter(profile(&instance["cluster"]).into_iter().chain(written))}});
    let built = builder
        .build("reading the FluxInstance", &[Job { source: &source, manifest: &manifest, variables: None }])?
        .remove(0);
    let shards = |main: &Value| {
        let names = items(instance, "/sharding/shards").iter().filter_map(Value::as_str);
        Vec::from_iter(names.map(|name| shard(main.clone(), name)))
    };
    Ok(built.map(|all| all.iter().flat_map(shards).chain(all.clone()).collect()))
}

fn shard(mut deployment: Value, name: &str) -> Value {
    if let Some(args) = deployment.pointer_mut(&format!("{CONTAINER}/args")).and_then(Value::as_array_mut) {
        args.push(format!("--watch-label-selector={SHARD_LABEL}={name}").into());
    }
    deployment
}

/// A patch with no target fails where its object is not there, and only three Deployments are.
fn targeted(patch: &Value) -> Option<Value> {
    if patch["target"].is_object() {
        return Some(patch.clone());
    }
    let documents = yaml::documents(text(patch, "/patch")).ok()?;
    let is_controller =
        |it: &&Value| it["kind"] == "Deployment" && CONTROLLERS.contains(&text(it, "/metadata/name"));
    let mut kept: Vec<Value> = documents.iter().filter(is_controller).cloned().collect();
    kept.iter_mut().for_each(|it| it["metadata"]["namespace"] = objects::FLUX_NAMESPACE.into());
    (!kept.is_empty()).then(|| json!({"patch": objects::stream(&kept)}))
}

/// The flags that `size` and `multitenant` stand for.
fn profile(cluster: &Value) -> Vec<Value> {
    let (appliers, source): (&[&str], &[&str]) = match text(cluster, "/size") {
        "small" => (&["--concurrent=5", "--requeue-dependency=10s"], &[]),
        "medium" => (&["--concurrent=10", "--requeue-dependency=5s"], &["--concurrent=5"]),
        "large" => (&["--concurrent=20", "--requeue-dependency=5s"], &["--concurrent=10"]),
        _ => (&[], &[]),
    };
    let account =
        cluster["tenantDefaultServiceAccount"].as_str().filter(|it| !it.is_empty()).unwrap_or("default");
    let account = format!("--default-service-account={account}");
    let tenancy =
        ["--no-cross-namespace-refs=true", &account].into_iter().filter(|_| cluster["multitenant"] == true);
    let flags = appliers.iter().copied().chain(tenancy).map(|flag| (APPLIERS, flag));
    let patch = |(name, flag): (&str, &str)| {
        let operations = json!([{"op": "add", "path": format!("{CONTAINER}/args/-"), "value": flag}]);
        json!({"target": {"kind": "Deployment", "name": name}, "patch": operations.to_string()})
    };
    flags.chain(source.iter().map(|flag| ("source-controller", *flag))).map(patch).collect()
}
