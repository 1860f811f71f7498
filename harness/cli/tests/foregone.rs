//! A run ends as soon as its end is certain, and fails as it would have after the whole wait.

mod support;

use support::{Workspace, check};
use upgauge_model::result::{CaseResult, Verdict};

/// Flux's default timeout, of which the run would otherwise sit out several.
const TIMEOUT: f64 = 300.0;

#[track_caller]
fn fails_early(name: &str, progress: &str) -> CaseResult {
    let workspace = Workspace::with_repository(name);
    workspace.run("upgrade --repo repo --path cluster --from old --to new --out out").exits(1).says(progress);
    let result = workspace.result("out/upgrade/default");
    let at = |name: &str| result.moments.iter().find(|it| it.name == name).unwrap().at;
    assert!(at("converged") - at("upgrade") < TIMEOUT / 2.0, "{:?}", result.moments);
    assert!(result.assumptions.iter().any(|it| it.text.contains("was not waited for any longer")));
    result
}

#[track_caller]
fn assert_fails(result: &CaseResult, name: &str, words: &str) {
    let check = check(result, name);
    assert!(
        check.verdict == Verdict::Fail && check.message.contains(words) && !check.already_broken,
        "{check:#?}"
    );
}

#[test]
fn a_pod_that_can_never_start_ends_the_wait() {
    let result = fails_early("never-starts", "can never start: couldn't find key username");
    assert_fails(&result, "converged", "would wait until its timeout");
    assert_fails(&result, "workers-available", "would hold a worker until its timeout");
    assert!(result.checks.iter().all(|it| it.verdict != Verdict::Inconclusive), "{:#?}", result.checks);
}

#[test]
fn a_revision_loop_ends_the_wait() {
    assert_fails(
        &fails_early("never-rests", "each upgrade leads to the next"),
        "converged",
        "never comes to rest",
    );
}

#[test]
fn a_release_that_is_looked_at_every_second_comes_to_rest() {
    let workspace = Workspace::with_repository("short-interval");
    workspace
        .run("upgrade --repo repo --path cluster --from old --to new --no-fresh-install --out out")
        .exits(0);
    let assumptions = workspace.result("out/upgrade/default").assumptions;
    assert!(assumptions.iter().all(|it| !it.text.contains("gave up")), "{assumptions:#?}");
}
