//! An upgrade is a scenario: its saved folder is the same run, and takes faults and checks as any other does.

mod support;

use serde_json::Value;
use support::{Workspace, check};
use upgauge_model::check::Outcome;
use upgauge_model::recording::Event;
use upgauge_model::result::{CaseResult, Verdict};

const UPGRADE: &str = "upgrade --repo repo --from old --to new";
const CASE: &str = "out/upgrade/default";

fn verdicts(result: &CaseResult) -> Vec<(&str, Verdict)> {
    result.checks.iter().map(|check| (check.name.as_str(), check.verdict)).collect()
}

fn last_state(workspace: &Workspace, kind: &str, name: &str) -> Value {
    let mut states = workspace.recording(CASE).entries.into_iter().filter_map(|entry| match entry.event {
        Event::Object(object) if object["kind"] == kind && object["metadata"]["name"] == name => Some(object),
        _ => None,
    });
    states.next_back().unwrap()
}

fn controller_starts(workspace: &Workspace) -> usize {
    workspace
        .recording(CASE)
        .entries
        .iter()
        .rev()
        .take_while(|it| !matches!(it.event, Event::Restored { .. }))
        .filter(|it| matches!(it.event, Event::ProcessStarted { .. }))
        .count()
}

#[test]
fn a_failing_upgrade_fails_alike_when_it_is_saved_and_run() {
    let workspace = Workspace::with_repository("converged");
    workspace
        .run(&format!("{UPGRADE} --chart chart --no-fresh-install --no-snapshots --save saved --out first"))
        .exits(1);
    workspace.run("run saved --no-snapshots --out out").exits(1);
    let (first, again) = (workspace.result("first/upgrade/default"), workspace.result(CASE));
    assert_eq!(check(&again, "converged").verdict, Verdict::Fail);
    assert_eq!(verdicts(&first), verdicts(&again));
    assert_eq!((first.parameters, first.assumptions), (again.parameters, again.assumptions));
}

#[test]
fn a_saved_repository_takes_a_fault_and_a_check_and_each_ref_has_its_own_rules() {
    let workspace = Workspace::with_repository("own-rules");
    let inputs = "--path cluster --no-fresh-install --stubs repo/stubs.yaml --source https://charts.example.invalid=repo/copy";
    workspace.run(&format!("{UPGRADE} {inputs} --save saved --dry-run")).exits(3);
    let saved = std::fs::read_to_string(workspace.path("saved/scenario.yaml")).unwrap();
    let serve = "  - serve: to/ref.yaml\n    as: upgrade\n";
    let own = "  - name: greets\n    state: {object: ConfigMap/greeting, eventually: {cel: self.data.who == 'world'}}\n";
    assert!(saved.contains(serve), "{saved}");
    let edited = saved.replace(serve, &format!("{serve}  - fault: {{kill: helm-controller}}\n")) + own;
    workspace.write("saved/scenario.yaml", edited).run("run saved --out out").exits(0);

    assert_eq!(check(&workspace.result(CASE), "greets").verdict, Verdict::Pass);
    assert_eq!(last_state(&workspace, "HelmRelease", "web")["status"]["history"][0]["status"], "deployed");
    assert_eq!(controller_starts(&workspace), 2);
}

#[test]
fn the_first_helm_action_loses_its_controller_behind_a_slow_source() {
    let workspace = Workspace::with_repository("clean-chart");
    let faults = "--kill-controller --slow-source 3s --no-second-render --no-fresh-install";
    workspace.run(&format!("{UPGRADE} --chart chart {faults} --out out")).exits(0);
    let result = workspace.result(CASE);
    let upgrade = result.moments.iter().find(|moment| moment.name == "upgrade").unwrap().at;
    let mut holds = result.holds.iter().filter(|hold| hold.release == "default/app" && hold.start > upgrade);
    let killed = holds.find(|hold| hold.outcome == Some(Outcome::Interrupted)).unwrap();
    assert!(killed.seconds >= 3.0, "the chart's download is part of the hold: {killed:?}");
    assert_eq!(controller_starts(&workspace), 2);
    assert_eq!(check(&result, "converged").verdict, Verdict::Pass);
}

#[test]
fn a_chart_keeps_its_version_and_is_not_failed_by_the_time_scale() {
    let workspace = Workspace::with_repository("own-version");
    workspace.run(&format!("{UPGRADE} --chart chart --time-scale 30 --no-second-render --out out")).exits(0);
    assert_eq!(check(&workspace.result(CASE), "matches-fresh-install").verdict, Verdict::Pass);
    let deployment = last_state(&workspace, "Deployment", "app");
    assert_eq!(deployment["metadata"]["labels"]["chart"], "app-1.0.0");
    assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["image"], "upgauge.invalid/app:2");
}

#[test]
fn a_scenario_that_the_first_release_saved_still_passes() {
    let (workspace, saved) = (Workspace::new(), support::repository("fixtures/recordings/format-1/saved"));
    workspace.run(&format!("run {} --out out", saved.display())).exits(0);
    assert_eq!(workspace.result("out/saved-upgrade/default").checks.len(), 9);
}

#[test]
fn an_upgrade_that_grows_a_claim_cannot_be_rolled_back() {
    let workspace = Workspace::with_repository("rolls-back");
    let flags = "--rollback --no-fresh-install --no-second-render --no-canary";
    workspace.run(&format!("{UPGRADE} --chart chart {flags} --out out")).exits(1).says("on the way back");
    let result = workspace.result(CASE);
    let failed = result.checks.iter().filter(|it| it.verdict == Verdict::Fail).map(|it| it.name.as_str());
    assert_eq!(Vec::from_iter(failed), ["rolls-back"]);
}
