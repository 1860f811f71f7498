//! The GitHub Action, against a release on loopback and a mock of GitHub's API; and the other ways to adopt upgauge.

mod github;
mod gitlab;
mod runner;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use self::github::{GitHub, PERSONAL, READ_ONLY};
use self::runner::{Job, document};
use self::support::{BINARY, Output, Workspace, repository};

const CASE: &str = "fixtures/upgrades/selector-misses";
const MARKER: &str = "<!-- upgauge: default -->";
/// Ends a run before any cluster starts.
const NO_SUCH_REF: (&str, &str) = ("from", "no-such-ref");

fn with_chart() -> Workspace {
    let workspace = Workspace::new();
    workspace.commit("repo", &repository(CASE).join("old"), "v1");
    workspace
}

fn check_out(workspace: &Workspace, version: &str) {
    let mut cp = Command::new("cp");
    Output::of(cp.arg("-rT").arg(repository(CASE).join(version)).arg(workspace.path("repo"))).exits(0);
}

#[test]
fn on_a_cluster_a_fault_gets_a_comment_and_the_next_push_updates_it() {
    let (workspace, github) = (with_chart(), GitHub::with_release_of(Path::new(BINARY)));
    check_out(&workspace, "new");
    let job = Job::run(&workspace, &github, &[("args", "--no-fresh-install --no-second-render")]).exits(1);
    assert_eq!(job.context["verdict"], "failed");
    assert!(job.summary.contains("storefront") && !job.summary.contains("no verdict"), "{}", job.summary);
    let [annotation] = job.commands()[..] else { panic!("{}", job.log) };
    assert!(annotation.starts_with("::error title=upgauge%3A references-resolve"), "{annotation}");
    assert!(annotation.contains("::Service/default/storefront selects"), "{annotation}");
    let [comment] = &github.bodies()[..] else { panic!("{}", job.log) };
    assert!(comment.starts_with(MARKER) && comment.ends_with(&job.summary), "{comment}");
    let uploaded = Path::new(&job.used["actions/upload-artifact@v4"]["path"]);
    assert!(uploaded.join("upgrade/default/recording.jsonl").exists());
    let [restored, saved] = ["restore", "save"].map(|it| &job.used[&format!("actions/cache/{it}@v4")]);
    assert!(saved["key"].starts_with(&restored["restore-keys"]) && saved["path"] == restored["path"]);

    check_out(&workspace, "old");
    let job = Job::run(&workspace, &github, &[]).exits(0);
    let [comment] = &github.bodies()[..] else { panic!("{}", job.log) };
    assert!(comment.contains("nothing to test") && !comment.contains("storefront"), "{comment}");
}

#[test]
fn a_pull_request_that_changes_nothing_passes_with_no_comment() {
    let (workspace, github) = (with_chart(), GitHub::new());
    workspace.write("repo/README.md", "Only words.");
    let job = Job::run(&workspace, &github, &[]).exits(0);
    assert_eq!((&*job.context["verdict"], github.bodies().len()), ("unchanged", 0));
    assert!(job.summary.contains("Flux would change nothing"), "{}", job.summary);
}

#[test]
fn a_run_that_tests_nothing_for_another_cause_does_not_pass() {
    let (workspace, github) = (with_chart(), GitHub::new());
    check_out(&workspace, "new");
    Job::run(&workspace, &github, &[("args", "--dry-run")]).exits(3);
    Job::run(&workspace, &github, &[("args", "--help")]).exits(2);
    Job::run(&workspace, &github, &[("args", "--name 'open")]).exits(2);
}

#[test]
fn a_read_only_token_leaves_the_summary_and_the_verdict() {
    let (workspace, github) = (with_chart(), GitHub::new());
    let job = Job::run(&workspace, &github, &[NO_SUCH_REF, ("token", READ_ONLY)]).exits(2);
    assert!(job.summary.contains("the repository has no ref `no-such-ref`"), "{}", job.summary);
    assert!(job.commands().iter().any(|it| it.starts_with("::notice") && it.contains("HTTP 403")));
    assert!(github.bodies().is_empty() && !job.log.contains(READ_ONLY));
}

#[test]
fn only_its_own_comment_is_updated_on_whatever_page_it_is() {
    let (workspace, github) = (with_chart(), GitHub::new());
    let copied = |id| json!({"id": id, "user": {"login": "visitor", "type": "User"}, "body": MARKER});
    github.comments().extend((0..150).map(copied));
    for from in ["first-ref", "second-ref"] {
        for other in [("id", "default"), ("id", "staging"), ("token", PERSONAL)] {
            Job::run(&workspace, &github, &[("from", from), other]).exits(2);
        }
    }
    Job::run(&workspace, &github, &[NO_SUCH_REF, ("comment", "false")]).exits(2);
    let bodies = github.bodies();
    assert!(bodies[..150].iter().all(|body| body == MARKER));
    assert_eq!(Vec::from_iter(bodies[150..].iter().map(|body| body.contains("second-ref"))), [true; 3]);
}

#[test]
fn text_reaches_neither_a_shell_nor_the_runner() {
    for step in document("action.yml")["runs"]["steps"].as_array().unwrap() {
        assert!(!step["run"].to_string().contains("${{"), "{step}");
        assert!(!step.to_string().contains("inputs.token") || step["run"].to_string().contains("/comment"));
    }
    let (workspace, github) = (with_chart(), GitHub::new());
    let text = "$(touch made) `touch made`; touch made *";
    for setting in [("from", text), ("args", &format!("--from '{text}'"))] {
        let job = Job::run(&workspace, &github, &[setting]).exits(2);
        assert!(job.log.contains(text) && !workspace.path("repo/made").exists(), "{}", job.log);
    }
    let job = Job::run(&workspace, &github, &[("from", "x\n::warning::forged\n<b>")]).exits(2);
    assert!(job.log.contains("\n::warning::forged"), "{}", job.log);
    assert!(job.commands().iter().all(|it| it.starts_with("::error title=upgauge::")), "{}", job.log);
}

#[test]
fn refused_arguments_are_quoted_as_code_and_fit_a_comment() {
    let (workspace, github) = (with_chart(), GitHub::new());
    let args = format!("'--<b>{}'", "e".repeat(70_000));
    let job = Job::run(&workspace, &github, &[("args", &args)]).exits(2);
    assert!(job.summary.lines().skip(1).all(|line| line.is_empty() || line.starts_with("    ")));
    assert!(github.bodies()[0].contains("    error: unexpected argument '--<b>eee"), "{}", job.summary);
}

#[test]
fn a_bad_release_or_input_stops_the_job_before_anything_runs() {
    let (workspace, github) = (with_chart(), GitHub::new());
    for (setting, code, words) in [
        (("sha256", "00"), 4, "should have 00"),
        (("version", "v9.9.9"), 4, "cannot download"),
        (("version", "latest"), 2, "write a release in full"),
        (("cache", "yes"), 2, "all, tools, none or installed"),
        (("id", "a --> b"), 2, "it takes letters"),
        (("github.event_name", "pull_request_target"), 2, "use pull_request"),
    ] {
        let job = Job::run(&workspace, &github, &[setting]).exits(code);
        assert!(job.commands()[0].contains(words), "{}", job.log);
        assert_eq!(fs::read_to_string(workspace.path("runner/path")).unwrap(), "");
    }
}

#[test]
fn the_cache_has_what_the_input_names() {
    let (workspace, github) = (with_chart(), GitHub::new());
    let cache = upgauge_tools::cache_dir().unwrap().display().to_string();
    let tools = format!("{cache}/tools\n{cache}/snapshots/started");
    let (all, installed) =
        (format!("{tools}\n{cache}/sources"), format!("{cache}/tools\n{cache}/snapshots\n{cache}/sources"));
    for (input, paths) in
        [("all", Some(all)), ("installed", Some(installed)), ("tools", Some(tools)), ("none", None)]
    {
        let job = Job::run(&workspace, &github, &[NO_SUCH_REF, ("cache", input)]).exits(2);
        assert_eq!(job.used.get("actions/cache/restore@v4").map(|it| it["path"].clone()), paths);
    }
}

#[test]
fn annotations_have_the_place_and_escape_their_text() {
    let placed = json!({
        "object": "Service/a/b", "verdict": "warn", "message": "100%\n::error::forged", "remedy": "Mend it.",
        "file": "a,b:c.yaml", "line": 3,
    });
    let checks = json!([
        {"name": "one", "verdict": "fail", "message": "", "findings": [placed]},
        {"name": "two", "verdict": "fail", "message": "no finding"},
        {"name": "three", "verdict": "pass", "message": "quiet"},
    ]);
    let workspace = Workspace::new();
    workspace.write("result.json", json!({"case": "staging", "checks": checks}).to_string());
    let mut jq = Command::new("jq");
    jq.arg("-rf").arg(repository("ci/action/annotations.jq")).arg(workspace.path("result.json"));
    assert_eq!(
        Output::of(&mut jq).exits(0).stdout,
        "::warning title=upgauge%3A one (staging),file=a%2Cb%3Ac.yaml,line=3\
         ::Service/a/b 100%25%0A::error::forged%0AMend it.\n\
         ::error title=upgauge%3A two (staging)::no finding\n"
    );
}

#[test]
fn cargo_binstall_is_told_where_the_archive_has_the_binary() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(repository(""));
    let metadata: serde_json::Value = serde_json::from_str(&Output::of(&mut cargo).exits(0).stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "upgauge").unwrap();
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let (github, workspace) = (GitHub::new(), Workspace::new());
    let [url, member] = ["pkg-url", "bin-dir"].map(|key| {
        (package["metadata"]["binstall"]["overrides"][&target][key].as_str().unwrap())
            .replace("{ repo }", &format!("{}/makers/upgauge", github.url()))
            .replace("{ version }", env!("CARGO_PKG_VERSION"))
            .replace("{ name }", "upgauge")
            .replace("{ bin }", "upgauge")
    });
    let script = r#"curl --fail --noproxy 127.0.0.1 "$0" | tar -xz && "./$1" --version"#;
    Output::of(Command::new("sh").args(["-c", script, &url, &member]).current_dir(workspace.path("")))
        .exits(0)
        .says(env!("CARGO_PKG_VERSION"));
}
