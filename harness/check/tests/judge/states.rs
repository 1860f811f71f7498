//! The `state` and `unchanged` checks.

use serde_json::{Value, json};
use upgauge_model::check::StateMode::{self, Always, Eventually, Never};
use upgauge_model::check::{Rule, StateRule, Subject, UnchangedRule};
use upgauge_model::predicate::{Condition, Predicate};
use upgauge_model::recording::{Event, Source};
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::run::*;

pub const EVENTUALLY: StateMode = Eventually { within: None };

fn thing(name: &str, ready: &str) -> Value {
    object("example.com/v1", "Thing", name, status("Ready", ready, "Because", "so it is"))
}

fn state(kind: &str, name: &str, mode: StateMode, predicate: Predicate) -> Rule {
    Rule::State(StateRule {
        subject: Subject { objects: select(kind, name), ..Subject::default() },
        mode,
        predicate,
    })
}

pub fn ready(kind: &str, name: &str, mode: StateMode) -> Rule {
    let wanted = Condition { status: Some("True".to_owned()), ..Condition::default() };
    state(kind, name, mode, Predicate { conditions: [("Ready".to_owned(), wanted)].into(), cel: None })
}

/// `up` is always ready and `down` never; `blip` is not from 4 s to 6 s.
fn things() -> Run {
    let mut run = Run::new(10.0, &[]);
    run.object(0.5, thing("up", "True")).object(0.5, thing("down", "False"));
    run.object(0.5, thing("blip", "True"))
        .object(4.0, thing("blip", "False"))
        .object(6.0, thing("blip", "True"));
    run
}

#[test]
fn each_mode_passes_fails_and_is_inconclusive() {
    let run = things();
    let gap = run.with_gap(watch("example.com", "Thing"), 7.0, 8.0);
    let modes = [
        (Always, "up", "blip", "did not at 4.00 s: it had Ready=False (Because): so it is", Fail),
        (Never, "down", "blip", "did at 1.00 s", Fail),
        (EVENTUALLY, "blip", "down", "did not come to satisfy Ready=True", Inconclusive),
    ];
    for (mode, good, bad, words, in_doubt) in modes {
        assert_says(&run.check(ready("Thing", good, mode)), Pass, good);
        assert_says(&run.check(ready("Thing", bad, mode)), Fail, words);
        assert_says(&run.check(ready("Thing", "*", mode)), Fail, "Ready=True");
        assert_says(&run.check(ready("Thing", "typo", mode)), Inconclusive, "selects nothing");
        for doubtful in [&gap, &run.cut_short(), &run.with_gap(Source::Recorder, 7.0, 8.0)] {
            assert_says(&doubtful.check(ready("Thing", good, mode)), Inconclusive, "as recorded");
            assert_says(&doubtful.check(ready("Thing", bad, mode)), in_doubt, words);
        }
    }
}

#[test]
fn eventually_counts_from_the_last_time_that_it_became_true() {
    let within = |name, seconds| things().check(ready("Thing", name, Eventually { within: Some(seconds) }));
    assert_says(&within("blip", 5.0), Pass, "after 5 s");
    assert_says(&within("blip", 4.0), Fail, "after 5 s; the budget is 4 s");
    assert_says(&within("down", 4.0), Fail, "did not come");
    assert_says(&within("down", 9.0), Fail, "did not come");
    assert_says(&within("down", 60.0), Inconclusive, "ended before the budget");
}

#[test]
fn an_object_that_is_named_must_stay() {
    let mut run = things();
    run.event(5.0, Event::Deleted(thing("up", "True"))).object(3.0, thing("up-2", "True"));
    for mode in [Always, EVENTUALLY] {
        assert_says(&run.check(ready("Thing", "up", mode)), Fail, "it was gone");
        assert_says(&run.check(ready("Thing", "up*", mode)), Pass, "satisfied");
    }
}

#[test]
fn an_expression_that_errs_never_passes() {
    let cel = |text: &str| Predicate { cel: Some(text.to_owned()), ..Predicate::default() };
    let mut run = things();
    for mode in [Always, Never, EVENTUALLY] {
        assert_says(
            &run.check(state("Thing", "up", mode, cel("self.spec.size == 1"))),
            Inconclusive,
            "evaluated",
        );
        assert_says(&run.check(state("Thing", "up", mode, cel("1 +"))), Inconclusive, "does not parse");
    }
    run.object(5.0, object("example.com/v1", "Thing", "up", json!({"spec": {"size": 1}})));
    assert_says(&run.check(state("Thing", "up", EVENTUALLY, cel("self.spec.size == 1"))), Pass, "after 4 s");
    assert_says(
        &run.check(state("Thing", "up", Always, cel("self.spec.size == 1"))),
        Inconclusive,
        "evaluated",
    );
}

#[test]
fn transitions_are_listed_once() {
    let mut run = things();
    run.add_check("one", ready("Thing", "blip", Always)).add_check("two", ready("Thing", "blip", EVENTUALLY));
    let transitions = run.object(7.0, thing("blip", "True")).judge().transitions;
    let found: Vec<_> = transitions.iter().map(|change| (change.at, change.status.as_str())).collect();
    assert_eq!(found, [(0.5, "True"), (4.0, "False"), (6.0, "True")]);
}

#[test]
fn unchanged_passes_fails_and_is_inconclusive() {
    let claim = |name, more| object("v1", "Claim", name, more);
    let rule = |name| {
        Rule::Unchanged(UnchangedRule {
            objects: select("Claim", name),
            fields: vec!["/spec/size".to_owned()],
        })
    };
    let mut run = Run::new(10.0, &[]);
    for name in ["kept", "resized", "replaced", "deleted"] {
        run.object(0.5, claim(name, json!({"spec": {"size": 1}})));
    }
    run.object(3.0, claim("kept", json!({"spec": {"size": 1, "other": 2}})))
        .object(3.0, claim("late", json!({})));
    run.object(3.0, claim("resized", json!({"spec": {"size": 2}})))
        .object(4.0, claim("resized", json!({"spec": {"size": 1}})));
    run.object(5.0, claim("replaced", json!({"spec": {"size": 1}, "metadata": {"uid": "new"}})));
    run.event(6.0, Event::Deleted(claim("deleted", json!({}))));

    assert_says(&run.check(rule("kept")), Pass, "stayed the same");
    assert_says(&run.check(rule("resized")), Fail, "changed /spec/size from 1 to 2 at 3.00 s");
    assert_says(&run.check(rule("replaced")), Fail, "new UID");
    assert_says(&run.cut_short().check(rule("deleted")), Fail, "was deleted");
    assert_says(&run.check(rule("*")), Fail, "2 other objects");
    assert_says(&run.check(rule("late")), Inconclusive, "selects nothing");
    assert_says(&run.with_gap(watch("", "Claim"), 7.0, 8.0).check(rule("kept")), Inconclusive, "gap");
}
