//! The repository's own Flux.

use std::sync::Arc;

use upgauge_model::plan::Action;
use upgauge_upgrade::{Error, Options, Upgrade, plan_with};

use crate::fleet::{auto_stubbed, object, release, stubs, with_helm};
use crate::repository::{Repo, assert_says, guard, refusal, sides};

fn controller(name: &str, version: &str) -> String {
    let pod = format!(
        "{{containers: [{{name: manager, image: 'ghcr.io/fluxcd/{name}:v1.0.0', args: [--concurrent=7]}}]}}"
    );
    object("apps/v1 Deployment", name, &format!("spec: {{template: {{spec: {pod}}}}}")).replace(
        "namespace: flux-system",
        &format!("namespace: flux-system, labels: {{app.kubernetes.io/version: {version}}}"),
    )
}

fn has_flag(upgrade: &Upgrade, controller: &str, flag: &str) -> bool {
    upgrade.plan.flux.args[controller].iter().any(|it| it == flag)
}

fn is_strict(upgrade: &Upgrade, on: bool) -> bool {
    has_flag(upgrade, "kustomize-controller", &format!("--feature-gates=StrictPostBuildSubstitutions={on}"))
}

#[test]
fn its_version_runs_if_it_can_be_had_and_otherwise_its_rules_and_crds_do() {
    let repo = Repo::new();
    let crd = "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: own}, spec: {group: helm.toolkit.fluxcd.io}}";
    repo.write("cluster/flux.yaml", &(controller("kustomize-controller", "v2.9.1") + crd)).tag("v1.0.0");
    let (request, mut options) = (repo.of_path(&[]), Options::default());
    let upgrade = plan_with(&request, &options).unwrap();
    assert!(upgrade.plan.flux.version.is_none() && is_strict(&upgrade, true));
    assert!(stubs(&upgrade).iter().any(|it| it["metadata"]["name"] == "own"));
    assert_says(&upgrade, "2.9.1 cannot be installed here, so Flux 2.8.8 runs");

    options.host.install_flux = Some(Arc::new(|_| Some(Vec::new())));
    assert_eq!(plan_with(&request, &options).unwrap().plan.flux.version.as_deref(), Some("2.9.1"));
    options.flux = Some("2.8.8".into());
    let upgrade = plan_with(&request, &options).unwrap();
    assert!(upgrade.plan.flux.version.is_none() && is_strict(&upgrade, false));
    options.flux = Some("2.7.5".into());
    assert!(matches!(plan_with(&request, &options), Err(Error::Input(why)) if why.contains("2.8 or later")));
}

#[test]
fn one_below_the_minimum_is_refused() {
    let repo = Repo::new();
    repo.write("cluster/flux.yaml", &controller("kustomize-controller", "v2.1.2")).tag("v1.0.0");
    assert!(refusal(&repo.of_path(&[])).contains("v1.0.0 has Flux 2.1.2"));
}

#[test]
fn a_flux_instance_gives_its_size_its_tenancy_and_every_form_of_patch() {
    let repo = Repo::new();
    let spec = r#"spec:
  distribution: {version: 2.7.x}
  cluster: {size: medium, multitenant: true, tenantDefaultServiceAccount: tenant}
  kustomize:
    patches:
      - patch: '{apiVersion: v1, kind: ServiceAccount, metadata: {name: helm-controller}}'
      - patch: |
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: source-controller}
          spec: {template: {spec: {containers: [{name: manager, args: [--max-retry-delay=1m]}]}}}
      - target: {kind: Deployment, name: 'kus.*'}
        patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--concurrent=3"}]'"#;
    repo.write("cluster/flux.yaml", &object("fluxcd.controlplane.io/v1 FluxInstance", "flux", spec))
        .tag("v1.0.0");
    let upgrade = auto_stubbed(&repo);
    assert_eq!((upgrade.plan.flux.workers, upgrade.plan.flux.requeue_dependency), (Some(10), 5.0));
    assert!(has_flag(&upgrade, "helm-controller", "--default-service-account=tenant"));
    assert!(has_flag(&upgrade, "source-controller", "--max-retry-delay=1m"));
    assert!(has_flag(&upgrade, "kustomize-controller", "--concurrent=3") && is_strict(&upgrade, false));
}

#[test]
fn a_chart_that_installs_flux_is_read_and_left_out() {
    let repo = Repo::new();
    repo.chart("charts/gitops", "gitops", "1.0.0")
        .write("charts/gitops/templates/a.yaml", &controller("helm-controller", "2.8.8"));
    repo.write("cluster/flux.yaml", &release("gitops", "")).tag("v1.0.0");
    let upgrade = plan_with(&repo.of_path(&[]), &with_helm()).unwrap();
    assert_eq!(upgrade.plan.flux.workers, Some(7));
    assert_eq!(guard(&upgrade).left_out["flux-system/flux-system"][0].name, "gitops");
}

#[test]
fn a_resource_set_is_expanded_for_each_input_and_fails_on_one_that_is_not_there() {
    let repo = Repo::new();
    let set = |input: &str| {
        let map = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '<< inputs.{input} | slugify >>'}}, data: {{a: '{{{{ kept }}}}', b: 'no', c: '<< \"x\" | upper | quote >>'}}}}"
        );
        object(
            "fluxcd.controlplane.io/v1 ResourceSet",
            "teams",
            &format!("spec: {{inputs: [{{team: Red One}}, {{team: blue}}], resources: [{map}]}}"),
        )
    };
    repo.write("cluster/set.yaml", &set("team")).tag("v1.0.0").write("cluster/set.yaml", &set("squad"));
    let upgrade = auto_stubbed(&repo);
    let served = sides(&upgrade)[0].commits.iter().find_map(|it| it.write.get("resources.yaml")).unwrap();
    let served = String::from_utf8_lossy(&served.0);
    assert!(["red-one", "blue", "{{ kept }}", "X", "no"].iter().all(|it| served.contains(it)), "{served}");
    assert_says(&upgrade, "resourceset-flux-system-teams does not build at WORKTREE");
}

#[test]
fn a_change_of_flux_is_a_step_of_the_upgrade_and_is_undone_by_the_rollback() {
    let repo = Repo::new();
    repo.write("cluster/flux.yaml", &controller("helm-controller", "v2.7.5")).tag("v1.0.0");
    repo.write("cluster/flux.yaml", &controller("helm-controller", "v2.8.8").replace("=7", "=9"));
    let upgrade = plan_with(&repo.of_path(&[]), &Options { rollback: true, ..Options::default() }).unwrap();
    let changes = upgrade.plan.steps.iter().filter_map(|step| match &step.action {
        Action::DeployFlux { setup, .. } => Some((step.moment.as_deref()?, setup)),
        _ => None,
    });
    let [("upgrade", new), ("rollback", back)] = changes.collect::<Vec<_>>()[..] else {
        panic!("{:#?}", upgrade.plan.steps)
    };
    assert_eq!((new.workers, new.feature_gates.get("UseHelm3Defaults")), (Some(9), None));
    assert!(upgrade.plan.flux.feature_gates["UseHelm3Defaults"] && upgrade.changes_anything());
    assert_eq!(*back, upgrade.plan.flux);
}

#[test]
fn a_version_that_changes_nothing_that_runs_here_is_said_to_be_untested() {
    let repo = Repo::new();
    repo.write("cluster/flux.yaml", &controller("helm-controller", "v2.6.4")).tag("v1.0.0");
    repo.write("cluster/flux.yaml", &controller("helm-controller", "v2.7.5"));
    assert_says(&auto_stubbed(&repo), "changes Flux's version, which is not tested");
}
