//! Holds are found as they truly were.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use upgauge_model::check::HelmAction::{self, Install, Rollback, Uninstall, Unlock, Upgrade};
use upgauge_model::check::HoldMeasure;
use upgauge_model::check::Outcome::{self, Failed, Interrupted, Succeeded, Timeout, Unfinished};
use upgauge_model::recording::Event;
use upgauge_model::result::{Hold, Verdict};

use crate::hold_checks::hold;
use crate::run::*;

pub fn attempts(hold: &Hold) -> Vec<(HelmAction, Outcome)> {
    hold.attempts.iter().map(|attempt| (attempt.action, attempt.outcome)).collect()
}

fn preparing(name: &str) -> serde_json::Value {
    release(name, status("Reconciling", "True", "Progressing", "Fulfilling prerequisites"))
}

/// The holds, once the gauge has borne them out.
#[track_caller]
pub fn checked(run: &Run) -> Vec<Hold> {
    assert_says(&run.check(hold("*", HoldMeasure::Longest, at_most(1e6))), Verdict::Pass, "longest");
    run.judge().holds
}

#[test]
fn a_timeout_is_told_by_its_duration() {
    let mut run = Run::new(30.0, &["app"]);
    run.time_out("app", 2.0, 10.0);
    run.reconcile(
        "app",
        13.0,
        0.5,
        &[(0.03, &running("upgrade", 10.0)), (0.49, &format!("{FAILED}: timeout"))],
    );
    run.reconcile("app", 15.0, 10.2, &[(0.03, &running("upgrade", 10.0)), (10.19, IN_SYNC)]);
    let holds = checked(&run);
    assert_eq!(
        holds.iter().map(|hold| hold.outcome).collect::<Vec<_>>(),
        [Timeout, Failed, Succeeded].map(Some)
    );
    assert_near(holds[0].seconds, 10.15, 1e-9);
    assert_near(holds[0].start, 2.0, 0.03);
}

#[test]
fn logs_split_a_scrape_that_closes_several_holds() {
    let mut run = Run::new(20.0, &["app"]);
    run.scrape_every = 5.0;
    run.reconcile("app", 5.2, 0.01, &[]).upgrade("app", 6.0, 2.0).upgrade("app", 8.5, 0.4);
    let holds = checked(&run);
    let logged: Vec<&Hold> = holds.iter().filter(|hold| hold.action.is_some()).collect();
    assert_eq!((holds.len(), logged.len()), (3, 2));
    assert_near(holds.iter().map(|hold| hold.seconds).sum(), 2.41, 1e-9);
    assert_near(logged[0].seconds, 2.0, 0.05);
    assert_near(logged[1].start, 8.5, 0.05);
}

#[test]
fn a_brief_hold_with_no_line_does_not_take_the_next_one_s_action() {
    let mut run = Run::new(10.0, &["app"]);
    run.reconcile("app", 2.0, 0.005, &[]).reconcile("app", 2.01, 60.0, &[(0.02, &running("install", 60.0))]);
    let holds = checked(&run);
    assert_eq!(holds.iter().map(attempts).collect::<Vec<_>>(), [vec![], vec![(Install, Unfinished)]]);
    assert_near(holds[1].end(), 10.0, 1e-9);
}

#[test]
fn a_rollback_shares_the_hold_of_its_upgrade() {
    for (reason, seconds, outcome) in
        [("RollbackSucceeded", 0.4, Succeeded), ("RollbackFailed", 10.1, Timeout)]
    {
        let mut run = Run::new(30.0, &["app"]);
        let lines = [(0.03, &*running("upgrade", 10.0)), (10.1, FAILED), (10.12, &running("rollback", 10.0))];
        run.reconcile("app", 2.0, 10.12 + seconds, &lines);
        run.object(12.11 + seconds, release("app", status("Remediated", "True", reason, "")));
        let holds = checked(&run);
        assert_eq!(
            holds.iter().map(attempts).collect::<Vec<_>>(),
            [[(Upgrade, Timeout), (Rollback, outcome)]]
        );
    }
}

#[test]
fn a_killed_controller_leaves_an_interrupted_hold_and_counts_from_zero() {
    let mut run = Run::new(20.0, &["app"]);
    run.kill(8.0).upgrade("app", 1.5, 0.3).time_out("app", 2.0, 10.0);
    let lines =
        [(0.03, &*running("unlock", 10.0)), (0.1, FAILED), (0.11, &running("upgrade", 10.0)), (0.5, IN_SYNC)];
    let holds = checked(run.reconcile("app", 10.0, 0.52, &lines));
    assert_eq!((holds[1].finished, holds[1].outcome), (false, Some(Interrupted)));
    assert_near(holds[1].seconds, 6.0, 0.05);
    assert_eq!(attempts(&holds[2]), [(Unlock, Succeeded), (Upgrade, Succeeded)]);
    assert_eq!((holds.len(), holds[2].action), (3, Some(Upgrade)));
}

#[test]
fn a_hung_download_is_a_hold_with_no_action() {
    for (seconds, finished) in [(7.0, true), (60.0, false)] {
        let mut run = Run::new(12.0, &["app", "waiting"]);
        // This one keeps the same condition while it waits for its source, but has no worker.
        run.object(1.51, preparing("waiting")).reconcile("waiting", 1.5, 0.03, &[(0.02, "Source not ready")]);
        run.object(3.01, preparing("app")).reconcile("app", 3.0, seconds, &[]);
        let holds = checked(&run);
        assert_eq!(
            (holds.len(), &*holds[1].release, holds[1].finished, holds[1].action),
            (2, "a/app", finished, None)
        );
        assert_near(holds[1].start, 3.0, 0.02);
        assert_near(holds[1].seconds, seconds.min(9.0), 0.02);
    }
}

#[test]
fn a_slow_download_straight_after_a_brief_hold_keeps_its_start_though_it_is_never_counted() {
    let ready = release("app", status("Ready", "True", "InstallSucceeded", ""));
    let after_a_brief_hold = || {
        let mut run = Run::new(12.0, &["app"]);
        run.kill(8.0).reconcile("app", 2.0, 0.06, &[(0.05, IN_SYNC)]);
        run.object(2.02, preparing("app")).object(2.07, ready.clone()).clone()
    };
    let lines = [(3.0, &*running("upgrade", 300.0))];
    for lines in [&lines[..], &[]] {
        let mut run = after_a_brief_hold();
        let holds = checked(run.object(2.13, preparing("app")).reconcile("app", 2.12, 60.0, lines));
        assert_eq!((holds.len(), holds[1].outcome), (2, Some(Interrupted)));
        assert_near(holds[1].start, 2.12, 0.02);
    }

    // A later hold whose own sign comes late does not take that of the brief one.
    let mut run = after_a_brief_hold();
    run.object(5.2, preparing("app")).reconcile("app", 5.0, 60.0, &[(0.03, &running("upgrade", 300.0))]);
    assert_near(checked(&run)[1].start, 5.0, 0.05);
}

#[test]
fn a_download_that_hangs_again_is_found_by_the_gauge_unless_two_releases_could_be_it() {
    let mut run = Run::new(12.0, &["app", "other"]);
    run.object(2.01, preparing("app")).reconcile("app", 2.0, 1.0, &[(0.999, "Reconciler error")]);
    let holds = checked(run.reconcile("app", 5.0, 60.0, &[]));
    assert_near(holds[1].seconds, 7.0, 0.11);

    run.object(2.01, preparing("other")).reconcile("other", 2.0, 1.0, &[(0.999, "Reconciler error")]);
    assert_says(&run.check(hold("app", HoldMeasure::Total, at_most(5.0))), Verdict::Inconclusive, "disagree");
}

#[test]
fn an_uninstall_counts_although_its_series_goes_with_the_release() {
    let mut run = Run::new(20.0, &["app"]);
    let deleting = release("app", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    run.upgrade("app", 2.0, 0.3).object(4.0, deleting.clone()).event(8.0, Event::Deleted(deleting));
    run.reconcile("app", 4.0, 4.0, &[(3.98, "uninstalled Helm release for deleted resource")]).uncounted();
    let holds = checked(&run);
    assert_eq!((holds[1].finished, attempts(&holds[1])), (true, vec![(Uninstall, Succeeded)]));
    assert_near(holds[1].seconds, 4.0, 0.05);
}

#[test]
fn a_release_that_is_made_again_counts_from_zero() {
    let mut run = Run::new(20.0, &["app"]);
    run.upgrade("app", 2.0, 0.3).event(4.0, Event::Deleted(release("app", json!({}))));
    run.object(5.0, release("app", json!({"metadata": {"uid": "new"}}))).upgrade("app", 5.0, 2.0);
    let mut recording = run.recording();
    for entry in recording.entries.iter_mut().filter(|entry| entry.t > 4.0) {
        if let Event::Scrape(scrape) = &mut entry.event {
            scrape.reconciles.values_mut().for_each(|total| (total.count, total.sum) = (1, 2.0));
        }
    }
    let holds = upgauge_check::judge(&recording).holds;
    assert_eq!(holds.iter().map(|hold| hold.seconds).collect::<Vec<_>>(), [0.3, 2.0]);
}

#[test]
fn a_thousand_releases_are_each_measured() {
    let names: Vec<String> = (0..1000).map(|index| format!("app-{index}")).collect();
    let mut run = Run::new(260.0, &names.iter().map(String::as_str).collect::<Vec<_>>());
    run.scrape_every = 1.0;
    for (index, name) in names.iter().enumerate() {
        let start = 2.0 + (index / 5) as f64 * 1.25;
        run.object(2.0, release(name, json!({"metadata": {"generation": 2}}))).upgrade(name, start, 1.24);
    }
    let result = run.add_check("queueing", hold("*", HoldMeasure::Queueing, at_most(60.0))).judge();
    assert_eq!(result.holds.iter().filter(|hold| hold.outcome == Some(Succeeded)).count(), 1000);
    assert_eq!((result.verdict, result.queued.len()), (Verdict::Fail, 995));
    assert_near(result.checks[0].measured.unwrap(), 199.0 * 1.25, 0.1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_run_of_holds_is_found_at_any_scrape_rate(
        scrape_every in 0.05..2.0,
        truth in prop::collection::vec((0.001..1.0, 0.06..3.0), 1..12),
    ) {
        let mut run = Run::new(60.0, &["app"]);
        run.scrape_every = scrape_every;
        let mut free = 2.0;
        let mut starts = Vec::new();
        for (pause, seconds) in &truth {
            starts.push(free + pause);
            run.upgrade("app", free + pause, *seconds);
            free += pause + seconds;
        }
        let holds = checked(&run);
        prop_assert_eq!(holds.len(), truth.len());
        for ((hold, start), (_, seconds)) in holds.iter().zip(starts).zip(truth) {
            prop_assert_eq!(hold.outcome, Some(Succeeded));
            prop_assert!((hold.start - start).abs() < 0.05 && (hold.seconds - seconds).abs() < 0.05, "{hold:?}");
        }
    }
}

#[test]
fn a_release_that_waits_for_a_dependency_is_not_taken_for_a_silent_download() {
    let mut waiting = preparing("other");
    waiting["spec"]["dependsOn"] = json!([{"name": "app"}]);
    let mut run = Run::new(12.0, &["app", "other"]);
    for (name, state) in [("app", preparing("app")), ("other", waiting)] {
        run.object(2.01, state).reconcile(name, 2.0, 1.0, &[(0.999, "Reconciler error")]);
    }
    let last = checked(run.reconcile("app", 5.0, 60.0, &[])).pop().unwrap();
    assert_eq!((&*last.release, last.finished), ("a/app", false));
    assert_near(last.start, 5.05, 0.05);
}

#[test]
fn a_hold_whose_end_is_not_logged_ends_with_its_count_or_before_the_next() {
    let line = [(0.03, &*running("upgrade", 10.0))];
    let mut run = Run::new(20.0, &["app"]);
    let holds = checked(run.reconcile("app", 2.0, 3.0, &line));
    assert_eq!(
        holds.iter().map(|hold| (hold.seconds, hold.action)).collect::<Vec<_>>(),
        [(3.0, Some(Upgrade))]
    );
    run.reconcile("app", 6.0, 1.0, &line).uncounted().reconcile("app", 8.0, 60.0, &line);
    assert_eq!(checked(&run).iter().map(|hold| hold.finished).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn the_sign_of_an_earlier_hold_is_not_the_start_of_an_open_one() {
    for (seconds, sign) in [(0.01, 2.1), (1.0, 2.5)] {
        let mut run = Run::new(20.0, &["app"]);
        run.reconcile("app", 2.0, seconds, &[(0.001, "Source not ready")]).object(sign, preparing("app"));
        assert_near(checked(run.upgrade("app", 8.0, 60.0))[1].start, 8.0, 0.05);
    }
}
