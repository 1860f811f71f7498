use serde_json::json;
use upgauge_model::plan::{Action, Guard};
use upgauge_model::scenario::{Library, Options, Origin, load};
use upgauge_upgrade::{Faults, Request, Subject, Upgrade, plan};

use crate::repository::{Repo, changed, sides};

const KUSTOMIZATION: &str = "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
    metadata: {name: NAME, namespace: flux-system}\n\
    spec: {interval: 1h, prune: true, path: ./NAME, sourceRef: {kind: GitRepository, name: flux-system}}\n";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: NAME, namespace: default}\n";

#[track_caller]
fn assert_saves_the_same_plan(repo: &Repo, upgrade: &Upgrade) {
    upgrade.save(&repo.path("../saved")).unwrap();
    let library = Library::default().with_checks(upgauge_check::default_checks());
    let saved = load(&library, &Origin::File(repo.path("../saved/scenario.yaml")), &Options::default());
    assert_eq!(saved.unwrap().plans, std::slice::from_ref(&upgrade.plan));
}

#[test]
fn values_reach_the_saved_scenario_as_they_are_whatever_they_look_like() {
    let texts = [
        "${HOME}", "$${a}", "${", "1.10", "0123", "no", "1_000", "1e3", "0x1F", "~", "", " a\r\n\t", "<<",
        "a: b",
    ];
    let values = json!({"texts": texts, "${key}": {"on": null}, "numbers": [1.5, -3, 1e21]});
    let repo = Repo::new();
    repo.chart("chart", "app", "1.0.0").write("chart/scenario.yaml", "upgauge: 1").tag("v1.0.0");
    repo.chart("chart", "app", "2.0.0").write("../values.json", &values.to_string());
    let subject = Subject::Chart {
        dir: "chart".into(),
        values: vec![repo.path("../values.json")],
        namespace: "a".into(),
    };
    let faults = Faults { slow_source: Some(20.0), kill_controller: true, ..Faults::default() };
    let upgrade =
        plan(&Request { subject, faults, time_scale: 7.0, canary: true, ..repo.of_chart() }).unwrap();
    assert_eq!(sides(&upgrade)[1].objects[0]["spec"]["values"], values);
    assert_saves_the_same_plan(&repo, &upgrade);
    assert!(upgrade.save(&repo.path("../saved")).is_err(), "nothing is overwritten");
}

#[test]
fn each_ref_has_its_own_rules_and_a_removed_file_is_removed() {
    let remote =
        KUSTOMIZATION.replace("NAME", "far").replace("prune:", "kubeConfig: {secretRef: {name: a}}, prune:");
    let repo = Repo::new();
    repo.write("cluster/far.yaml", &remote)
        .write("far/a.yaml", &MAP.replace("NAME", "a"))
        .write("gone.txt", "");
    repo.tag("v1.0.0").write("cluster/far.yaml", &KUSTOMIZATION.replace("NAME", "far"));
    std::fs::remove_file(repo.path("gone.txt")).unwrap();
    let upgrade = plan(&repo.of_path(&[])).unwrap();
    let rules = upgrade.plan.steps.iter().filter_map(|step| match &step.action {
        Action::Guard(rules) => Some(rules.as_ref()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(rules.map(|rules: &Guard| rules.left_out.len())), [1, 0]);
    let commit = &sides(&upgrade)[1].commits[0];
    assert_eq!(Vec::from_iter(commit.write.keys()), ["cluster/far.yaml"]);
    assert_eq!(commit.remove, [":(literal)gone.txt"]);
    assert_saves_the_same_plan(&repo, &upgrade);
}

#[test]
fn an_object_that_moves_to_another_kustomization_is_a_change() {
    let repo = Repo::new();
    repo.write("cluster/all.yaml", &["a", "b"].map(|name| KUSTOMIZATION.replace("NAME", name)).concat());
    for (path, name) in [("a/a.yaml", "a"), ("b/b.yaml", "b"), ("a/moved.yaml", "moved")] {
        repo.write(path, &MAP.replace("NAME", name));
    }
    repo.tag("v1.0.0").git("mv a/moved.yaml b/moved.yaml");
    assert!(changed(&repo.of_path(&[])));
}
