//! A machine that was slow, but not starved, can undo a failure that rests on work, and nothing else.

use upgauge_model::check::HoldMeasure::{Longest, Span, Total};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict::{Fail, Inconclusive, Pass};

use crate::hold_checks::hold;
use crate::run::*;

fn slow(run: &Run, at: f64, slowdown: f64) -> Run {
    run.clone().event(at, Event::Slow { slowdown }).clone()
}

/// Upgrades of about 4 s and 2 s, which wait for nothing.
fn two_upgrades() -> Run {
    let mut run = Run::new(41.0, &["app", "other"]);
    run.upgrade("app", 10.0, 4.0).upgrade("app", 30.0, 2.0);
    run
}

#[test]
fn work_that_would_fit_on_an_idle_machine_is_inconclusive() {
    let run = two_upgrades();
    for (measure, over, still_over) in [(Total, 5.0, 2.5), (Longest, 3.0, 1.5)] {
        let rule = |budget| hold("app", measure, at_most(budget));
        assert_says(&run.check(rule(over)), Fail, "the budget is");
        let run = slow(&slow(&run, 11.0, 1.5), 12.0, 4.0);
        assert_says(&run.check(rule(over)), Inconclusive, "the machine was up to 4.0 times slow");
        assert_says(&run.check(rule(still_over)), Fail, "the budget is");
        assert_says(&run.check(rule(9.0)), Pass, "the budget is");
    }
    assert_says(&slow(&run, 12.0, 9.0).check(hold("app", Span, at_most(20.0))), Fail, "spanned");
}

#[test]
fn only_a_probe_near_the_hold_counts() {
    for (at, verdict) in [(7.0, Fail), (9.0, Inconclusive), (15.5, Inconclusive), (17.0, Fail)] {
        let result = slow(&two_upgrades(), at, 4.0).check(hold("app", Longest, at_most(3.0)));
        assert_says(&result, verdict, "the budget is");
    }
}

#[test]
fn waiting_is_never_put_down_to_the_machine() {
    let waits: [fn(&mut Run) -> &mut Run; 3] = [
        |run| run.time_out("app", 10.0, 4.0),
        |run| run.upgrade("app", 10.0, 6.0),
        |run| run.reconcile("app", 10.0, 8.0, &[]),
    ];
    for wait in waits {
        let mut run = Run::new(41.0, &["app"]);
        let run = slow(wait(&mut run), 12.0, 5.0);
        assert_says(&run.check(hold("app", Total, at_most(3.0))), Fail, "the budget is");
    }
}

#[test]
fn an_excused_release_does_not_hide_one_that_has_no_excuse() {
    let mut run = slow(&two_upgrades(), 12.0, 4.0);
    run.upgrade("other", 20.0, 1.0);
    assert_says(&run.check(hold("*", Longest, at_most(3.0))), Inconclusive, "a/app");
    run.upgrade("other", 22.0, 3.3);
    assert_says(&run.check(hold("*", Longest, at_most(3.0))), Fail, "a/other");
}
