//! `--changed`.

use serde_json::json;
use upgauge_model::plan::Topic;
use upgauge_model::{disarm, yaml};
use upgauge_upgrade::{Options, Upgrade, plan_with};

use crate::fleet::{guards, kustomization, object, release, with_helm};
use crate::repository::{Repo, assert_says};

fn narrowed(repo: &Repo) -> Upgrade {
    plan_with(&repo.of_path(&[]), &Options { changed: true, ..with_helm() }).unwrap()
}

fn left_out(upgrade: &Upgrade) -> Vec<&str> {
    assert_eq!(guards(upgrade)[0].left_out, guards(upgrade)[1].left_out);
    let mut names: Vec<&str> =
        guards(upgrade)[0].left_out.values().flatten().map(|key| key.name.as_str()).collect();
    names.sort();
    names
}

fn with_charts(names: &[&str]) -> Repo {
    let repo = Repo::new();
    for name in names {
        repo.chart(&format!("charts/{name}"), name, "1.0.0");
    }
    repo
}

#[test]
fn a_changed_release_runs_with_what_it_needs_and_what_depends_on_it() {
    let repo = with_charts(&["web", "db", "worker", "bystander", "operator"]);
    repo.write(
        "cluster/all.yaml",
        &["apps", "settings", "other"].map(|name| kustomization(name, "")).concat(),
    );
    let web = release("web", "dependsOn: [{name: db}], valuesFrom: [{kind: ConfigMap, name: values}]");
    let rest = ["db", "bystander", "operator"].map(|name| release(name, "")).concat()
        + &release("worker", "dependsOn: [{name: web}]");
    repo.write("apps/all.yaml", &(web + &rest))
        .write("charts/web/templates/a.yaml", &object("a.example/v1 Thing", "a", ""));
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things}, spec: {group: a.example, names: {kind: Thing}}}";
    repo.write("charts/operator/crds/a.yaml", crd)
        .write("other/a.yaml", &object("v1 ConfigMap", "unrelated", ""));
    repo.write("settings/a.yaml", &object("v1 ConfigMap", "values", "data: {values.yaml: '{}'}"))
        .tag("v1.0.0");
    assert_eq!(left_out(&narrowed(repo.chart("charts/web", "web", "1.0.1"))), ["bystander", "other"]);
}

#[test]
fn a_release_runs_if_only_its_templates_refer_to_what_changed() {
    let repo = with_charts(&["web", "bystander"]);
    let pod = "spec: {containers: [{name: a, envFrom: [{secretRef: {name: shared}}]}]}";
    repo.write("charts/web/templates/pod.yaml", &object("v1 Pod", "a", pod));
    repo.write(
        "cluster/all.yaml",
        &(release("web", "") + &release("bystander", "") + &kustomization("base", "")),
    );
    repo.write("base/a.yaml", &object("v1 Secret", "shared", ""))
        .tag("v1.0.0")
        .write("base/a.yaml", &object("v1 Secret", "renamed", ""));
    assert_eq!(left_out(&narrowed(&repo)), ["bystander"]);
}

#[test]
fn a_release_that_cannot_be_installed_spoils_the_run_only_if_the_change_touches_it() {
    let repo = with_charts(&["web"]);
    let far = |more: &str| {
        object("source.toolkit.fluxcd.io/v1 HelmRepository", "far", "spec: {url: 'https://example.invalid'}")
            + &release("db", more)
                .replace("./charts/db", "db")
                .replace("GitRepository, name: flux-system", "HelmRepository, name: far")
    };
    let web = release("web", "dependsOn: [{name: db}]");
    repo.write("cluster/db.yaml", &far("")).write("cluster/web.yaml", &web).tag("v1.0.0");
    let upgrade = narrowed(repo.chart("charts/web", "web", "1.0.1"));
    let is_spoilt =
        |upgrade: &Upgrade| guards(upgrade)[0].assumptions.iter().any(|it| it.topic == Topic::Untested);
    assert_says(&upgrade, "HelmRelease/flux-system/db is left out and not tested: ");
    assert!(!is_spoilt(&upgrade));
    let mut web = yaml::documents(&web).unwrap().remove(0);
    disarm::admit(guards(&upgrade)[0], &mut web, &json!(null));
    assert_eq!(web["spec"]["dependsOn"], json!([]));
    let upgrade =
        narrowed(repo.chart("charts/web", "web", "1.0.0").write("cluster/db.yaml", &far("values: {a: 1}")));
    assert!(is_spoilt(&upgrade) && upgrade.changes_anything());
}
