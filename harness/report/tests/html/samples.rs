//! Results and gates to make pages of.

use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::{Ending, Recording};
use upgauge_model::result::{self, CaseResult, CheckResult, Hold, NamedMoment, Queued, Transition, Verdict};
use upgauge_report::gate::{Case, Category, Cause, Decision, Gate, Waiver, WaiverState};

pub const HOSTILE: &str =
    "</script><script>alert(1)</script><!-- \"><img src=x> '&amp; ]]> \u{0}\u{1b}\u{202e}";
/// What a reader sees of [`HOSTILE`].
pub const HOSTILE_SHOWN: &str =
    r#"</script><script>alert(1)</script><!-- "><img src=x> '&amp; ]]> \u{0}\u{1b}\u{202e}"#;

/// A case of `worker-hold`, recorded with upstream helm-controller.
pub fn recorded(case: &str) -> CaseResult {
    let root = env!("CARGO_MANIFEST_DIR");
    let bytes = std::fs::read(format!("{root}/../../fixtures/recordings/worker-hold/{case}/recording.jsonl"));
    upgauge_check::judge(&Recording::read(&bytes.unwrap()[..]).unwrap())
}

/// The recorded incident, as a case that should have passed.
pub fn regression() -> CaseResult {
    CaseResult { must_fail: Vec::new(), as_expected: false, ..recorded("sync-late") }
}

pub fn gate(results: Vec<CaseResult>) -> Gate {
    let cases = results.into_iter().map(|result| Case {
        scenario: result.scenario.clone(),
        case: result.case.clone(),
        cluster: result.cluster.clone(),
        parameters: result.parameters.clone(),
        control: result.is_control(),
        category: if result.as_expected { Category::AsExpected } else { Category::Regression },
        result: Some(result),
        ..Case::default()
    });
    let cases: Vec<Case> = cases.collect();
    let closing = cases.iter().enumerate().filter(|(_, case)| case.category.closes());
    let causes = closing.map(|(index, case)| Cause {
        category: case.category,
        subject: case.label(),
        message: "a check failed".to_owned(),
        case: Some(index),
    });
    let causes: Vec<Cause> = causes.collect();
    let (decision, exit_code) = if causes.is_empty() { (Decision::Open, 0) } else { (Decision::Closed, 1) };
    Gate { decision, exit_code, causes, cases, date: "2026-01-31".to_owned(), ..Gate::default() }
}

/// A closed gate in which every text is this one.
pub fn saying(text: &str) -> Gate {
    let text = || text.to_owned();
    let terms = || [("from".to_owned(), text()), ("to".to_owned(), text()), (text(), text())].into();
    let check = CheckResult {
        name: text(),
        verdict: Verdict::Fail,
        measured: Some(2.0),
        budget: Some(1.0),
        unit: text(),
        message: text(),
        window: Some((0.0, 10.0)),
        release: Some(text()),
        causes: vec![result::Cause { object: text(), detail: text() }; 2],
        ..CheckResult::default()
    };
    let (source, digest) = (Some(text()), Some(text()));
    let mut gate = gate(vec![CaseResult {
        scenario: text(),
        case: text(),
        description: text(),
        parameters: terms(),
        must_fail: vec![text()],
        reason: Some(text()),
        cluster: text(),
        started_at: text(),
        seconds: 10.0,
        command: vec![text()],
        components: vec![Component {
            name: text(),
            version: text(),
            fidelity: Fidelity::StandIn,
            source,
            digest,
        }],
        checks: vec![check],
        holds: vec![Hold { release: text(), controller: text(), seconds: 10.0, ..Hold::default() }],
        queued: vec![Queued { release: text(), controller: text(), start: 1.0, seconds: 8.0 }],
        workers: [(text(), 1)].into(),
        moments: vec![NamedMoment { name: text(), at: 5.0 }],
        transitions: vec![Transition {
            at: 1.0,
            object: text(),
            condition: text(),
            status: text(),
            message: text(),
        }],
        ..CaseResult::default()
    }]);
    let waiver = Waiver {
        scenario: text(),
        case: text(),
        check: text(),
        only: terms(),
        reason: text(),
        expires: text(),
        state: WaiverState::Applied,
    };
    let case = &mut gate.cases[0];
    (case.category, case.reason, case.folder) = (Category::AlreadyBroken, Some(text()), Some(text()));
    case.waivers.insert(text(), waiver.clone());
    gate.causes[0].message = text();
    Gate { date: text(), warnings: vec![text()], waivers: vec![waiver], ..gate }
}

/// 1,000 releases, reconciled ten times each by five workers. Halfway, five stuck disks take every worker.
pub fn crowded() -> CaseResult {
    let controller = || "shard".to_owned();
    let hold = |release, start, seconds, outcome| Hold {
        release,
        controller: controller(),
        start,
        seconds,
        finished: true,
        action: Some(HelmAction::Upgrade),
        outcome: Some(outcome),
        attempts: Vec::new(),
    };
    let (mut holds, mut queued) = (Vec::new(), Vec::new());
    for turn in 0..10_000 {
        let release = format!("tenant-{}/app-{}", turn % 10, turn % 1000);
        let start = f64::from(turn / 5) * 0.1 + if turn < 5000 { 0.0 } else { 120.0 };
        if (5000..6000).contains(&turn) {
            let due = 100.0 + f64::from(turn % 1000) * 0.05;
            queued.push(Queued {
                release: release.clone(),
                controller: controller(),
                start: due,
                seconds: start - due,
            });
        }
        holds.push(hold(release, start, 0.08, Outcome::Succeeded));
    }
    holds.extend((0..5).map(|disk| hold(format!("tenant-0/disk-{disk}"), 100.0, 120.0, Outcome::Timeout)));
    holds.sort_by(|a, b| a.start.total_cmp(&b.start));
    let check = CheckResult {
        name: "worker-hold".to_owned(),
        verdict: Verdict::Fail,
        measured: Some(120.0),
        budget: Some(30.0),
        unit: "s".to_owned(),
        window: Some((60.0, 260.0)),
        release: Some("tenant-0/disk-0".to_owned()),
        ..CheckResult::default()
    };
    CaseResult {
        scenario: "crowd".to_owned(),
        case: "stuck".to_owned(),
        verdict: Verdict::Fail,
        ending: Some(Ending::Completed),
        time_scale: 1.0,
        seconds: 320.0,
        checks: vec![check],
        holds,
        queued,
        workers: [(controller(), 5)].into(),
        moments: vec![NamedMoment { name: "upgrade".to_owned(), at: 100.0 }],
        ..CaseResult::default()
    }
}
