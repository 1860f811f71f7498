//! Waits that ended early, since their end was certain.

use upgauge_kube::object::Key;
use upgauge_model::recording::{Event, Fate, Foregone};
use upgauge_model::result::Verdict::{Fail, Inconclusive, Warn};

use crate::upgrade::{begun, clean, expect, ready};

fn foregone(fate: Fate) -> Event {
    Event::Foregone(Foregone { object: Key::of(&ready("web", "", "")), fate, message: "of this".into() })
}

#[test]
fn a_certain_timeout_fails_as_one_that_was_sat_out() {
    let mut run = begun();
    run.time_out("web", 11.05, 300.0).event(25.0, foregone(Fate::Timeout));
    expect(&run, "converged", Fail, "would wait until its timeout, since of this");
    expect(&run, "workers-available", Fail, "would hold a worker until its timeout, since of this");
}

#[test]
fn a_release_that_went_on_after_all_neither_fails_nor_passes() {
    let mut run = begun();
    run.upgrade("web", 11.05, 20.0)
        .event(25.0, foregone(Fate::Timeout))
        .object(31.0, ready("web", "2.0.0", "old"));
    expect(&run, "workers-available", Inconclusive, "might have timed out");
}

#[test]
fn a_loop_fails_although_the_release_is_ready_at_the_end() {
    let mut run = clean();
    run.event(90.0, foregone(Fate::Loop));
    assert!(!expect(&run, "converged", Fail, "never comes to rest").already_broken);
    run.event(8.0, foregone(Fate::Loop));
    assert!(expect(&run, "converged", Warn, "never comes to rest").already_broken);
    expect(&run, "valid-run", Inconclusive, "the old version never settled");
}
