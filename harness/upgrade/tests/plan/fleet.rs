//! Manifests for a Flux repository, and ways to plan it with Helm and flags.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use upgauge_kube::object::Key;
use upgauge_model::plan::{Action, Guard};
use upgauge_model::{disarm, yaml};
use upgauge_tools::{Program, Toolbox};
use upgauge_upgrade::{Host, Options, Upgrade, plan_with};

use crate::repository::Repo;

pub fn kustomization(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: ./{name}, sourceRef: {{kind: GitRepository, name: flux-system}}, {more}}}\n"
    )
}

/// Its chart is `charts/NAME` in the repository.
pub fn release(name: &str, more: &str) -> String {
    let chart = format!("{{chart: ./charts/{name}, sourceRef: {{kind: GitRepository, name: flux-system}}}}");
    object(
        "helm.toolkit.fluxcd.io/v2 HelmRelease",
        name,
        &format!("spec: {{interval: 1h, chart: {{spec: {chart}}}, {more}}}"),
    )
}

/// `what` is its API version and its kind.
pub fn object(what: &str, name: &str, rest: &str) -> String {
    let (api_version, kind) = what.split_once(' ').unwrap();
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: '{name}', namespace: flux-system}}\n{rest}\n"
    )
}

fn program(program: Program) -> PathBuf {
    let install = async { Toolbox::new(Default::default())?.ensure(program, &|_| {}).await };
    tokio::runtime::Runtime::new().unwrap().block_on(install).unwrap().path
}

pub fn with_helm() -> Options {
    let helm = program(Program::Helm);
    Options {
        host: Host { install_helm: Some(Arc::new(move || Some(helm.clone()))), ..Host::default() },
        ..Options::default()
    }
}

pub fn auto_stubbed(repo: &Repo) -> Upgrade {
    plan_with(&repo.of_path(&[]), &Options { auto_stubs: true, ..with_helm() }).unwrap()
}

/// The old ref's, then the new one's.
pub fn guards(upgrade: &Upgrade) -> Vec<&Guard> {
    let steps = upgrade.plan.steps.iter();
    steps
        .filter_map(|step| if let Action::Guard(guard) = &step.action { Some(&**guard) } else { None })
        .collect()
}

pub fn stubs(upgrade: &Upgrade) -> &[Value] {
    let mut steps = upgrade.plan.steps.iter();
    steps
        .find_map(|step| if let Action::Create { objects, .. } = &step.action { Some(objects) } else { None })
        .unwrap()
}

/// What kustomize makes of the folder of that name, once its Kustomization has been admitted.
pub fn built_as_admitted(repo: &Repo, guard: &Guard, name: &str, spec: Value) -> Vec<String> {
    let mut manifest = yaml::documents(&kustomization(name, "")).unwrap().remove(0);
    manifest["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    disarm::admit(guard, &mut manifest, &json!(null));
    repo.write("../admitted.yaml", &manifest.to_string());
    let mut flux = Command::new(program(Program::Flux));
    flux.args([
        "build",
        "kustomization",
        name,
        "--dry-run",
        "--kustomization-file=../admitted.yaml",
        "--path",
        name,
    ]);
    let output = flux.current_dir(repo.path("")).env("KUBECONFIG", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(!text.contains("left-out"), "{text}");
    let mut keys: Vec<String> =
        yaml::documents(&text).unwrap().iter().map(|it| Key::of(it).to_string()).collect();
    keys.sort();
    keys
}
