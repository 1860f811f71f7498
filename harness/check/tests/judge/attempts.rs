//! How each Helm action is found to have ended.

use serde_json::json;
use upgauge_model::check::HelmAction::{Rollback, Test, Uninstall, Upgrade};
use upgauge_model::check::Outcome::{Failed, Interrupted, Succeeded, Timeout, Unfinished};
use upgauge_model::recording::Event;

use crate::holds::{attempts, checked};
use crate::run::*;

const ERROR: &str = "Reconciler error";

#[test]
fn an_upgrade_goes_by_its_log_and_not_by_an_older_condition() {
    let mut run = Run::new(10.0, &["app"]);
    run.reconcile("app", 2.0, 1.0, &[(0.03, &running("upgrade", 10.0)), (0.99, FAILED)]);
    run.object(2.5, release("app", status("Released", "True", "UpgradeSucceeded", "")));
    assert_eq!(attempts(&checked(&run)[0]), [(Upgrade, Failed)]);
}

#[test]
fn an_action_with_no_finding_has_failed_if_its_reconcile_did() {
    for (name, action) in [("rollback", Rollback), ("test", Test)] {
        let mut run = Run::new(10.0, &["app"]);
        run.reconcile("app", 2.0, 1.0, &[(0.03, &running(name, 10.0)), (0.99, ERROR)]);
        assert_eq!(attempts(&checked(&run)[0]), [(action, Failed)]);
    }
}

#[test]
fn an_action_is_interrupted_only_if_it_says_so_and_its_process_ended() {
    for (killed, error, outcome) in [
        (true, "context canceled", Interrupted),
        (true, "forbidden", Failed),
        (false, "context canceled", Failed),
    ] {
        let mut run = Run::new(10.0, &["app"]);
        if killed {
            run.kill(5.0);
        }
        let mut recording =
            run.reconcile("app", 2.0, 1.0, &[(0.03, &running("upgrade", 10.0)), (0.99, ERROR)]).recording();
        for entry in &mut recording.entries {
            if let Event::Log(line) = &mut entry.event {
                line.error = (line.message == ERROR).then(|| error.to_owned());
            }
        }
        assert_eq!(attempts(&upgauge_check::judge(&recording).holds[0]), [(Upgrade, outcome)]);
    }
}

#[test]
fn the_uninstall_of_a_deleted_release_is_found_although_nothing_announces_it() {
    let uninstalled = "uninstalled Helm release for deleted resource";
    let cases: [(_, _, &[_], &[_]); 7] = [
        (false, 1.0, &[(0.99, ERROR)], &[(Uninstall, Failed)]),
        (false, 10.1, &[(10.09, ERROR)], &[(Uninstall, Timeout)]),
        (false, 1.0, &[(0.9, uninstalled), (0.99, ERROR)], &[(Uninstall, Succeeded)]),
        (false, 60.0, &[], &[(Uninstall, Unfinished)]),
        (false, 1.0, &[], &[]),
        (true, 1.0, &[(0.99, ERROR)], &[]),
        (true, 60.0, &[], &[]),
    ];
    for (suspend, seconds, lines, expected) in cases {
        let state = json!({
            "metadata": {"deletionTimestamp": "now"},
            "spec": {"timeout": "10s", "suspend": suspend},
            "status": {"history": [{}]},
        });
        let mut run = Run::new(20.0, &["app"]);
        run.object(4.1, release("app", state));
        let holds = checked(run.reconcile("app", 4.0, seconds, lines));
        assert_eq!(attempts(&holds[0]), expected, "{suspend} {seconds} {lines:?}");
    }
}
