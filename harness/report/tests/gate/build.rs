//! Builds evidence.

use jiff::civil::date;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::plan::{PlannedCase, RunPlan};
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, CheckResult, Verdict};
use upgauge_report::gate::{self, Category, Decision, Evidence, Found, Gate, Policy, Recorded, Shard};

pub type Change = fn(&mut CaseResult);

pub fn check(name: &str, verdict: Verdict) -> CheckResult {
    CheckResult {
        name: name.to_owned(),
        verdict,
        measured: Some(1.0),
        budget: Some(50.0),
        unit: "s".to_owned(),
        message: "as measured".to_owned(),
        ..CheckResult::default()
    }
}

pub fn passing() -> CaseResult {
    CaseResult {
        scenario: "s".to_owned(),
        case: "fixed".to_owned(),
        parameters: [("to".to_owned(), "2".to_owned())].into(),
        verdict: Verdict::Pass,
        as_expected: true,
        ending: Some(Ending::Completed),
        time_scale: 60.0,
        cluster: "local".to_owned(),
        components: vec![Component::built_in("helm-controller", Fidelity::Upstream)],
        checks: vec![check("hold", Verdict::Pass), check("ready", Verdict::Pass)],
        ..CaseResult::default()
    }
}

pub fn failing() -> CaseResult {
    with(passing(), |it| {
        (it.verdict, it.as_expected, it.checks[0].verdict) = (Verdict::Fail, false, Verdict::Fail);
    })
}

pub fn control() -> CaseResult {
    CaseResult {
        case: "broken".to_owned(),
        must_fail: vec!["hold".to_owned()],
        as_expected: true,
        ..failing()
    }
}

pub fn with(mut result: CaseResult, change: impl FnOnce(&mut CaseResult)) -> CaseResult {
    change(&mut result);
    result
}

pub fn on_stand_in(result: CaseResult) -> CaseResult {
    with(result, |it| it.components[0].fidelity = Fidelity::StandIn)
}

/// Every shard of a run of these cases.
pub fn run(results: &[CaseResult], shards: u32) -> Vec<Shard> {
    let planned = results.iter().zip((1..=shards).cycle()).map(|(result, shard)| PlannedCase {
        scenario: result.scenario.clone(),
        case: result.case.clone(),
        shard,
        control: result.is_control(),
        parameters: result.parameters.clone(),
    });
    let cases: Vec<PlannedCase> = planned.collect();
    let cluster = results.first().map_or("local", |result| &result.cluster);
    let shard = |shard| Shard {
        plan: RunPlan { format: 1, cluster: cluster.to_owned(), shard, shards, cases: cases.clone() },
        recordings: (0..cases.len())
            .filter(|index| cases[*index].shard == shard)
            .map(|planned| Recorded {
                planned,
                folder: "out".to_owned(),
                found: Found::Judged(Box::new(results[planned].clone())),
            })
            .collect(),
    };
    (1..=shards).map(shard).collect()
}

pub fn policy() -> Policy {
    Policy { today: date(2027, 1, 31), ..Policy::default() }
}

pub fn decide(shards: Vec<Shard>, policy: &Policy) -> Gate {
    gate::decide(Evidence { shards, ..Evidence::default() }, policy)
}

#[track_caller]
pub fn assert_open(gate: &Gate) {
    assert_eq!((gate.decision, gate.exit_code, &gate.causes), (Decision::Open, 0, &vec![]));
}

/// `text` is in the gravest cause.
#[track_caller]
pub fn assert_closed(gate: &Gate, code: u8, category: Category, text: &str) {
    assert_eq!((gate.decision, gate.exit_code), (Decision::Closed, code), "{:#?}", gate.causes);
    let cause = &gate.causes[0];
    assert_eq!(cause.category, category, "{:#?}", gate.causes);
    assert!(format!("{}: {}", cause.subject, cause.message).contains(text), "no {text:?} in {cause:?}");
}
