//! What the page, the summary and the terminal say of stored upgrades.

use upgauge_model::component::{Component, Fidelity};
use upgauge_model::result::{CaseResult, Cause, Exit, Verdict};
use upgauge_report::markdown::{self, Summary};
use upgauge_report::{html, terminal};

use crate::pages::{assert_in_order, words};
use crate::upgrades::{edited, fleet, stored};

fn summary(results: &[CaseResult]) -> String {
    let exit = results.iter().map(CaseResult::exit).max().unwrap();
    markdown::summary(&Summary { exit, results, notes: &[], error: None })
}

#[test]
fn the_decision_and_the_findings_come_before_the_limits_and_the_changes() {
    let result = stored("kustomization-renamed");
    let parts = [
        "The upgrade failed",
        "1 failure, 1 warning",
        "stays-available",
        "prune: false",
        "state-survives",
        "Simulated",
        "kubelet",
        "What changed",
        "Kustomization/flux-system/retail",
        "replaced",
        "Deployment/default/checkout",
    ];
    assert_in_order(&words(&html::case(&result)), &parts);
    assert_in_order(&summary(&[result]), &parts);
}

#[test]
fn a_thousand_releases_fit_a_comment_with_the_gravest_finding_and_every_limit() {
    let mut last = stored("secret-key-missing");
    last.components.push(Component::built_in("helm-controller", Fidelity::StandIn));
    let text = summary(&[fleet(1000), last]);
    assert!((50_000..65_000).contains(&text.len()), "{}", text.len());
    let parts = [
        "Stand-in",
        "relay-pass",
        "**warn**",
        "no room here for",
        "Simulated",
        "never started",
        "1000 of 1000 releases",
        "```diff",
    ];
    assert_in_order(&text, &parts);
    assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
}

#[test]
fn a_cause_is_said_once() {
    let error = format!("the server said no {}", "at length ".repeat(12));
    let mut result = stored("secret-key-missing");
    for check in result.checks.iter_mut().filter(|check| check.verdict == Verdict::Fail) {
        check.findings[0].message = format!("has Ready=False: {error}");
        check.message = check.findings[0].message.clone();
        check.causes =
            vec![Cause { object: check.findings[0].object.clone(), detail: format!("Ready=False: {error}") }];
    }
    for text in [terminal::case(&result, false), words(&html::case(&result)), summary(&[result])] {
        assert_eq!((text.matches(&error).count(), text.matches("(as above)").count()), (1, 1), "{text}");
    }
}

#[test]
fn the_terminal_has_passes_on_one_line_and_ends_with_what_changed() {
    let result = stored("selector-has-version");
    let text = terminal::case(&result, false);
    let parts = [
        "warn  stays-available\n",
        "  Passed: valid-run, converged, ",
        "\n  Not applicable: crds-match, values-used\n",
    ];
    assert_in_order(&text, &parts);
    let expected = "PASSED upgrade/default: 1 warning, 12 checks passed\n  \
        Changed: 1 of 1 release; objects: 2 changed; 1 new image; 1 pod restarted; 1 Service lost all ready pods\n  \
        Not real: kubelet (simulated), source-watcher (fake)\nSummary: out/summary.md\n";
    assert_eq!(terminal::ending(&[result], &["out/summary.md".into()], false), expected);
}

#[test]
fn a_run_that_was_cut_short_has_no_verdict_in_any_report() {
    let result = edited("selector-misses", |text| {
        text[..text.find(r#""moment":{"name":"converged"}"#).unwrap()].to_owned()
    });
    assert_eq!(result.exit(), Exit::Inconclusive);
    let page = words(&html::case(&result));
    assert!(!terminal::case(&result, false).contains("Passed"));
    for text in [page, summary(&[result])] {
        assert_in_order(&text, &["No verdict", "cut short", "inconclusive", "This may not be all"]);
    }
}
