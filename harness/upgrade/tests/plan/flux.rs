use upgauge_model::plan::Shard;
use upgauge_upgrade::missing::stub_file;
use upgauge_upgrade::{Request, plan};

use crate::repository::{Repo, assert_says, changed, guard, missing, sides};

fn kustomization(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: ./{name}, sourceRef: {{kind: GitRepository, name: flux-system}}, {more}}}\n"
    )
}

fn release(chart: &str, more: &str) -> String {
    format!(
        "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: flux-system}}\n\
         spec: {{interval: 1h, chart: {{spec: {{{chart}}}}}, {more}}}\n"
    )
}

fn source(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\nspec: {{{spec}}}\n"
    )
}

const IN_GIT: &str = "chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\n";

#[test]
fn only_what_flux_would_act_on_is_a_change() {
    let repo = Repo::new();
    repo.write("cluster/web.yaml", &release(IN_GIT, "")).chart("chart", "web", "1.0.0").tag("v1.0.0");
    repo.write("README.md", "Two.")
        .write("cluster/web.yaml", &format!("# A comment.\n{}", release(IN_GIT, "")));
    assert!(!changed(&repo.of_path(&[])));
    repo.write("chart/templates/a.yaml", MAP);
    let upgrade = plan(&repo.of_path(&[])).unwrap();
    assert!(!sides(&upgrade)[1].changed);
    assert_says(&upgrade, "changed and its version did not");
    repo.chart("chart", "web", "1.0.1");
    assert!(changed(&repo.of_path(&[])));
}

#[test]
fn everything_missing_is_listed_at_once_and_the_stub_file_provides_it() {
    let repo = Repo::new();
    repo.write(
        "cluster/apps.yaml",
        &kustomization("apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}"),
    );
    repo.write("apps/web.yaml", &release(IN_GIT, "valuesFrom: [{kind: Secret, name: web}]"))
        .chart("chart", "web", "1.0.0");
    repo.write("apps/thing.yaml", "apiVersion: a.example/v1\nkind: Thing\nmetadata: {name: a, namespace: default}\nspec: {a: '${DOMAIN}', b: '${B:=1}'}\n");
    repo.write("apps/claim.yaml", "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a, namespace: default}\nspec: {storageClassName: fast}\n");
    repo.tag("v1.0.0");
    let missing = missing(&repo.of_path(&[]));
    let listed: Vec<String> =
        missing.iter().map(|it| it.to_string().split(',').next().unwrap().to_owned()).collect();
    let expected = [
        "ConfigMap/flux-system/settings",
        "Secret/flux-system/web",
        "variable DOMAIN",
        "CRD of Thing (a.example/v1)",
        "StorageClass/fast",
    ];
    assert_eq!(listed, expected);
    repo.write("../stubs.yaml", &stub_file(&missing));
    let upgrade = plan(&Request { stubs: vec![repo.path("../stubs.yaml")], ..repo.of_path(&[]) }).unwrap();
    assert_eq!(guard(&upgrade).variables["flux-system/apps"]["DOMAIN"], "stub");
}

#[test]
fn fluxs_own_manifests_give_its_setup_and_are_not_applied() {
    let deployment = |name: &str, args: &str| {
        let containers =
            format!("[{{name: manager, image: 'ghcr.io/fluxcd/helm-controller:v1.5.0', args: [{args}]}}]");
        format!(
            "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}, namespace: flux-system}}\nspec: {{template: {{spec: {{containers: {containers}}}}}}}\n"
        )
    };
    let main = deployment(
        "helm-controller",
        "--concurrent, '7', --requeue-dependency=5s, '--events-addr=http://a.invalid'",
    );
    let shard = deployment("shard", "--concurrent=2, --watch-label-selector=sharding.fluxcd.io/key=tenants");
    let repo = Repo::new();
    repo.write("cluster/flux.yaml", &(main + &shard)).tag("v1.0.0");
    let upgrade = plan(&Request { canary: true, ..repo.of_path(&[]) }).unwrap();
    let flux = &upgrade.plan.flux;
    assert_eq!((flux.workers, flux.requeue_dependency, flux.sealed), (Some(7), 5.0, true));
    assert_eq!(flux.shards, [Shard { name: "tenants".into(), workers: 2 }]);
    assert!(flux.args["helm-controller"].is_empty());
    assert_eq!(guard(&upgrade).left_out["flux-system/flux-system"].len(), 2);
    assert_eq!(sides(&upgrade)[0].objects.iter().filter(|it| it["kind"] == "HelmRelease").count(), 2);
}

#[test]
fn a_subtree_keeps_what_it_depends_on_and_lacks_nothing_that_only_others_need() {
    let repo = Repo::new();
    let all = kustomization("apps", "dependsOn: [{name: base}]")
        + &kustomization("base", "")
        + &kustomization("other", "");
    repo.write("cluster/all.yaml", &all).write("apps/a.yaml", MAP).write("base/a.yaml", MAP);
    let remote = source("HelmRepository", "far", "url: 'https://u:hunter2@example.invalid'");
    repo.write(
        "other/web.yaml",
        &(remote + &release("chart: web, sourceRef: {kind: HelmRepository, name: far}", "")),
    )
    .tag("v1.0.0");
    let lacking = missing(&repo.of_path(&[]));
    assert_eq!(
        lacking[0].to_string(),
        "source https://example.invalid (chart web), for HelmRepository/flux-system/far"
    );
    let upgrade = plan(&repo.of_path(&["apps"])).unwrap();
    assert_eq!(
        Vec::from_iter(guard(&upgrade).left_out["flux-system/flux-system"].iter().map(|key| &key.name)),
        ["other"]
    );
}

#[test]
fn sources_that_name_the_repository_follow_it_unless_they_are_pinned() {
    let repo = Repo::new();
    repo.git("remote add origin git@example.invalid:team/fleet.git");
    let url = "url: 'https://example.invalid/team/fleet'";
    let with = |reference: &str| {
        source("GitRepository", "charts", &format!("{url}, ref: {{{reference}}}"))
            + &release(&IN_GIT.replace("flux-system", "charts"), "")
    };
    repo.chart("chart", "web", "1.0.0").tag("chart-1").chart("chart", "web", "2.0.0");
    repo.write("cluster/web.yaml", &with("tag: chart-1"))
        .tag("v1.0.0")
        .write("cluster/web.yaml", &with("branch: main"));
    let upgrade = plan(&repo.of_path(&[])).unwrap();
    let target =
        |ending: &str| &guard(&upgrade).redirects.iter().find(|it| it.from.ends_with(ending)).unwrap().url;
    assert!(target("fleet branch main").ends_with("/own"));
    let pinned =
        sides(&upgrade)[0].commits.iter().find(|it| target("tag chart-1").ends_with(&it.repository)).unwrap();
    assert!(pinned.write["chart/Chart.yaml"].0.ends_with(b"1.0.0\n"));
}

#[test]
fn a_sops_secret_is_served_with_a_stubs_value_or_a_placeholder() {
    let repo = Repo::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: default}\nstringData:\n";
    let sealed = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]";
    repo.write(
        "cluster/db.yaml",
        &format!("{secret}  a: {sealed}\n  b: {sealed}\nsops: {{version: 3.9.0}}\n"),
    )
    .tag("v1.0.0");
    repo.write("../stubs.yaml", &format!("{secret}  a: given\n"));
    let upgrade = plan(&Request { stubs: vec![repo.path("../stubs.yaml")], ..repo.of_path(&[]) }).unwrap();
    let served =
        String::from_utf8_lossy(&sides(&upgrade)[0].commits[0].write["cluster/db.yaml"].0).into_owned();
    assert!(
        served.contains("a: given") && served.contains("b: stub") && !served.contains("sops"),
        "{served}"
    );
}

#[test]
fn a_git_source_comes_through_the_cache_only_where_fetching_is_allowed() {
    let far = Repo::new();
    far.write("far/a.yaml", MAP).tag("v1.0.0");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = runtime.block_on(upgauge_server::Server::start(&far.path(""), listener));
    let pack = std::process::Command::new("git")
        .args(["pack-objects", "--all", "--stdout"])
        .current_dir(far.path(""))
        .output();
    let refs = far.git("show-ref --head");
    let refs: Vec<(&str, &str)> = refs.lines().filter_map(|line| line.split_once(' ')).collect();
    far.write("served/info/refs", &upgauge_server::git::advertisement(&refs));
    std::fs::write(far.path("served/git-upload-pack"), pack.unwrap().stdout).unwrap();

    let repo = Repo::new();
    let remote =
        source("GitRepository", "far", &format!("url: '{}/served', ref: {{semver: 1.x}}", server.url()));
    repo.write(
        "cluster/far.yaml",
        &(remote + &kustomization("far", "").replace("name: flux-system}", "name: far}")),
    )
    .tag("v1.0.0");
    assert!(missing(&repo.of_path(&[]))[0].is_source());
    let upgrade = plan(&Request { cache: Some(repo.path("../cache")), ..repo.of_path(&[]) }).unwrap();
    assert_says(&upgrade, "/served at v1.0.0 is ");
    assert!(sides(&upgrade)[0].commits[0].write.contains_key("far/a.yaml"));
}
