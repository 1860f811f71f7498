use upgauge_upgrade::{Options, Request, Upgrade, plan_with};

use crate::fleet::with_helm;
use crate::repository::Repo;

fn planned(request: &Request) -> Upgrade {
    plan_with(request, &Options { places: true, ..with_helm() }).unwrap()
}

fn places(upgrade: &Upgrade) -> Vec<String> {
    let all = upgrade.plan.spec.places.iter();
    all.map(|(object, it)| format!("{object} {}:{}", it.file, it.line.unwrap_or(0))).collect()
}

#[test]
fn a_charts_objects_are_at_their_templates() {
    let map = |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n");
    let repo = Repo::new();
    repo.chart("chart", "shop", "1.0.0").tag("v1.0.0").chart("chart", "shop", "2.0.0");
    repo.write("chart/templates/one.yaml", &format!("# First.\n{}", map("{{ .Release.Name }}-a")));
    repo.write("chart/templates/two.yaml", &[map("b"), map("{{ .Release.Name }}-c")].join("---\n"));
    let expected = [
        "ConfigMap/apps/app-a chart/templates/one.yaml:3",
        "ConfigMap/apps/app-c chart/templates/two.yaml:0",
        "ConfigMap/apps/b chart/templates/two.yaml:2",
        "HelmRelease/apps/app chart/Chart.yaml:0",
    ];
    assert_eq!(places(&planned(&repo.of_chart())), expected);
}

#[test]
fn an_object_is_at_the_patch_that_changed_and_never_in_another_clusters_files() {
    let map = |name: &str, rest: &str| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n{rest}")
    };
    let repo = Repo::new();
    repo.write(
        "cluster/kustomization.yaml",
        "namespace: default\nresources: [../base]\npatches: [{path: a.yaml}, {path: b.yaml}]\n",
    );
    repo.write("base/kustomization.yaml", "resources: [all.yaml]\n");
    repo.write("base/all.yaml", &["a", "b"].map(|name| map(name, "data:\n  x: base\n")).join("---\n"));
    repo.write("cluster/a.yaml", &map("a", "data: {x: old}\n"))
        .write("cluster/b.yaml", &map("b", ""))
        .tag("v1.0.0");
    repo.write("cluster/a.yaml", &map("a", "data: {x: new}\n"))
        .write("other/b.yaml", &map("b", "data: {}\n"));
    let expected = ["ConfigMap/default/a cluster/a.yaml:2", "ConfigMap/default/b base/all.yaml:8"];
    assert_eq!(places(&planned(&repo.of_path(&[]))), expected);
}

#[test]
fn files_have_an_address_only_at_a_commit_on_a_known_forge() {
    let repo = Repo::new();
    repo.chart("chart", "shop", "1.0.0").tag("v1.0.0").chart("chart", "shop", "2.0.0").tag("v2.0.0");
    repo.git("remote add origin none");
    let address = |remote: &str, to: &str| {
        repo.git(&format!("remote set-url origin {remote}"));
        planned(&Request { from: "v1.0.0".into(), to: to.into(), ..repo.of_chart() }).plan.spec.files_url
    };
    let expected = format!("https://github.com/a/b/blob/{}/", repo.git("rev-parse HEAD").trim());
    for remote in ["git@github.com:a/b.git", "https://user:hunter2@github.com/a/b"] {
        assert_eq!(address(remote, "v2.0.0").as_ref(), Some(&expected));
    }
    assert_eq!(address("git@github.com:a/b.git", "WORKTREE"), None);
    assert_eq!(address("https://git.example.invalid/a/b", "v2.0.0"), None);
}
