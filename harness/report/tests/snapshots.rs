//! Every report of one built run, in full. `INSTA_UPDATE=always` accepts a change.

#[allow(dead_code, reason = "the gate's tests use the rest")]
#[path = "gate/build.rs"]
mod build;

use insta::assert_snapshot;
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::policy::{CasePattern, Waiver};
use upgauge_model::result::{CaseResult, Cause, CheckResult, Finding, Hold, NamedMoment, Verdict};
use upgauge_report::gate::{Gate, Policy};
use upgauge_report::{html, junit, markdown, terminal};

use self::build::{check, control, decide, failing, on_stand_in, passing, policy, run, with};

fn regression() -> CaseResult {
    with(failing(), |it| {
        (it.case, it.seconds, it.reason) = ("stuck".into(), 90.0, Some("hold failed".into()));
        it.command = ["upgauge", "run", "s", "--case", "stuck"].map(str::to_owned).into();
        it.assumptions.push(Assumption { topic: Topic::Assumed, text: "Secret/shop/login is a stub".into() });
        it.moments.push(NamedMoment { name: "upgrade".into(), at: 10.0 });
        it.holds.push(Hold {
            release: "shop/web".into(),
            start: 12.0,
            seconds: 60.0,
            finished: true,
            action: Some(HelmAction::Upgrade),
            outcome: Some(Outcome::Timeout),
            ..Hold::default()
        });
        let cause = |object: &str, detail: &str| Cause { object: object.into(), detail: detail.into() };
        let hold = &mut it.checks[0];
        (hold.measured, hold.window, hold.release) =
            (Some(60.0), Some((10.0, 90.0)), Some("shop/web".into()));
        hold.causes = vec![
            cause("HelmRelease/shop/web", "Ready=False (UpgradeFailed): timeout"),
            cause("Pod/shop/web-0", "container <main> cannot start"),
        ];
        let selector = Finding {
            object: "Service/shop/web".into(),
            verdict: Verdict::Warn,
            message: "selects no <pod>".into(),
            field: Some("/spec/selector/app".into()),
            old: Some("web".into()),
            new: Some("web_2".into()),
            remedy: "Keep the label.".into(),
            consequences: vec![cause("Ingress/shop/web", "has no backend")],
            ..Finding::default()
        };
        let (object, message) = ("Role/shop/reader".into(), "is gone".into());
        let findings =
            vec![selector, Finding { object, message, verdict: Verdict::Warn, ..Finding::default() }];
        it.checks.push(CheckResult {
            findings,
            advice: "Restore it.".into(),
            ..check("drift", Verdict::Warn)
        });
    })
}

fn results() -> [CaseResult; 4] {
    let waived = with(failing(), |it| it.case = "known".into());
    [regression(), on_stand_in(passing()), control(), waived]
}

fn gate() -> Gate {
    let pattern = |case: &str| CasePattern { scenario: "s".into(), case: case.into(), terms: [].into() };
    let waiver = Waiver {
        pattern: pattern("known"),
        check: "hold".into(),
        reason: "slow disk".into(),
        expires: policy().today,
    };
    decide(
        run(&results(), 1),
        &Policy { required: vec![pattern("absent")], waivers: vec![waiver], ..policy() },
    )
}

/// A row or a block on each line, without the styles and scripts that every page has.
fn markup(page: &str) -> String {
    let body = &page[page.find("<main").unwrap()..page.find("<footer").unwrap()];
    ["<tr", "<li", "<p", "<h", "<div", "<section", "<details"]
        .iter()
        .fold(body.to_owned(), |body, tag| body.replace(tag, &format!("\n{tag}")))
}

#[test]
fn terminal() {
    assert_snapshot!(terminal::case(&regression(), false) + "\n" + &terminal::summary(&results(), false));
}

#[test]
fn markdown() {
    assert_snapshot!(markdown::gate(&gate()));
}

#[test]
fn junit() {
    assert_snapshot!(junit::gate(&gate()));
}

#[test]
fn html_gate() {
    assert_snapshot!(markup(&html::gate(&gate())));
}

#[test]
fn html_case() {
    assert_snapshot!(markup(&html::case(&regression())));
}
