//! Each default check fires on a repository that was made for it, and is quiet on its fixed twin.
//!
//! The repositories are in `fixtures/repositories`.

mod support;

use support::{Workspace, check};
use upgauge_model::result::CaseResult;
use upgauge_model::result::Verdict::{self, Fail, Inconclusive, NotApplicable, Pass, Warn};

const CHART: &str = "--chart chart";
const FLUX: &str = "--path cluster";

#[track_caller]
fn upgrade(name: &str, flags: &[&str], code: i32) -> CaseResult {
    let workspace = Workspace::with_repository(name);
    // A second cluster doubles the cost, so only the twins get one.
    let flags = [flags, if name.starts_with("clean-") { &[] } else { &["--no-fresh-install"] }].concat();
    workspace
        .run(&format!("upgrade --repo repo --from old --to new --out out {}", flags.join(" ")))
        .exits(code);
    workspace.result("out/upgrade/default")
}

/// Only this check and those in `also` have anything to say. The words are in its message or its diagnosis.
#[track_caller]
fn assert_fires(result: &CaseResult, name: &str, verdict: Verdict, words: &str, also: &[&str]) {
    let fired = check(result, name);
    let mut texts = fired.causes.iter().map(|cause| &cause.detail).chain([&fired.message]);
    assert!(fired.verdict == verdict && texts.any(|text| text.contains(words)), "{fired:#?}");
    assert!(!fired.already_broken, "{fired:#?}");
    for other in
        result.checks.iter().filter(|other| other.name != name && !also.contains(&other.name.as_str()))
    {
        assert!(matches!(other.verdict, Pass | NotApplicable), "{other:#?}");
    }
}

/// The checks that did not pass, of all but `rolls-back`.
#[track_caller]
fn not_passed(result: &CaseResult) -> Vec<(&str, Verdict)> {
    assert_eq!(result.checks.len(), upgauge_check::default_checks().len() - 1);
    result.checks.iter().filter(|it| it.verdict != Pass).map(|it| (it.name.as_str(), it.verdict)).collect()
}

#[test]
fn a_clean_chart_passes() {
    let idle = ["crds-match", "values-used"].map(|name| (name, NotApplicable));
    assert_eq!(not_passed(&upgrade("clean-chart", &[CHART], 0)), idle);
}

#[test]
fn a_clean_flux_repository_passes() {
    let idle = ["stays-available", "config-reaches-pods", "values-used"].map(|name| (name, NotApplicable));
    assert_eq!(not_passed(&upgrade("clean-flux", &[FLUX], 0)), idle);
}

#[test]
fn a_change_to_nothing_but_the_readme_exits_3() {
    let result = upgrade("valid-run", &[CHART], 3);
    let valid = check(&result, "valid-run");
    assert!(valid.verdict == Inconclusive && valid.message.contains("changed nothing"), "{valid:#?}");
}

#[test]
fn converged_fails_for_an_immutable_field() {
    assert_fires(&upgrade("converged", &[CHART], 1), "converged", Fail, "immutable", &[]);
}

#[test]
fn no_hidden_failure_fails_for_a_rollback() {
    let result = upgrade("no-hidden-failure", &[FLUX, "--no-second-render"], 1);
    assert_fires(&result, "no-hidden-failure", Fail, "was rolled back", &[]);
}

#[test]
fn state_survives_fails_for_a_renamed_claim() {
    let result = upgrade("state-survives", &[CHART, "--no-second-render", "--no-canary"], 1);
    assert_fires(&result, "state-survives", Fail, "PersistentVolumeClaim/default/data", &[]);
}

#[test]
fn workers_available_fails_for_a_timeout() {
    let result = upgrade("workers-available", &[FLUX], 1);
    assert_fires(
        &result,
        "workers-available",
        Fail,
        "until its timeout of 3 s",
        &["converged", "references-resolve"],
    );
}

#[test]
fn green_means_working_fails_for_an_unbound_claim() {
    let result = upgrade("green-means-working", &[FLUX, "--no-second-render"], 1);
    assert_fires(&result, "green-means-working", Fail, "default/cache is not bound", &["references-resolve"]);
}

#[test]
fn crds_match_fails_for_a_skipped_crd() {
    let result = upgrade("crds-match", &[FLUX, "--no-second-render"], 1);
    assert_fires(&result, "crds-match", Fail, "/spec/versions/0/schema", &[]);
}

#[test]
fn one_transition_warns_of_old_values_on_a_new_chart() {
    let result = upgrade("one-transition", &[FLUX, "--no-second-render"], 0);
    assert_fires(&result, "one-transition", Warn, "old values on the new chart", &["no-hidden-failure"]);
}

#[test]
fn quiet_afterwards_fails_for_climbing_revisions() {
    let result = upgrade("quiet-afterwards", &[FLUX, "--no-second-render"], 1);
    assert_fires(
        &result,
        "quiet-afterwards",
        Fail,
        "after it had converged",
        &["converged", "one-transition", "values-used"],
    );
}

#[test]
fn second_render_fails_for_a_job_that_differs_each_time() {
    assert_fires(&upgrade("second-render", &[CHART], 1), "second-render", Fail, "immutable", &[]);
}
