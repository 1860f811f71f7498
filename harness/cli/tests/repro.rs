//! What `upgauge repro` finds in a case's folder. The case is skipped, so no cluster starts.

mod support;

use std::fs;
use std::process::Command;

use crate::support::Workspace;

#[test]
fn a_saved_upgrade_leaves_no_secret_with_the_run_and_an_edit_to_it_is_named() {
    let workspace = Workspace::new();
    workspace
        .write("repo/chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n")
        .write("values.yaml", "password: hunter2\n");
    assert!(
        Command::new("git").args(["init", "--quiet"]).arg(workspace.path("repo")).status().unwrap().success()
    );
    workspace.run("upgrade --repo repo --chart chart --values values.yaml --from WORKTREE --to WORKTREE --dry-run --save saved").exits(3);
    let scenario = fs::read_to_string(workspace.path("saved/scenario.yaml")).unwrap();
    workspace.write("saved/scenario.yaml", format!("needs: upstream\n{scenario}"));
    workspace.run("run saved --helm-controller stand-in --out out");

    let stored = fs::read_to_string(workspace.path("out/upgrade/default/inputs.json")).unwrap();
    assert!(stored.len() < 1000 && !stored.contains("hunter2"), "{stored}");
    let same = workspace.run("repro out/upgrade/default --out same").says("The verdict recurred");
    assert!(!same.stdout.contains("an input differs"), "{}", same.stdout);
    workspace.write("saved/to/charts/default/app/values.yaml", "edited: true\n");
    workspace
        .run("repro out/upgrade/default --out edited")
        .says("an input differs")
        .says("saved/scenario.yaml");
}
