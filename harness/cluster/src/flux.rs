//! Flux's own manifests, fitted to a case.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;
use upgauge_kube::flux::SHARD_LABEL;
use upgauge_kube::object::text;
use upgauge_model::plan::{Executable, FluxSetup, ImageMapping, NO_ROUTE, Overrides};
use upgauge_tools::Program;

use crate::error::{Error, io};
use crate::process::Process;
use crate::setup::{Image, Tools};

pub const NAMESPACE: &str = "flux-system";
/// The name of the container port on which every Flux controller has its metrics.
pub const METRICS_PORT: &str = "http-prom";

const CONTAINER: &str = "/spec/template/spec/containers/0";

pub struct Install {
    /// In the order in which to apply them.
    pub objects: Vec<Value>,
    /// The controllers that `tools` has a binary for. The others run from their release images.
    pub images: Vec<Image>,
}

/// The controllers that a case runs.
pub fn controllers(setup: &FluxSetup) -> Vec<Program> {
    let optional = [
        (setup.source_controller, Program::SourceController),
        (setup.kustomize_controller, Program::KustomizeController),
    ];
    optional
        .into_iter()
        .filter_map(|(wanted, program)| wanted.then_some(program))
        .chain([Program::HelmController])
        .collect()
}

pub async fn render(setup: &FluxSetup, tools: &Tools, dir: &Path) -> Result<Install, Error> {
    let mut command = Command::new(tools.path(Program::Flux)?);
    // helm-controller needs source-controller's CRDs, even where that controller does not run.
    let components = ["source-controller", "helm-controller"]
        .into_iter()
        .chain(setup.kustomize_controller.then_some("kustomize-controller"));
    command
        .args(["install", "--export", "--network-policy=false", "--components"])
        .arg(components.collect::<Vec<_>>().join(","));
    command.env_clear().env("HOME", dir).env("KUBECONFIG", "/dev/null").env("TMPDIR", dir);
    let export = dir.join("flux.yaml");
    Process::start(command, &export)?.succeed().await?;
    let manifests = std::fs::read_to_string(&export).map_err(io("read Flux's manifests"))?;
    let exported = upgauge_model::yaml::documents(&manifests);
    let exported = exported
        .map_err(|error| Error::Other(format!("`flux install --export` gave no manifests: {error}")))?;
    Ok(fit(exported, setup, tools))
}

fn fit(exported: Vec<Value>, setup: &FluxSetup, tools: &Tools) -> Install {
    let (deployments, mut objects): (Vec<Value>, Vec<Value>) =
        exported.into_iter().filter(Value::is_object).partition(|object| object["kind"] == "Deployment");
    let mut images: Vec<Image> = Vec::new();
    for program in controllers(setup) {
        let Some(deployment) = deployments.iter().find(|it| it["metadata"]["name"] == program.name()) else {
            continue;
        };
        let mut deployment = deployment.clone();
        if let Some(tool) = tools.0.get(&program) {
            let image = text(&deployment, &format!("{CONTAINER}/image")).to_owned();
            let mapping = ImageMapping {
                image,
                executable: Executable::Path(tool.path.clone()),
                overrides: overrides(program, setup.sealed),
            };
            images.push(Image {
                mapping,
                program: tool.path.clone(),
                leading_args: Vec::new(),
                component: tool.component.clone(),
            });
        }
        // With no notification-controller to take them, every event would keep a worker for seconds.
        set_flag(&mut deployment, "--events-addr", "");
        if program != Program::SourceController {
            set_flag(
                &mut deployment,
                "--requeue-dependency",
                &format!("{}ms", (setup.requeue_dependency * 1000.0).round()),
            );
        }
        let fitted = if program == Program::HelmController {
            helm_controllers(deployment, setup)
        } else {
            vec![deployment]
        };
        for mut deployment in fitted {
            args(&mut deployment)
                .extend(setup.args.get(program.name()).into_iter().flatten().map(|arg| json!(arg)));
            objects.push(deployment);
        }
    }
    Install { objects, images }
}

/// The main helm-controller, and a copy of it for each shard.
fn helm_controllers(mut main: Value, setup: &FluxSetup) -> Vec<Value> {
    let mut gates = BTreeMap::from([("ExternalArtifact".to_owned(), true)]);
    gates.extend(setup.feature_gates.clone());
    let gates: Vec<String> = gates.iter().map(|(gate, on)| format!("{gate}={on}")).collect();
    set_flag(&mut main, "--feature-gates", &gates.join(","));
    let mut all: Vec<Value> = Vec::new();
    for shard in &setup.shards {
        let (mut copy, name) = (main.clone(), format!("helm-controller-{}", shard.name));
        copy["metadata"]["name"] = json!(name);
        copy["spec"]["selector"]["matchLabels"]["app"] = json!(name);
        copy["spec"]["template"]["metadata"]["labels"]["app"] = json!(name);
        set_flag(&mut copy, "--watch-label-selector", &format!("{SHARD_LABEL}={}", shard.name));
        set_flag(&mut copy, "--concurrent", &shard.workers.to_string());
        all.push(copy);
    }
    if !setup.shards.is_empty() {
        set_flag(&mut main, "--watch-label-selector", &format!("!{SHARD_LABEL}"));
    }
    if let Some(workers) = setup.workers {
        set_flag(&mut main, "--concurrent", &workers.to_string());
    }
    all.insert(0, main);
    all
}

/// As a process, a controller would bind fixed ports on every interface, write to `/data`, advertise a name
/// in the cluster's DNS, and look for its lease's namespace in a file that only a container has.
fn overrides(program: Program, sealed: bool) -> Overrides {
    let mut flags = vec![
        ("--metrics-addr", Some("127.0.0.1:{port:http-prom}")),
        ("--health-addr", Some("127.0.0.1:{port:healthz}")),
        ("--enable-leader-election", None),
    ];
    if program == Program::SourceController {
        flags.extend([
            ("--storage-addr", Some("127.0.0.1:{port:http}")),
            ("--storage-adv-addr", Some("{service:flux-system/source-controller:80}")),
            ("--storage-path", Some("{volume:/data}")),
        ]);
    }
    let env = NO_ROUTE.into_iter().filter(|_| sealed).chain([("TUF_ROOT", "{volume:/tmp}/.sigstore")]);
    Overrides {
        flags: flags.into_iter().map(|(flag, value)| (flag.to_owned(), value.map(str::to_owned))).collect(),
        env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        isolated: false,
    }
}

fn args(deployment: &mut Value) -> &mut Vec<Value> {
    let args = deployment.pointer_mut(&format!("{CONTAINER}/args")).and_then(Value::as_array_mut);
    args.expect("every Flux controller has arguments")
}

fn set_flag(deployment: &mut Value, flag: &str, value: &str) {
    let args = args(deployment);
    args.retain(|arg| arg.as_str().and_then(|arg| arg.split('=').next()) != Some(flag));
    args.push(format!("{flag}={value}").into());
}

#[cfg(test)]
mod tests {
    use upgauge_model::plan::Shard;

    use super::*;

    fn deployment(name: &str) -> Value {
        let containers = json!([{"image": name, "args": ["--events-addr=http://notifications/"]}]);
        json!({"kind": "Deployment", "metadata": {"name": name}, "spec": {"template": {"spec": {"containers": containers}}}})
    }

    #[test]
    fn a_shard_takes_its_releases_from_the_main_controller_and_unwanted_controllers_are_left_out() {
        let shards = vec![Shard { name: "shard0".into(), workers: 5 }];
        let setup = FluxSetup { shards, requeue_dependency: 0.5, ..FluxSetup::default() };
        let exported = vec![deployment("source-controller"), deployment("helm-controller")];
        let [mut main, mut shard] = fit(exported, &setup, &Tools::default()).objects.try_into().unwrap();
        assert_eq!(shard["metadata"]["name"], "helm-controller-shard0");
        assert!(args(&mut main).contains(&json!("--watch-label-selector=!sharding.fluxcd.io/key")));
        assert_eq!(
            *args(&mut shard),
            [
                "--events-addr=",
                "--requeue-dependency=500ms",
                "--feature-gates=ExternalArtifact=true",
                "--watch-label-selector=sharding.fluxcd.io/key=shard0",
                "--concurrent=5"
            ]
        );
    }
}
