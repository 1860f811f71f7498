//! Holds keep their own lengths where one scrape closes several, as at 1,000 releases.

use serde_json::json;
use upgauge_model::check::HelmAction::{self, Install, Uninstall, Upgrade};
use upgauge_model::recording::Event;

use crate::holds::checked;
use crate::run::*;

/// It is scraped just before 8 s, 16 s and 24 s.
fn sparse() -> Run {
    let mut run = Run::new(24.0, &["app"]);
    run.scrape_every = 8.0;
    run
}

#[track_caller]
fn assert_holds(run: &Run, expected: &[(Option<HelmAction>, f64)]) {
    let holds = checked(run);
    assert_eq!(holds.len(), expected.len(), "{holds:#?}");
    for (hold, (action, seconds)) in holds.iter().zip(expected) {
        assert!(
            hold.action == *action && (hold.seconds - seconds).abs() < 0.11 && hold.finished,
            "{holds:#?}"
        );
    }
    assert!(holds.windows(2).all(|pair| pair[0].end() <= pair[1].start + 1e-6), "{holds:#?}");
}

#[test]
fn time_that_no_line_accounts_for_goes_to_a_rollback() {
    let lines = [(0.03, &*running("upgrade", 10.0)), (0.5, FAILED), (0.51, &running("rollback", 10.0))];
    let mut run = sparse();
    run.upgrade("app", 1.5, 0.3).upgrade("app", 2.0, 0.3).reconcile("app", 3.0, 4.0, &lines);
    assert_holds(&run, &[(Some(Upgrade), 0.3), (Some(Upgrade), 0.3), (Some(Upgrade), 4.0)]);
}

#[test]
fn it_goes_to_a_logged_hold_that_has_room_for_it_and_else_to_a_silent_one() {
    let lines = [(0.03, &*running("upgrade", 10.0)), (0.5, IN_SYNC)];
    for (start, silent, logged) in
        [(10.0, 0.01, 1.5), (14.45, 0.01, 1.5), (15.0, 5.0, 0.51), (15.0, 1.0, 0.51)]
    {
        let mut run = sparse();
        run.reconcile("app", 9.0, silent, &[]).reconcile("app", start, logged, &lines);
        assert_holds(&run, &[(None, silent), (Some(Upgrade), logged)]);
    }
}

#[test]
fn a_hold_that_was_under_way_at_the_last_scrape_goes_first() {
    assert_holds(
        sparse().upgrade("app", 6.0, 4.0).reconcile("app", 11.0, 0.01, &[]),
        &[(Some(Upgrade), 4.0), (None, 0.01)],
    );
}

#[test]
fn a_silent_hold_is_moved_only_as_far_as_out_of_the_one_before() {
    let holds = checked(sparse().upgrade("app", 6.0, 7.0).reconcile("app", 13.5, 0.01, &[]));
    assert_near(holds[1].start, holds[0].end(), 1e-6);
}

#[test]
fn a_counted_hold_does_not_take_the_lines_of_one_that_it_cannot_be() {
    // The second began to log before the scrape, and went on after it.
    let lines = [(0.03, &*running("upgrade", 10.0)), (0.5, IN_SYNC)];
    assert_holds(
        sparse().reconcile("app", 2.0, 0.01, &[]).reconcile("app", 7.0, 1.5, &lines),
        &[(None, 0.01), (Some(Upgrade), 1.5)],
    );
    assert_holds(
        sparse().reconcile("app", 1.0, 2.0, &[]).upgrade("app", 7.5, 1.0),
        &[(None, 2.0), (Some(Upgrade), 1.0)],
    );
    let mut run = sparse();
    run.reconcile("app", 1.5, 0.01, &[]).upgrade("app", 2.0, 2.0).reconcile("app", 7.0, 1.5, &lines);
    assert_holds(&run, &[(None, 0.01), (Some(Upgrade), 2.0), (Some(Upgrade), 1.5)]);
}

#[test]
fn a_hold_that_was_never_counted_leaves_the_next_count_to_the_next_hold() {
    let mut run = sparse();
    run.upgrade("app", 2.0, 0.3).uncounted().upgrade("app", 10.0, 3.0);
    assert_holds(&run, &[(Some(Upgrade), 0.3), (Some(Upgrade), 3.0)]);
    let mut run = sparse();
    run.reconcile("app", 2.0, 0.3, &[(0.29, "uninstalled Helm release for deleted resource")]).uncounted();
    run.reconcile("app", 3.0, 3.0, &[(0.03, &running("install", 10.0)), (2.99, IN_SYNC)]);
    assert_holds(&run, &[(Some(Uninstall), 0.0), (Some(Install), 3.0)]);
}

#[test]
fn a_series_that_started_again_is_noticed_by_any_one_sign() {
    // The old series stood at two holds and 1 s.
    for (deleted, holds, each) in [(true, 3, 1.0), (false, 2, 1.0), (false, 3, 0.2)] {
        let mut run = sparse();
        run.upgrade("app", 2.0, 0.5).upgrade("app", 3.0, 0.5);
        if deleted {
            run.event(8.5, Event::Deleted(release("app", json!({})))).object(9.0, release("app", json!({})));
        }
        (0..holds).for_each(|n| _ = run.reconcile("app", 10.0 + f64::from(n) * 1.5, each, &[]));
        let mut recording = run.recording();
        for entry in recording.entries.iter_mut().filter(|entry| entry.t > 9.0) {
            if let Event::Scrape(scrape) = &mut entry.event {
                scrape
                    .reconciles
                    .values_mut()
                    .for_each(|total| (total.count, total.sum) = (total.count - 2, total.sum - 1.0));
            }
        }
        let total: f64 = upgauge_check::judge(&recording).holds.iter().map(|hold| hold.seconds).sum();
        assert_near(total, 1.0 + f64::from(holds) * each, 1e-9);
    }
}

#[test]
fn a_line_s_time_may_be_a_little_off() {
    let whole = [(0.001, &*running("upgrade", 10.0)), (0.999, IN_SYNC)];
    assert_holds(sparse().reconcile("app", 2.0, 1.0, &whole), &[(Some(Upgrade), 1.0)]);
    // Its first line is too near the scrape to show that it was under way then.
    let lines = [(0.005, &*running("upgrade", 20.0)), (9.99, IN_SYNC)];
    assert_holds(
        sparse().reconcile("app", 7.98, 0.01, &[]).reconcile("app", 7.991, 10.0, &lines),
        &[(None, 0.01), (Some(Upgrade), 10.0)],
    );
}

#[test]
fn with_no_sign_a_hold_is_centred_on_its_lines() {
    let lines = [(1.0, &*running("upgrade", 10.0)), (2.0, IN_SYNC)];
    assert_near(checked(sparse().reconcile("app", 2.0, 3.0, &lines))[0].start, 2.0, 1e-6);
}
