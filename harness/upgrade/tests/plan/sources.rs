//! Sources other than the repository's own files. Nothing here leaves loopback.

use std::process::Command;

use upgauge_model::plan::Files;
use upgauge_upgrade::{Options, Request, Subject, Upgrade, plan, plan_with};

use crate::repository::{Repo, assert_says, changed, guard, missing, refusal, sides};

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\n";
const THING: &str = "apiVersion: a.example/v1\nkind: Thing\nmetadata: {name: a, namespace: default}\n";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
    oid sha256:abcd000000000000000000000000000000000000000000000000000000000000\nsize 4\n";

fn source(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\nspec: {{{spec}}}\n"
    )
}

fn kustomization(path: &str, kind: &str, name: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: apps, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: ./{path}, sourceRef: {{kind: {kind}, name: {name}}}}}\n"
    )
}

fn release(chart: &str) -> String {
    format!(
        "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: flux-system}}\n\
         spec: {{interval: 1h, chart: {{spec: {{{chart}}}}}}}\n"
    )
}

fn chart_at(upgrade: &Upgrade, side: usize) -> &Files {
    &sides(upgrade)[side].artifacts[0].files
}

/// The first of two commits of a subchart is tagged `v1.0.0` as a submodule, and the second `v1.1.0`.
fn with_submodule(repo: &Repo) -> Repo {
    let inner = Repo::new();
    inner
        .chart(".", "sub", "1.0.0")
        .write("templates/a.yaml", "one")
        .tag("one")
        .write("templates/a.yaml", "two")
        .tag("two");
    repo.chart("chart", "app", "1.0.0");
    repo.git(&format!(
        "-c protocol.file.allow=always submodule --quiet add {} chart/charts/sub",
        inner.path("").display()
    ));
    for (commit, tag) in [("one", "v1.0.0"), ("two", "v1.1.0")] {
        repo.git(&format!("-C chart/charts/sub checkout --quiet {commit}"));
        repo.tag(tag);
    }
    inner
}

#[test]
fn a_subchart_that_is_a_submodule_is_read_at_each_refs_commit_or_stops_the_run() {
    let repo = Repo::new();
    let inner = with_submodule(&repo);
    let assert_bumped = || {
        for to in ["v1.1.0", "WORKTREE"] {
            let upgrade = plan(&Request { to: to.into(), ..repo.of_chart() }).unwrap();
            assert_eq!(
                [0, 1].map(|side| chart_at(&upgrade, side)["charts/sub/templates/a.yaml"].0.clone()),
                [b"one", b"two"]
            );
        }
    };
    assert_bumped();
    repo.git("-C chart/charts/sub checkout --quiet one");
    assert!(refusal(&repo.of_chart()).contains("is checked out without"));
    repo.git("submodule --quiet deinit --force --all");
    std::fs::remove_dir_all(repo.path(".git/modules")).unwrap();
    assert_bumped();
    drop(inner);
    let why = refusal(&repo.of_chart());
    assert!(
        why.contains("the submodule chart/charts/sub at ") && why.contains("git submodule update --init"),
        "{why}"
    );
    repo.chart("other", "other", "1.0.0").tag("v2.0.0");
    let subject = Subject::Chart { dir: "other".into(), values: Vec::new(), namespace: "apps".into() };
    assert!(plan(&Request { subject, from: "v2.0.0".into(), ..repo.of_chart() }).is_ok());
}

#[test]
fn flux_is_served_submodules_unless_its_source_does_not_recurse() {
    let repo = Repo::new();
    let web = release(
        "chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system}",
    );
    let _inner = with_submodule(repo.write("cluster/web.yaml", &web));
    assert!(changed(&repo.of_path(&[])));
    for (recurses, served) in [("true", true), ("false", false)] {
        let spec = format!("url: 'https://example.invalid/fleet', recurseSubmodules: {recurses}");
        let upgrade = plan(
            &repo.write("cluster/sync.yaml", &source("GitRepository", "flux-system", &spec)).of_path(&[]),
        )
        .unwrap();
        assert_eq!(
            sides(&upgrade)[1].commits[0].write.contains_key("chart/charts/sub/templates/a.yaml"),
            served
        );
    }
}

#[test]
fn an_lfs_pointer_is_followed_or_refused_with_its_cure() {
    let repo = Repo::new();
    repo.chart("chart", "app", "1.0.0")
        .write("chart/icon.png", POINTER)
        .write("chart/files/data.bin", POINTER)
        .tag("v1.0.0");
    let why = refusal(&repo.of_chart());
    assert!(
        why.contains("chart/files/data.bin is a Git LFS pointer") && why.contains("git lfs fetch"),
        "{why}"
    );
    repo.write(&format!(".git/lfs/objects/ab/cd/{:0<64}", "abcd"), "data");
    assert_eq!(chart_at(&plan(&repo.of_chart()).unwrap(), 0)["files/data.bin"].0, b"data");
}

#[test]
fn what_a_sparse_checkout_leaves_off_the_disk_is_not_deleted() {
    let repo = Repo::new();
    repo.chart("chart", "app", "1.0.0")
        .write("chart/templates/a.yaml", MAP)
        .write("chart/z/b", "1")
        .tag("v1.0.0");
    repo.git("sparse-checkout set chart/z");
    assert!(!repo.path("chart/templates/a.yaml").exists() && !changed(&repo.of_chart()));
}

#[test]
fn a_dependency_is_demanded_only_while_it_is_on() {
    let repo = Repo::new();
    let dependency = "{name: db, alias: store, version: 1.x, repository: 'https://example.invalid', condition: store.enabled}";
    repo.write(
        "chart/Chart.yaml",
        &format!("{{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    repo.write("chart/values.yaml", "store: {enabled: false}")
        .write("../on.yaml", "store: {enabled: true}")
        .tag("v1.0.0");
    assert_says(&plan(&repo.of_chart()).unwrap(), "the dependency store of app is switched off");
    let subject = Subject::Chart {
        dir: "chart".into(),
        values: vec![repo.path("../on.yaml")],
        namespace: "apps".into(),
    };
    let on = Request { subject, ..repo.of_chart() };
    assert_eq!(
        missing(&on)[0].to_string(),
        "source https://example.invalid (chart db 1.x), for the chart app"
    );

    let with_copy = Request { sources: vec![("https://example.invalid".into(), repo.path("../copy"))], ..on };
    repo.chart("../copy/a", "cache", "1.0.0");
    assert!(missing(&with_copy)[0].to_string().contains("holds no chart db, only cache"));
    repo.chart("../copy/b", "db", "2.0.0");
    assert!(
        missing(&with_copy)[0]
            .to_string()
            .contains("in its --source, no version fits 1.x; the newest are 2.0.0")
    );
}

#[test]
fn a_bumped_chart_and_a_dependency_are_fetched_through_a_mirror_and_then_offline() {
    let (repo, runtime) = (Repo::new(), tokio::runtime::Runtime::new().unwrap());
    let install = async {
        upgauge_tools::Toolbox::new(Default::default())?.ensure(upgauge_tools::Program::Helm, &|_| {}).await
    };
    let helm = runtime.block_on(install).unwrap().path;
    repo.chart("../a", "web", "1.0.0").chart("../b", "web", "1.1.0");
    for line in ["package a b --destination served", "repo index served"] {
        assert!(
            Command::new(&helm)
                .args(line.split(' '))
                .current_dir(repo.path(".."))
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let start = |dir| {
        runtime.block_on(upgauge_server::Server::start(
            &repo.path(dir),
            std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
        ))
    };
    let (origin, mirror) = (start("../empty"), start("../served"));
    let web = |version: &str| {
        let wanted =
            format!("chart: web, version: '{version}', sourceRef: {{kind: HelmRepository, name: far}}");
        source("HelmRepository", "far", &format!("url: '{}'", origin.url())) + &release(&wanted)
    };
    let dependency = format!("{{name: web, version: '~>1.0.0', repository: '{}'}}", origin.url());
    repo.write(
        "chart/Chart.yaml",
        &format!("{{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    repo.write("cluster/web.yaml", &web("1.0.0")).tag("v1.0.0").write("cluster/web.yaml", &web("1.x"));
    let [of_path, of_chart] =
        [repo.of_path(&[]), repo.of_chart()].map(|it| Request { cache: Some(repo.path("../cache")), ..it });
    assert!(missing(&of_path)[0].to_string().contains("/index.yaml answered HTTP 404"));

    let options =
        Options { mirrors: vec![(origin.url(), mirror.url())], loopback_only: true, ..Options::default() };
    assert_says(&plan_with(&of_path, &options).unwrap(), "is locked to 1.1.0, sha256:");
    drop(mirror);
    let offline = Options { offline: true, ..options };
    assert!(sides(&plan_with(&of_path, &offline).unwrap())[1].changed);
    assert!(
        chart_at(&plan_with(&of_chart, &offline).unwrap(), 0)["charts/web/Chart.yaml"]
            .0
            .ends_with(b"1.0.0\n")
    );
}

#[test]
fn a_second_repository_can_move_while_the_first_stands_still() {
    let (repo, apps) = (Repo::new(), Repo::new());
    apps.write("apps/a.yaml", MAP)
        .tag("old")
        .write("apps/a.yaml", &format!("{MAP}data: {{a: b}}\n"))
        .tag("new");
    let far = source("GitRepository", "far", "url: 'https://example.invalid/apps'");
    repo.write("cluster/all.yaml", &(far + &kustomization("apps", "GitRepository", "far"))).tag("v1.0.0");
    let with = |refs: &str| Request {
        sources: vec![(
            "https://example.invalid/apps".into(),
            format!("{}{refs}", apps.path("").display()).into(),
        )],
        ..repo.of_path(&[])
    };
    assert!(!changed(&with("")));
    let upgrade = plan(&with("@old..new")).unwrap();
    let served = |side: usize| {
        sides(&upgrade)[side].commits.iter().find_map(|it| it.write.get("apps/a.yaml")).unwrap().0.len()
    };
    assert!(sides(&upgrade)[1].changed && served(0) < served(1));
    assert!(refusal(&with("@old..newer")).contains("--source https://example.invalid/apps: "));
}

/// A Thing has no CRD, so planning says whether it would be applied.
#[test]
fn planning_sees_what_ignore_rules_a_sparse_checkout_and_includes_leave() {
    let (repo, far) = (Repo::new(), Repo::new());
    far.write("apps/good/a.yaml", MAP).write("apps/bad/thing.yaml", THING).tag("one");
    far.write("apps/.sourceignore", "thing.*\n").tag("two");
    let mut round = 0;
    let mut applies_thing = |spec: &str| {
        let sources = source("GitRepository", "far", &format!("url: 'https://example.invalid/far', {spec}"))
            + &source("GitRepository", "inner", "url: 'https://example.invalid/inner', ref: {tag: one}");
        round += 1;
        repo.write("cluster/all.yaml", &(sources + &kustomization("apps", "GitRepository", "far")))
            .tag(&round.to_string());
        let sources =
            ["far", "inner"].map(|name| (format!("https://example.invalid/{name}"), far.path(""))).into();
        match plan(&Request { sources, from: "HEAD".into(), ..repo.of_path(&[]) }) {
            Ok(upgrade) => {
                let serves_inner = guard(&upgrade).redirects.iter().any(|it| it.from.contains("/inner"));
                assert_eq!(serves_inner, spec.contains("include"));
                false
            }
            Err(upgauge_upgrade::Error::Missing(missing)) => missing[0].to_string().contains("Thing"),
            Err(other) => panic!("{other}"),
        }
    };
    assert!(applies_thing("ref: {tag: one}"));
    assert!(!applies_thing("ref: {tag: two}"));
    assert!(!applies_thing("ref: {tag: one}, ignore: /apps/bad"));
    assert!(applies_thing("ref: {tag: two}, ignore: '!thing.yaml'"));
    let sparse = "ref: {tag: one}, sparseCheckout: [apps/good]";
    assert!(!applies_thing(sparse));
    let include = |from: &str| {
        format!("{sparse}, include: [{{repository: {{name: inner}}, fromPath: {from}, toPath: apps/more}}]")
    };
    assert!(applies_thing(&include("apps/bad")));
    assert!(!applies_thing(&include("README.md")));
}

#[test]
fn a_remote_base_is_copied_into_what_is_served() {
    let (repo, far) = (Repo::new(), Repo::new());
    far.write("base/kustomization.yaml", "resources: [a.yaml]").write("base/a.yaml", MAP);
    far.write("overlay/kustomization.yaml", "resources: [../base]")
        .tag("v1")
        .write("base/a.yaml", &format!("{MAP}data: {{a: b}}\n"))
        .tag("v2");
    let naming = |tag: &str| format!("resources: ['https://example.invalid/team/far//overlay?ref={tag}']");
    repo.write("cluster/all.yaml", &kustomization("apps", "GitRepository", "flux-system"));
    repo.write("apps/kustomization.yaml", &naming("v1"))
        .tag("v1.0.0")
        .write("apps/kustomization.yaml", &naming("v2"));
    let request = Request {
        sources: vec![("https://example.invalid/team/far".into(), far.path(""))],
        ..repo.of_path(&[])
    };
    let upgrade = plan(&request).unwrap();
    let new = sides(&upgrade)[1];
    assert!(
        new.changed
            && !new.commits[0]
                .write
                .keys()
                .any(|path| path.starts_with("apps/") && path.ends_with("README.md"))
    );
    repo.write("apps/kustomization.yaml", &naming("v3"));
    assert!(missing(&request)[0].to_string().contains("a remote base: the repository has no v3"));
}

#[test]
fn a_bucket_is_served_by_upgauge() {
    let repo = Repo::new();
    let bucket = source("Bucket", "far", "endpoint: example.invalid, bucketName: fleet");
    repo.write("cluster/all.yaml", &(bucket + &kustomization("apps", "Bucket", "far")))
        .write("../copy/apps/a.yaml", MAP)
        .tag("v1.0.0");
    assert!(
        missing(&repo.of_path(&[]))[0]
            .to_string()
            .starts_with("source https://example.invalid/fleet (Bucket)")
    );
    let sources = vec![("https://example.invalid/fleet".into(), repo.path("../copy"))];
    let upgrade = plan(&Request { sources, ..repo.of_path(&[]) }).unwrap();
    assert!(
        sides(&upgrade)[0].files.contains_key(&format!("{}/apps/a.yaml", guard(&upgrade).redirects[0].url))
    );
}
