use std::os::unix::fs::symlink;

use upgauge_upgrade::{Request, Subject, plan};

use crate::repository::{Repo, assert_says, changed, missing, refusal, sides};

fn repo() -> Repo {
    let repo = Repo::new();
    repo.chart("chart", "app", "0.0.0").write("chart/templates/a.yaml", "a: 1\n");
    repo
}

#[test]
fn content_decides_whether_a_chart_changed_and_a_linked_library_is_content() {
    let repo = repo();
    repo.chart("library", "lib", "0.0.0")
        .write("library/templates/_a.tpl", "1")
        .write("chart/charts/.keep", "");
    symlink("../../library", repo.path("chart/charts/lib")).unwrap();
    symlink("..", repo.path("chart/loop")).unwrap();
    repo.tag("v1.0.0").write("README.md", "Two.").write("chart/README.md", "New.");
    assert!(!changed(&repo.of_chart()));
    repo.write("library/templates/_a.tpl", "2");
    assert!(changed(&repo.of_chart()));
    repo.tag("v1.1.0");
    assert!(changed(&Request { to: "v1.1.0".into(), ..repo.of_chart() }));
}

#[test]
fn the_work_tree_has_untracked_files_but_no_ignored_ones_and_is_left_as_it_was() {
    let repo = repo();
    repo.write(".gitignore", "ignored.yaml\n").tag("v1.0.0");
    repo.write("chart/templates/new.yaml", "b: 1\n").write("chart/templates/ignored.yaml", "c: 1\n");
    std::fs::remove_file(repo.path("chart/templates/a.yaml")).unwrap();
    let state =
        || (std::fs::read(repo.path(".git/index")).unwrap(), repo.git("count-objects"), repo.git("show-ref"));
    let before = state();
    let upgrade = plan(&repo.of_chart()).unwrap();
    assert_eq!(
        Vec::from_iter(sides(&upgrade)[1].artifacts[0].files.keys()),
        ["Chart.yaml", "templates/new.yaml"]
    );
    assert_eq!(state(), before);
}

#[test]
fn a_values_file_that_the_change_edits_is_part_of_it_and_any_other_is_the_same_for_both_refs() {
    let repo = repo();
    repo.write("ci.yaml", "size: 1\n").tag("v1.0.0").write("ci.yaml", "size: 2\n");
    let subject = Subject::Chart {
        dir: "chart".into(),
        values: vec![repo.path("ci.yaml")],
        namespace: "default".into(),
    };
    let sizes = |request: &Request| {
        Vec::from_iter(
            sides(&plan(request).unwrap()).iter().map(|it| it.objects[0]["spec"]["values"]["size"].clone()),
        )
    };
    let request = Request { subject, ..repo.of_chart() };
    assert!(changed(&request));
    assert_eq!(sizes(&request), [1, 2]);

    repo.tag("v1.1.0").write("ci.yaml", "size: 3\n");
    let between_tags = Request { to: "v1.1.0".into(), ..request };
    assert!(!changed(&between_tags));
    assert_eq!(sizes(&between_tags), [3, 3]);
}

#[test]
fn relative_refs_count_back_from_the_new_ref() {
    let repo = repo();
    repo.tag("v1.0.0").tag("v1.0.1").tag("v1.1.0").tag("v1.1.1");
    let from = |from: &str, to: &str| Request { from: from.into(), to: to.into(), ..repo.of_chart() };
    for (name, to, found) in [
        ("previous-minor", "HEAD", "v1.0.1"),
        ("previous-patch", "HEAD", "v1.1.0"),
        ("previous-patch", "WORKTREE", "v1.1.1"),
    ] {
        assert_eq!(plan(&from(name, to)).unwrap().from.name, found);
    }
    assert!(refusal(&from("previous-minor", "v1.0.1")).contains("no such release before 1.0.1"));
    assert!(refusal(&from("--help", "HEAD")).contains("no ref `--help`"));
}

#[test]
fn a_dependency_comes_from_the_repository_or_a_copy_at_its_locked_version() {
    let repo = repo();
    let dependencies = "- {name: near, repository: 'file://../near'}\n- {name: far, version: 1.x, repository: 'https://example.invalid'}";
    repo.write(
        "chart/Chart.yaml",
        &format!("apiVersion: v2\nname: app\nversion: 0.0.0\ndependencies:\n{dependencies}\n"),
    );
    repo.chart("near", "near", "1.0.0")
        .write("chart/Chart.lock", "dependencies: [{name: far, version: 1.1.0}]")
        .tag("v1.0.0");
    std::fs::remove_file(repo.path("chart/Chart.lock")).unwrap();
    assert!(missing(&repo.of_chart())[0].to_string().starts_with("source https://example.invalid"));

    repo.chart("../far/a", "far", "1.1.0")
        .chart("../far/b", "far", "1.2.0")
        .chart("../far/c", "far", "2.0.0");
    let sources = vec![("https://example.invalid/".into(), repo.path("../far"))];
    let upgrade = plan(&Request { sources, ..repo.of_chart() }).unwrap();
    assert_says(&upgrade, "far 1.1.0 of https://example.invalid is locked to 1.1.0");
    assert_says(&upgrade, "far 1.x of https://example.invalid is locked to 1.2.0");
    assert!(sides(&upgrade)[0].artifacts[0].files.contains_key("charts/near/Chart.yaml"));
}

#[test]
fn only_a_kind_that_is_always_rendered_is_missing_beforehand() {
    let repo = repo();
    let template = "apiVersion: a.example/v1\nkind: Always\n---\n{{- if .Values.on }}\napiVersion: a.example/v1\nkind: Maybe\n{{- end }}\n";
    repo.write("chart/templates/a.yaml", template)
        .write("chart/values.yaml", "storageClass: fast\n")
        .tag("v1.0.0");
    let listed: Vec<String> = missing(&repo.of_chart()).iter().map(ToString::to_string).collect();
    assert_eq!(listed, ["CRD of Always (a.example/v1), for the chart", "StorageClass/fast, for the chart"]);
}

#[test]
fn a_scale_that_spoils_a_timeout_and_a_broken_stub_file_are_refused() {
    let repo = repo();
    repo.tag("v1.0.0").write("../stubs.yaml", "kind: Secret\nstringData: {a: hunter2, a: hunter2}\n");
    assert!(
        refusal(&Request { time_scale: 60.0, ..repo.of_chart() })
            .ends_with("the largest scale that works is 30")
    );
    let why = refusal(&Request { stubs: vec![repo.path("../stubs.yaml")], ..repo.of_chart() });
    assert!(why.contains("stubs.yaml:2:") && !why.contains("hunter2"), "{why}");
}
