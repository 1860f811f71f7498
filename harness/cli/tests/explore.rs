//! `upgauge explore` on a real cluster. What it decides is tested on recordings, in `harness/explore`.

mod support;

use upgauge_explore::summary::Summary;

use self::support::{Workspace, repository};

#[test]
fn a_quota_deadlock_is_found_and_written_as_a_scenario_that_fails_and_blocks_the_gate() {
    let workspace = Workspace::new();
    let scenario = repository("harness/cli/tests/data/explore/quota");
    workspace.run(&format!("explore {} --runs 2 --out out", scenario.display())).exits(1).says("FINDING 1");
    let summary: Summary =
        serde_json::from_slice(&std::fs::read(workspace.path("out/explore.json")).unwrap()).unwrap();
    let [finding] = &summary.findings[..] else { panic!("{summary:#?}") };
    assert_eq!((finding.check.as_str(), finding.reproduced, finding.tries), ("converged", 3, 3));
    assert_eq!((summary.runs, finding.perturbations.len()), (2, 1));
    workspace.run("gate out --out gate").exits(1).says("quota-finding-1");

    std::fs::rename(workspace.path("out").join(&finding.scenario), workspace.path("moved")).unwrap();
    workspace.run("run moved --out again").exits(1).says("exceeded quota");
}

#[test]
fn what_cannot_be_explored_is_refused_before_any_cluster_starts() {
    let workspace = Workspace::new();
    workspace.write("used/explore.json", "{}");
    let small = repository("harness/cli/tests/data/small.yaml");
    for (arguments, cause) in [
        ("worker-hold", "choose one with --case: sync-late, sync-never, sync-first"),
        ("worker-hold --case sync-frist", "--case sync-frist: no such name"),
        ("worker-hold --case sync-first --set too=1", "--set too: no such name"),
        ("worker-hold --case sync-first --from v1", "cannot be used with"),
        ("worker-hold --case sync-first --runs 0", "--runs"),
        ("worker-hold --case sync-first --keep", "a cluster for each variant"),
        ("worker-hold --case sync-first --out used", "it has `explore.json` already"),
        (small.to_str().unwrap(), "give that step `as: upgrade`"),
    ] {
        workspace.run(&format!("explore {arguments}")).exits(2).says(cause);
    }
    assert!(!workspace.path("upgauge-out").exists());
}
