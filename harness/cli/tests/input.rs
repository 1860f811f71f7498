//! Bad input is refused with its place and its cause, before anything is installed or started.

mod support;

use support::{Output, Workspace};

const SOUND: &str = "\
upgauge: 1
name: mine
timeScale: 60
platform: reference
steps:
  - deploy: 1.1.0
checks:
  - name: quick
    hold: {release: cozy-system/network, longest: 5m}
";

/// Runs with an empty cache, which must stay empty.
fn refused(scenario: &str, line: &str) -> Output {
    let workspace = Workspace::new();
    workspace.write("mine.yaml", scenario).write("taken/plan.json", "earlier");
    let output = Output::of(workspace.command(line).env("UPGAUGE_CACHE", workspace.path("cache"))).exits(2);
    assert!(!workspace.path("cache").exists() && !workspace.path("upgauge-out").exists());
    assert_eq!(std::fs::read_to_string(workspace.path("taken/plan.json")).unwrap(), "earlier");
    output
}

#[test]
fn the_sound_scenario_and_every_shipped_one_lint() {
    let workspace = Workspace::new();
    workspace.write("mine.yaml", SOUND).run("lint mine.yaml").exits(0);
    workspace.run("list").exits(0).says("worker-hold").says("control: fails worker-hold, sync-latency");
}

#[test]
fn a_misspelt_key() {
    refused(&SOUND.replace("longest", "longset"), "run mine.yaml")
        .says("mine.yaml:9:")
        .says("longset")
        .says("longest");
}

#[test]
fn an_unknown_version() {
    refused(&SOUND.replace("1.1.0", "9.9.9"), "run mine.yaml")
        .says("mine.yaml:6:")
        .says("9.9.9")
        .says("1.3.0");
    refused(SOUND, "run worker-hold --set to=9.9.9").says("scenario.yaml:").says("9.9.9");
}

#[test]
fn a_missing_file() {
    refused(&SOUND.replace("deploy: 1.1.0", "apply: gone.yaml"), "run mine.yaml")
        .says("mine.yaml:6:")
        .says("gone.yaml");
    refused(SOUND, "run theirs.yaml").says("theirs.yaml: there is no such file");
    refused(SOUND, "check nowhere").says("nowhere/recording.jsonl");
    refused(SOUND, "run mine.yaml --helm-controller ./nothing").says("nothing");
}

#[test]
fn a_name_that_no_scenario_has() {
    refused(SOUND, "run worker-hold --case sync-lat").says("--case sync-lat").says("sync-late");
    refused(SOUND, "run worker-hold --set too=1.2.0").says("--set too").says("from, to");
}

#[test]
fn a_scale_that_flux_cannot_keep_up_with() {
    refused(SOUND, "run worker-hold --time-scale 120").says("largest").says("60");
}

#[test]
fn a_folder_that_holds_a_run() {
    refused(SOUND, "run mine.yaml --out taken").says("holds a run already");
}

#[test]
fn init_writes_a_sound_scenario_and_overwrites_nothing() {
    let workspace = Workspace::new();
    workspace.run("init shop").exits(0);
    workspace.run("lint shop").exits(0);
    workspace.write("shop/release.yaml", "mine").run("init shop").exits(2).says("nothing was written");
    assert_eq!(std::fs::read_to_string(workspace.path("shop/release.yaml")).unwrap(), "mine");
}

#[test]
fn a_shard_with_no_case_is_inconclusive_and_still_writes_the_whole_plan() {
    let workspace = Workspace::new();
    workspace.run("run worker-hold --shard 4/4 --out out").exits(3);
    assert!(std::fs::read_to_string(workspace.path("out/plan.json")).unwrap().contains("sync-first"));
}

#[test]
fn doctor_says_what_is_missing_and_how_to_get_it() {
    let workspace = Workspace::new();
    let mut doctor = workspace.command("doctor");
    doctor
        .env_clear()
        .env("PATH", "")
        .env("UPGAUGE_NO_REGISTRY", "1")
        .env("UPGAUGE_CACHE", workspace.path("cache"));
    Output::of(&mut doctor).exits(4).says("MISSING").says("micromamba");
}
