//! What `--from` stands for, in whole clones and in those that CI makes.

use std::process::Command;

use upgauge_upgrade::{Options, Request, plan, plan_with};

use crate::repository::{Repo, refusal};

fn between(repo: &Repo, from: &str, to: &str) -> Request {
    Request { from: from.into(), to: to.into(), ..repo.of_chart() }
}

/// An application and its chart, each with its own tags.
fn released_apart(prefix: &str) -> Repo {
    let repo = Repo::new();
    for (application, chart) in [("v0.7.2", "3.12.2"), ("v0.8.0", "3.13.0"), ("v0.8.1", "3.13.1")] {
        repo.write("README.md", application).tag(application);
        repo.chart("chart", "meter", chart).tag(&format!("{prefix}{chart}"));
    }
    repo
}

fn cloned(repo: &Repo, flags: &str, request: Request) -> Request {
    repo.git("config uploadpack.allowFilter true");
    repo.git(&format!("clone --quiet {flags} file://{} ../clone", repo.path("").display()));
    Request { repo: repo.path("../clone"), ..request }
}

/// Runs the command with which the refusal ends.
#[track_caller]
fn mend(request: &Request, cause: &str) {
    let why = refusal(request);
    assert!(why.contains(cause), "{why}");
    let mended =
        Command::new("sh").args(["-c", why.lines().last().unwrap()]).current_dir(&request.repo).output();
    assert!(mended.as_ref().unwrap().status.success(), "{why}: {mended:?}");
}

#[test]
fn a_chart_goes_by_its_own_tags() {
    for prefix in ["meter-", "meter-helm-chart-", "charts/meter/v", "helm-v"] {
        let repo = released_apart(prefix);
        let base = |from, to: &str| plan(&between(&repo, from, to)).unwrap().from.name;
        assert_eq!(base("previous-minor", &format!("{prefix}3.13.1")), format!("{prefix}3.12.2"));
        assert_eq!(base("previous-patch", "HEAD"), format!("{prefix}3.13.0"));
        repo.tag("v0.9.0").git("branch renovate/meter-9.0.0");
        for to in ["HEAD", "WORKTREE", "renovate/meter-9.0.0"] {
            assert_eq!(base("previous-patch", to), format!("{prefix}3.13.1"), "{to}");
        }
    }
}

#[test]
fn another_chart_whose_name_starts_alike_is_not_taken() {
    let repo = Repo::new();
    repo.chart("chart", "meter", "1.0.0").tag("meter-1.0.0");
    repo.chart("other", "meter-agent", "7.0.0").tag("meter-agent-7.0.0");
    assert_eq!(plan(&between(&repo, "previous-patch", "HEAD")).unwrap().from.name, "meter-1.0.0");
    repo.chart("chart", "untagged", "2.0.0").tag("next");
    assert!(refusal(&between(&repo, "previous-patch", "HEAD")).contains("several things"));
}

#[test]
fn the_merge_base_is_where_the_branch_left_main() {
    let repo = released_apart("meter-");
    let base = repo.git("rev-parse HEAD");
    repo.git("branch bump");
    repo.tag("later").git("switch --quiet bump");
    repo.chart("chart", "meter", "3.14.0").tag("bumped");
    let request = between(&repo, "MERGE_BASE", "WORKTREE");
    assert_eq!(plan(&request).unwrap().from.commit.unwrap(), base.trim());

    repo.git("switch --quiet main");
    let shallow = cloned(&repo, "--depth=1 --branch=bump", request);
    mend(&shallow, "shallow");
    assert_eq!(plan(&shallow).unwrap().from.commit.unwrap(), base.trim());
}

#[test]
fn a_clone_that_lacks_something_is_told_the_command_that_mends_it() {
    let clones = [
        ("--depth=1", "shallow"),
        ("--no-tags", "no tag"),
        ("--filter=blob:none", "partial"),
        ("--filter=tree:0", "partial"),
    ];
    for (flags, cause) in clones {
        let repo = released_apart("meter-");
        let request = cloned(&repo, flags, between(&repo, "previous-minor", "HEAD"));
        mend(&request, cause);
        assert_eq!(plan(&request).unwrap().from.name, "meter-3.12.2", "{flags}");
    }
}

#[test]
fn a_crd_is_found_whatever_its_file_is_called() {
    let crd = r#"{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "things.a.example"},
        "spec": {"group": "a.example", "names": {"kind": "Thing"}, "versions": [{"name": "v1", "served": true}]}}"#;
    for path in ["définitions/thing.yaml", "thing.json", "thing.YAML"] {
        let repo = Repo::new();
        repo.write("chart/templates/a.yaml", "apiVersion: a.example/v1\nkind: Thing\nmetadata: {name: a}\n");
        repo.chart("chart", "app", "1.0.0").write(path, crd).tag("v1.0.0");
        crate::repository::assert_says(&plan(&repo.of_chart()).unwrap(), path);
    }
}

#[test]
fn the_case_has_the_name_that_is_given() {
    let repo = released_apart("meter-");
    let named = |name: &str| {
        let options = Options { name: Some(name.into()), ..Options::default() };
        plan_with(&between(&repo, "previous-minor", "HEAD"), &options).map(|it| it.plan.spec.case)
    };
    assert_eq!(named("1.10").unwrap(), "1.10");
    assert!(named("../up").unwrap_err().to_string().contains("cannot be a name"));
}
