//! Every way in which the evidence closes the gate.

use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, Verdict};
use upgauge_report::gate::Category::*;
use upgauge_report::gate::{self, Cause, Evidence, Found, Gate, Policy};

use crate::build::*;

/// Beside a case that passes, so that only this one can close the gate.
fn beside_a_pass(result: CaseResult) -> Gate {
    decide(run(&[with(passing(), |it| it.case = "other".to_owned()), result], 1), &policy())
}

#[test]
fn a_sound_run_opens_it() {
    let warned = with(passing(), |it| it.checks[1].verdict = Verdict::Warn);
    let gate = decide(run(&[warned, control()], 3), &policy());
    assert_open(&gate);
    assert_eq!(gate.cases.iter().map(|case| case.category).collect::<Vec<_>>(), [AsExpected, AsExpected]);
    assert_eq!((gate.format, gate.date.as_str()), (1, "2027-01-31"));
}

#[test]
fn nothing_or_only_controls_closes_it() {
    assert_closed(&decide(vec![], &policy()), 3, NotMeasured, "no cases");
    assert_closed(&decide(run(&[], 1), &policy()), 3, NotMeasured, "no cases");
    assert_closed(&decide(run(&[control()], 1), &policy()), 3, NotMeasured, "every case is a control");
}

#[test]
fn a_failure_is_a_regression_unless_all_of_it_was_there_before() {
    let gate = beside_a_pass(failing());
    assert_closed(&gate, 1, Regression, "s/fixed cluster=local to=2: hold failed: as measured");
    assert_eq!(gate.cases[gate.causes[0].case.unwrap()].case, "fixed");
    let old = with(failing(), |it| it.checks[0].already_broken = true);
    assert_closed(&beside_a_pass(old.clone()), 1, AlreadyBroken, "before the upgrade");
    assert_closed(
        &beside_a_pass(with(old, |it| it.checks[1].verdict = Verdict::Fail)),
        1,
        Regression,
        "ready",
    );
}

#[test]
fn a_control_must_fail_exactly_as_it_says() {
    let off = CaseResult { as_expected: false, reason: Some("why".to_owned()), ..control() };
    let first = |verdict| with(off.clone(), |it| it.checks[0].verdict = verdict);
    assert_closed(&beside_a_pass(first(Verdict::Pass)), 1, ControlPassed, "why");
    assert_closed(&beside_a_pass(first(Verdict::Inconclusive)), 3, NotMeasured, "hold could not be decided");
    // It failed its check, but for another cause.
    assert_closed(&beside_a_pass(off.clone()), 1, ControlPassed, "why");
    assert_closed(
        &beside_a_pass(with(off, |it| it.checks[1].verdict = Verdict::Fail)),
        1,
        Regression,
        "ready",
    );
}

#[test]
fn a_case_that_did_not_complete_closes_it_whatever_it_claims() {
    for (ending, code, category) in [
        (None, 3, NotMeasured),
        (Some(Ending::Interrupted), 3, NotMeasured),
        (Some(Ending::Skipped(String::new())), 3, NotMeasured),
        (Some(Ending::StepFailed(String::new())), 3, NotMeasured),
        (Some(Ending::Broke(String::new())), 4, HarnessError),
    ] {
        for result in [passing(), control()] {
            assert_closed(
                &beside_a_pass(CaseResult { ending: ending.clone(), ..result }),
                code,
                category,
                "s/",
            );
        }
        assert_closed(&beside_a_pass(CaseResult { ending, ..failing() }), 1, Regression, "hold");
    }
}

#[test]
fn an_undecided_case_closes_it() {
    let undecided = with(passing(), |it| it.checks[1].verdict = Verdict::Inconclusive);
    assert_closed(&beside_a_pass(undecided), 3, NotMeasured, "ready could not be decided");
    let reason = Some("the case has no checks".to_owned());
    let empty = CaseResult { checks: vec![], as_expected: false, reason, ..passing() };
    assert_closed(&beside_a_pass(empty), 3, NotMeasured, "no checks");
}

#[test]
fn the_stand_in_counts_only_if_it_is_allowed() {
    for result in [passing(), control()] {
        assert_closed(&beside_a_pass(on_stand_in(result)), 3, NotMeasured, "--allow-stand-in");
    }
    assert_closed(&beside_a_pass(on_stand_in(failing())), 1, Regression, "stand-in");
    let allowed = Policy { allow_stand_in: true, ..policy() };
    let gate = decide(run(&[on_stand_in(passing())], 1), &allowed);
    assert_open(&gate);
    assert!(gate.warnings[0].contains("stand-in"));
    assert_closed(&decide(run(&[on_stand_in(failing())], 1), &allowed), 1, Regression, "hold");
}

#[test]
fn a_recording_counts_only_if_it_is_there_and_of_the_planned_case() {
    let found = |found| {
        let mut shards = run(&[passing()], 1);
        shards[0].recordings[0].found = found;
        decide(shards, &policy())
    };
    assert_closed(&found(Found::Missing), 3, NotMeasured, "no recording");
    assert_closed(&found(Found::Corrupt("line 7".to_owned())), 2, InvalidInput, "line 7");
    let changes: [Change; 5] = [
        |it| it.scenario.push('x'),
        |it| it.case.push('x'),
        |it| it.parameters.clear(),
        |it| it.cluster = "kind".to_owned(),
        |it| it.must_fail = vec!["hold".to_owned()],
    ];
    for change in changes {
        let gate = found(Found::Judged(Box::new(with(passing(), change))));
        assert_closed(&gate, 3, NotMeasured, "not of the planned case");
        assert_eq!(gate.cases[0].result, None);
    }
    let mut shards = run(&[passing()], 1);
    shards[0].recordings.clear();
    assert_closed(&decide(shards, &policy()), 3, NotMeasured, "no recording");
}

#[test]
fn a_missing_shard_closes_it_even_if_it_had_no_cases() {
    for lost in 0..3 {
        let mut shards = run(&[passing(), control()], 3);
        shards.remove(lost);
        let gate = decide(shards, &policy());
        assert_closed(&gate, 3, NotMeasured, &format!("shard {}/3 on local", lost + 1));
        assert_eq!(gate.cases.len(), 2);
    }
}

#[test]
fn a_shard_of_one_run_does_not_fill_in_for_another() {
    let changes: [Change; 3] = [|it| it.cluster = "kind".to_owned(), |it| it.parameters.clear(), |_| ()];
    for (index, change) in changes.into_iter().enumerate() {
        let one = run(&[passing(), control()], 2);
        let other = run(&[with(passing(), change), with(control(), change)], 2);
        let whole = decide([&one[..], &other[..]].concat(), &policy());
        assert_open(&whole);
        assert_eq!(whole.cases.len(), 4);
        assert_closed(&decide([&one[..], &other[..1]].concat(), &policy()), 3, NotMeasured, "shard 2/2");
        if index < 2 {
            assert_closed(&decide([&one[..1], &other[1..]].concat(), &policy()), 3, NotMeasured, "shard");
        }
    }
    let other_split = [&run(&[passing()], 2)[..1], &run(&[passing()], 3)[1..2]].concat();
    assert_closed(&decide(other_split, &policy()), 3, NotMeasured, "shard");
}

#[test]
fn a_second_try_does_not_undo_a_failure() {
    for results in [[passing(), failing()], [failing(), passing()]] {
        let shards = results.into_iter().flat_map(|result| run(&[result], 1)).collect();
        assert_closed(&decide(shards, &policy()), 1, Regression, "hold");
    }
}

#[test]
fn the_gravest_cause_gives_the_exit_code() {
    let mut problems = Vec::new();
    for (category, code) in [(NotMeasured, 3), (HarnessError, 4), (Regression, 1), (InvalidInput, 2)] {
        problems.push(Cause::general(category, "file", "cause"));
        let evidence =
            Evidence { shards: run(&[passing()], 1), problems: problems.clone(), ..Evidence::default() };
        assert_closed(&gate::decide(evidence, &policy()), code, category, "file: cause");
    }
}
