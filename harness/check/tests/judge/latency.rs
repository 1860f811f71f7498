//! Moments, and the `latency` check between them.

use serde_json::{Value, json};
use upgauge_model::check::{LatencyRule, Moment, Rule, Subject, Trigger};
use upgauge_model::predicate::Predicate;
use upgauge_model::recording::{Event, Source};
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::run::*;

fn map(name: &str, data: Value) -> Value {
    object("v1", "ConfigMap", name, json!({"data": data}))
}

fn becomes(cel: &str) -> Trigger {
    Trigger::Becomes(Predicate { cel: Some(cel.to_owned()), ..Predicate::default() })
}

fn latency(from: &[&str], budget: f64) -> Rule {
    let from = from.iter().map(|name| (*name).to_owned()).collect();
    Rule::Latency(LatencyRule { from, to: "end".to_owned(), bounds: at_most(budget) })
}

/// The moment `start` is at 2 s, and `end` is looked for from then on among the ConfigMaps `map*`.
fn run(trigger: Trigger) -> Run {
    let mut run = Run::new(20.0, &[]);
    let subject = Subject { objects: select("ConfigMap", "map*"), ..Subject::default() };
    run.spec.moments.push(Moment {
        name: "end".to_owned(),
        subject,
        since: Some("start".to_owned()),
        trigger,
    });
    run.moment(2.0, "start")
        .object(0.5, map("map", json!({"v": 0})))
        .object(1.5, map("map", json!({"v": 1})));
    run
}

#[test]
fn a_latency_passes_fails_and_is_inconclusive() {
    for trigger in [Trigger::Changes("/data/v".to_owned()), becomes("self.data.v == 2")] {
        let mut run = run(trigger);
        run.spec.time_scale = 60.0;
        run.object(3.0, map("map", json!({"v": 1, "other": 1}))).object(8.0, map("map", json!({"v": 2})));
        assert_says(&run.check(latency(&["start"], 6.0)), Pass, "end came 6 s after start");
        let failed = run.check(latency(&["start"], 5.0));
        assert_says(&failed, Fail, "the budget is 5 s");
        assert_eq!(failed.projection.map(|found| (found.seconds, found.error)), Some((360.0, 300.0)));
        for (source, budget) in
            [(watch("", "ConfigMap"), 6.0), (watch("", "ConfigMap"), 5.0), (Source::Recorder, 5.0)]
        {
            assert_says(
                &run.with_gap(source, 4.0, 5.0).check(latency(&["start"], budget)),
                Inconclusive,
                "gap",
            );
        }
        assert_says(
            &run.with_gap(watch("", "ConfigMap"), 9.0, 10.0).check(latency(&["start"], 6.0)),
            Pass,
            "6 s",
        );
        assert_says(
            &run.check(latency(&["start", "other"], 6.0)),
            Inconclusive,
            "the moment other never came",
        );
    }
}

#[test]
fn it_starts_at_the_latest_moment_and_may_be_negative() {
    let mut run = run(becomes("self.data.v == 1"));
    let result = run.moment(5.0, "later").check(latency(&["later", "start"], 1.0));
    assert_says(&result, Pass, "end came 3 s before later");
    assert_eq!(result.measured, Some(-3.0));
}

#[test]
fn an_end_that_never_comes_fails_only_past_its_budget() {
    let run = run(becomes("self.data.v == 2"));
    let result = run.check(latency(&["start"], 5.0));
    assert_says(&result, Fail, "end had not come 18 s after start");
    assert!(result.lower_bound);
    assert_says(&run.cut_short().check(latency(&["start"], 5.0)), Fail, "had not come");
    assert_says(&run.check(latency(&["start"], 19.0)), Inconclusive, "never came");
}

#[test]
fn with_several_objects_the_moment_is_that_of_the_last_that_stays() {
    let mut run = run(becomes("self.data.v == 1"));
    run.object(3.0, map("map-2", json!({"v": 0}))).object(6.0, map("map-2", json!({"v": 1})));
    run.object(3.0, map("map-3", json!({"v": 0})));
    assert_says(&run.check(latency(&["start"], 5.0)), Fail, "had not come");
    run.event(9.0, Event::Deleted(map("map-3", json!({"v": 0}))));
    assert_says(&run.check(latency(&["start"], 5.0)), Pass, "came 4 s after");
}

#[test]
fn an_error_means_not_yet_unless_it_is_on_the_last_state() {
    let mut run = run(becomes("self.data.late == 1"));
    assert_says(
        &run.check(latency(&["start"], 5.0)),
        Inconclusive,
        "cannot be evaluated for ConfigMap/a/map",
    );
    run.object(4.0, map("map", json!({"late": 1})));
    assert_says(&run.check(latency(&["start"], 5.0)), Pass, "came 2 s after");
}

#[test]
fn a_moment_whose_subject_is_nothing_is_inconclusive_rather_than_late() {
    let mut run = run(becomes("true"));
    run.spec.moments[0].subject.objects = select("ConfigMap", "typo");
    assert_says(&run.check(latency(&["start"], 5.0)), Inconclusive, "selects nothing");
}

#[test]
fn a_change_in_another_object_can_bring_the_moment() {
    let mut run = run(becomes("self.data.v == wanted.data.v"));
    run.spec.moments[0].subject.with.insert("wanted".to_owned(), select("ConfigMap", "wanted"));
    assert_says(&run.check(latency(&["start"], 5.0)), Inconclusive, "`wanted` needs one object");
    run.object(3.0, map("wanted", json!({"v": 7}))).object(6.0, map("wanted", json!({"v": 1})));
    assert_says(&run.check(latency(&["start"], 5.0)), Pass, "came 4 s after");
}

#[test]
fn a_moment_may_count_from_one_that_is_declared_after_it() {
    let mut run = run(becomes("self.data.v == 1"));
    let middle = Moment {
        name: "middle".to_owned(),
        trigger: becomes("self.data.v == 2"),
        ..run.spec.moments[0].clone()
    };
    run.spec.moments[0].since = Some("middle".to_owned());
    run.spec.moments.push(middle);
    run.object(3.0, map("map", json!({"v": 2}))).object(5.0, map("map", json!({"v": 1})));
    assert_says(&run.check(latency(&["start"], 5.0)), Pass, "came 3 s after");
}

#[test]
fn a_late_change_counts_although_its_object_has_gone_since() {
    let mut run = run(Trigger::Changes("/data/v".to_owned()));
    run.object(0.5, map("map-2", json!({"v": 1}))).object(3.0, map("map-2", json!({"v": 2})));
    assert_says(&run.check(latency(&["start"], 5.0)), Fail, "had not come");
    assert_says(&run.check(latency(&["start"], 18.0)), Inconclusive, "never came");
    run.object(9.0, map("map", json!({"v": 2}))).event(10.0, Event::Deleted(map("map", json!({"v": 2}))));
    assert_says(&run.check(latency(&["start"], 5.0)), Fail, "came 7 s after");
    let moments: Vec<_> = run.judge().moments.into_iter().map(|moment| (moment.name, moment.at)).collect();
    assert_eq!(moments, [("start".to_owned(), 2.0), ("end".to_owned(), 9.0)]);
}
