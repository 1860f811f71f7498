//! A run that starts from a snapshot finds what a fresh one finds, and a snapshot that cannot be trusted is not used.

mod support;

use std::path::PathBuf;

use support::{Workspace, check, repository};
use upgauge_model::recording::Event;
use upgauge_model::result::{CaseResult, Verdict};

fn snapshots(workspace: &Workspace, stage: &str) -> Vec<PathBuf> {
    let entries = workspace.path("cache/snapshots").join(stage).read_dir().into_iter().flatten();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "tar"))
        .collect()
}

fn findings(result: &CaseResult) -> Vec<(&str, Verdict, Vec<&str>)> {
    let checks = result.checks.iter();
    checks
        .map(|it| (it.name.as_str(), it.verdict, it.findings.iter().map(|it| it.object.as_str()).collect()))
        .collect()
}

#[test]
fn a_restored_run_has_the_whole_recording_and_the_same_findings_and_says_so() {
    let workspace = Workspace::with_repository("state-survives").with_own_snapshots();
    let upgrade =
        "upgrade --repo repo --chart chart --from old --to new --no-fresh-install --no-second-render --out";
    workspace.run(&format!("{upgrade} fresh")).exits(1);
    workspace.run(&format!("{upgrade} restored")).exits(1).says("restored from a snapshot");
    let [fresh, restored] =
        ["fresh", "restored"].map(|out| workspace.result(&format!("{out}/upgrade/default")));
    assert_eq!((fresh.restored.is_some(), restored.restored.is_some()), (false, true));
    assert_eq!(check(&restored, "state-survives").verdict, Verdict::Fail);
    assert_eq!(findings(&fresh), findings(&restored));
    workspace.run("compare fresh restored").exits(0);
    let steps = |out: &str| {
        let entries = workspace.recording(&format!("{out}/upgrade/default")).entries.into_iter();
        Vec::from_iter(
            entries
                .map(|it| it.event)
                .filter(|it| matches!(it, Event::StepStarted { .. } | Event::StepFinished { .. })),
        )
    };
    assert_eq!(steps("fresh"), steps("restored"));

    let started = std::fs::read(&snapshots(&workspace, "started")[0]).unwrap();
    assert!(!String::from_utf8_lossy(&started).contains("PRIVATE KEY"));
    workspace.run("clean --snapshots").exits(0).says("Snapshots removed: 2");
    assert!(snapshots(&workspace, "installed").is_empty());
}

/// Returns the result, and what was said.
fn run(workspace: &Workspace, flags: &str, out: &str) -> (CaseResult, String) {
    let scenario = repository("harness/cli/tests/data/restored.yaml");
    let said = workspace.run(&format!("run {} {flags} --out {out}", scenario.display())).exits(0).stderr;
    (workspace.result(&format!("{out}/restored/default")), said)
}

#[test]
fn a_damaged_snapshot_is_made_again_and_the_flag_uses_none() {
    let workspace = Workspace::new().with_own_snapshots();
    run(&workspace, "", "first");
    for file in ["started", "installed"].map(|stage| snapshots(&workspace, stage).remove(0)) {
        let whole = std::fs::read(&file).unwrap();
        std::fs::write(file, &whole[..whole.len() / 2]).unwrap();
    }
    assert!(run(&workspace, "", "damaged").0.restored.is_none());
    assert!(run(&workspace, "", "mended").0.restored.is_some());
    assert!(run(&workspace, "--no-snapshots", "flag").0.restored.is_none());
}

#[test]
fn an_old_version_that_a_restart_changes_is_installed_anew() {
    let workspace = Workspace::new().with_own_snapshots();
    run(&workspace, "--set drift=true", "first");
    let (result, said) = run(&workspace, "--set drift=true", "second");
    assert!(said.contains("ConfigMap/default/app is not as it was"), "{said}");
    assert!(result.restored.is_none());
    assert!(snapshots(&workspace, "installed").is_empty());
}
