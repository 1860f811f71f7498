//! Waivers of single findings.

use std::path::Path;

use upgauge_model::policy::finding_waivers;
use upgauge_model::result::{CaseResult, Verdict};

use crate::values::{ignoring, lost};

fn judged(waivers: &str, started_at: &str) -> CaseResult {
    let mut recording = ignoring(vec![lost("size"), lost("host")]).recording();
    recording.header.started_at = started_at.to_owned();
    recording.header.spec.waivers =
        finding_waivers(Path::new("w"), waivers.as_bytes(), &["values-used", "converged"]).unwrap();
    upgauge_check::judge(&recording)
}

fn listed(result: &CaseResult) -> Vec<String> {
    result.assumptions.iter().map(|it| format!("{}: {}", it.topic, it.text)).collect()
}

#[test]
fn a_waived_finding_is_listed_and_does_not_decide() {
    let result = judged("- {check: values-used, object: HelmRelease/a/*, reason: on purpose}", "");
    let check = result.checks.iter().find(|check| check.name == "values-used").unwrap();
    assert_eq!((result.exit().code(), check.waived.len(), &*check.message), (0, 2, "2 findings waived"));
    let listed = listed(&result);
    assert!(
        listed[0].starts_with("Waived: values-used: HelmRelease/a/web sets `host`")
            && listed[0].ends_with("(on purpose)"),
        "{listed:?}"
    );
}

#[test]
fn a_waiver_of_another_check_object_or_field_waives_nothing_else() {
    for other in ["check: converged, object: '*'", "check: values-used, object: HelmRelease/a/we"] {
        let result = judged(&format!("- {{{other}, reason: r}}"), "");
        assert_eq!(result.verdict, Verdict::Fail);
        assert!(listed(&result)[0].ends_with("matched nothing"));
    }
    let result = judged("- {check: values-used, object: HelmRelease/a/web, field: size, reason: r}", "");
    let failed = result.checks.iter().find(|check| check.verdict == Verdict::Fail).unwrap();
    assert!(failed.message.contains("`host`") && !failed.message.contains("`size`"), "{failed:#?}");
}

#[test]
fn expiry_goes_by_the_day_of_the_run() {
    let waiver = "- {check: values-used, object: '*', reason: r, expires: 2020-01-31}";
    assert_eq!(judged(waiver, "2020-01-31T23:59:59Z").verdict, Verdict::Pass);
    for started_at in ["2020-02-01T00:00:00Z", ""] {
        let result = judged(waiver, started_at);
        assert_eq!(result.verdict, Verdict::Fail);
        assert_eq!(listed(&result), ["Unused waiver: values-used for * expired after 2020-01-31"]);
    }
}

#[test]
fn a_waiver_that_cannot_be_meant_is_refused_on_its_line() {
    for (item, cause) in [
        ("{check: converged, object: a, reason: \"\"}", "`reason` must be text"),
        ("{check: converged, reason: r}", "needs `object`"),
        ("{check: converge, object: a, reason: r}", "did you mean `converged`?"),
        ("{check: converged, object: a, reason: r, expires: 01/02/2027}", "is not a date"),
        ("{check: converged, object: a, reason: r, expiry: 2027-01-02}", "unknown key"),
    ] {
        let said = finding_waivers(Path::new("w"), format!("\n- {item}").as_bytes(), &["converged"])
            .unwrap_err()
            .to_string();
        assert!(said.starts_with("w:2:") && said.contains(cause), "{said}");
    }
}
