//! Recordings that were made with upstream helm-controller.

use std::io::{Seek, Write};

use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::component::Fidelity;
use upgauge_model::recording::Recording;
use upgauge_model::result::Verdict::{self, Fail, Pass};
use upgauge_model::result::{CaseResult, Hold};

use crate::run::assert_near;

const BROKEN: &str = "tenant-a/vm-disk-broken";
const CASES: [&str; 3] = ["sync-late", "sync-never", "sync-first"];

fn read(scenario: &str, case: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/recordings");
    std::fs::read(format!("{folder}/{scenario}/{case}/recording.jsonl")).unwrap()
}

fn bytes(case: &str) -> Vec<u8> {
    read("worker-hold", case)
}

fn judge(bytes: &[u8]) -> CaseResult {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
    let result = upgauge_check::judge_file(file).unwrap();
    assert_eq!(result, upgauge_check::judge(&Recording::read(bytes).unwrap()));
    result
}

fn verdicts(result: &CaseResult) -> Vec<(&str, Verdict)> {
    result.checks.iter().map(|check| (check.name.as_str(), check.verdict)).collect()
}

/// The broken disk's holds that ran a Helm action.
fn attempts(result: &CaseResult) -> Vec<&Hold> {
    result.holds.iter().filter(|hold| hold.release == BROKEN && hold.action.is_some()).collect()
}

fn outcomes(result: &CaseResult) -> Vec<Outcome> {
    attempts(result).iter().filter_map(|hold| hold.outcome).collect()
}

#[test]
fn every_case_is_as_expected_on_upstream() {
    for case in CASES {
        let result = judge(&bytes(case));
        assert_eq!((result.exit().code(), &result.reason), (0, &None), "{case}");
        let controller = result.components.iter().find(|component| component.name == "helm-controller");
        assert_eq!(controller.unwrap().fidelity, Fidelity::Upstream);
        assert_eq!(result.workers["helm-controller-shard0"], 5);
        assert_eq!(attempts(&result)[0].action, Some(HelmAction::Install));
    }
}

#[test]
fn sync_late_reproduces_the_incident() {
    use Outcome::{Succeeded, Timeout};
    let result = judge(&bytes("sync-late"));
    let failed: Vec<_> = verdicts(&result).into_iter().filter(|(_, verdict)| *verdict != Pass).collect();
    assert_eq!(failed, [("worker-hold", Fail), ("sync-latency", Fail)]);
    assert_eq!(outcomes(&result), [Succeeded, Timeout, Timeout, Succeeded, Succeeded]);
    for hold in &attempts(&result)[1..3] {
        assert!((10.0..=11.5).contains(&hold.seconds), "{hold:?}");
    }
    let check = &result.checks[0];
    assert_near(check.span.unwrap().projected, 1231.0, 12.31);
    assert!(!check.already_broken);

    let [release, volume, ..] = &check.causes[..] else { panic!("{check:#?}") };
    assert_eq!(release.object, format!("HelmRelease/{BROKEN}"));
    assert_eq!(volume.object, format!("DataVolume/{BROKEN}"));
    assert!(
        volume.detail.starts_with("Running=False (Error)") && volume.detail.contains("404"),
        "{volume:?}"
    );
}

#[test]
fn sync_never_ends_with_its_latencies_open() {
    let result = judge(&bytes("sync-never"));
    let failed: Vec<_> = result.checks.iter().filter(|check| check.verdict == Fail).collect();
    let names: Vec<_> = failed.iter().map(|check| check.name.as_str()).collect();
    assert_eq!(names, ["worker-hold", "sync-latency", "sync-lag"]);
    assert!(failed[1].lower_bound && failed[2].lower_bound);
    assert_eq!(
        outcomes(&result),
        [Outcome::Succeeded, Outcome::Timeout, Outcome::Timeout, Outcome::Unfinished]
    );
}

#[test]
fn sync_first_holds_no_worker() {
    let result = judge(&bytes("sync-first"));
    assert_eq!(verdicts(&result).iter().map(|(_, verdict)| *verdict).collect::<Vec<_>>(), [Pass; 6]);
    assert_eq!(outcomes(&result), [Outcome::Succeeded; 3]);
    assert!(result.holds.iter().all(|hold| hold.release != BROKEN || hold.seconds < 3.0));
    assert!(result.checks[1].measured.unwrap() < 0.0, "the spec came before the artifact");
}

#[test]
fn a_recording_cut_anywhere_gives_exit_3() {
    for case in CASES {
        let bytes = bytes(case);
        for tenths in 1..10 {
            let result = judge(&bytes[..bytes.len() * tenths / 10]);
            assert_eq!(result.exit().code(), 3, "{case} at {tenths}/10: {:#?}", result.checks);
            assert!(result.checks.iter().all(|check| check.verdict != Pass));
        }
    }
}

#[test]
fn holds_that_no_counter_shows_are_found_and_borne_out_by_the_gauge() {
    use HelmAction::{Rollback, Uninstall, Unlock, Upgrade};
    use Outcome::{Interrupted, Succeeded, Timeout, Unfinished};
    let result = judge(&read("faults", "default"));
    assert_eq!(verdicts(&result), [("queue", Fail), ("hang", Fail), ("roll", Fail), ("all", Pass)]);

    let after_install = |release: &str| {
        let holds = result.holds.iter().filter(|hold| hold.release == format!("default/{release}"));
        let holds = holds.skip_while(|hold| hold.action.is_none()).skip(1);
        let attempts = |hold: &Hold| hold.attempts.iter().map(|one| (one.action, one.outcome)).collect();
        holds.map(|hold| (hold.outcome.unwrap(), attempts(hold))).collect::<Vec<(_, Vec<_>)>>()
    };
    assert_eq!(after_install("gone"), [(Succeeded, vec![(Uninstall, Succeeded)])]);
    assert_eq!(after_install("roll"), [(Timeout, vec![(Upgrade, Timeout), (Rollback, Succeeded)])]);
    assert_eq!(after_install("hang"), [(Interrupted, vec![]), (Unfinished, vec![])]);
    let unlocked = vec![(Unlock, Succeeded), (Upgrade, Unfinished)];
    assert_eq!(after_install("kill"), [(Interrupted, vec![(Upgrade, Interrupted)]), (Unfinished, unlocked)]);

    let queue = &result.checks[0];
    assert_near(queue.measured.unwrap(), 15.35, 0.1);
    let objects: Vec<&str> = queue.causes.iter().take(3).map(|cause| cause.object.as_str()).collect();
    assert_eq!(
        objects,
        ["HelmRelease/default/victim", "HelmRelease/default/roll", "Deployment/default/roll"]
    );
}
