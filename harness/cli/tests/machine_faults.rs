//! A fault of the machine is never blamed on the platform, and never lets a check pass unseen.

mod support;

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use support::load::Load;
use support::small::{CASE, small, soaking};
use support::{BINARY, Output, Running, Workspace, check};
use upgauge_model::recording::Event;
use upgauge_model::result::Verdict;

const NOBODY: u32 = 65534;

fn is_root() -> bool {
    std::fs::metadata("/proc/self").unwrap().uid() == 0
}

#[track_caller]
fn assert_undecided(workspace: &Workspace, running: Running, cause: &str) {
    assert_eq!(running.wait(), Some(3));
    let result = workspace.result(CASE);
    assert!(result.checks.iter().all(|check| check.verdict == Verdict::Inconclusive), "{:#?}", result.checks);
    assert!(check(&result, "polite").message.contains(cause), "{:#?}", result.checks);
}

#[test]
fn a_paused_harness_makes_the_case_inconclusive() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "--set soak=8m");
    processes[0].signal(Signal::SIGSTOP);
    // The pause is the fault.
    std::thread::sleep(Duration::from_secs(10));
    processes[0].signal(Signal::SIGCONT);
    assert_undecided(&workspace, running, "it was paused");
}

#[test]
fn a_starved_machine_makes_the_case_inconclusive() {
    let workspace = Workspace::new();
    let running = workspace.start(&small("--set soak=8m"));
    running.until_it_says("step 1/");
    let _load = Load::of(24 * std::thread::available_parallelism().unwrap().get());
    assert_undecided(&workspace, running, "the machine is starved");
    let slow = |event: &Event| matches!(event, Event::Slow { slowdown } if *slowdown > 6.0);
    assert!(workspace.recording(CASE).entries.iter().any(|entry| slow(&entry.event)));
}

#[test]
fn on_a_busy_machine_the_fresh_install_ends_before_the_upgrade_begins() {
    let workspace = Workspace::with_repository("clean-chart");
    let running =
        workspace.start("upgrade --repo repo --chart chart --from old --to new --no-snapshots --out out");
    running.until_it_says("step 1/");
    let _load = Load::of(5 * std::thread::available_parallelism().unwrap().get());
    running.until_it_says("finishing the fresh install");
    running.signal(Signal::SIGINT);
    assert_eq!(running.wait(), Some(130));
}

/// The small case, in which only upgauge's wall clock is off, by what the file `offset` says.
fn with_faked_clock(workspace: &Workspace, flags: &str) -> Running {
    let library =
        Output::of(Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"])).exits(0);
    let mut command = workspace.command(&small(flags));
    command.env("LD_PRELOAD", library.stdout.trim()).env("FAKETIME_TIMESTAMP_FILE", workspace.path("offset"));
    // With faked times on its files, upgauge would take its cache for damaged.
    command.envs([
        ("FAKETIME_CACHE_DURATION", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ("NO_FAKE_STAT", "1"),
    ]);
    Running::of(&mut command)
}

#[test]
fn a_jump_of_the_wall_clock_makes_the_case_inconclusive() {
    for jump in ["+1h", "-1h"] {
        let workspace = Workspace::new();
        workspace.write("offset", "+0\n").write("jumped", format!("{jump}\n"));
        let running = with_faked_clock(&workspace, "--set soak=4m");
        running.until_it_says(": soak");
        std::fs::rename(workspace.path("jumped"), workspace.path("offset")).unwrap();
        assert_undecided(&workspace, running, &format!("the wall clock jumped by {}3600", &jump[..1]));
    }
}

#[test]
fn a_log_whose_clock_is_behind_has_a_gap() {
    let workspace = Workspace::new();
    workspace.write("offset", "+8\n");
    assert_eq!(with_faked_clock(&workspace, "--set soak=6m --set again=true").wait(), Some(3));
    assert_eq!(check(&workspace.result(CASE), "quick").verdict, Verdict::Inconclusive);
    let late = |event: &Event| matches!(event, Event::Gap { reason, .. } if reason.contains("came late"));
    assert!(workspace.recording(CASE).entries.iter().any(|entry| late(&entry.event)));
}

/// Runs a case whose last steps fill a small disk, which only that run sees, and then checks its recording.
fn fill(folder: &str) -> Output {
    let workspace = Workspace::with_own_clusters();
    std::fs::create_dir(workspace.path(folder)).unwrap();
    let scenario = format!(
        "upgauge: 1\nname: full\nsteps:\n\
         - exec: [sh, -c, 'head -c 300M /dev/zero >{folder}/filler || true']\n\
         - apply: {{create: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: late}}}}}}\n\
         - soak: 10s\n\
         checks: [{{name: quiet, count: {{writes: all, max: 100000}}}}]\n"
    );
    workspace.write("full.yaml", scenario);
    let script = format!(
        "mount -t tmpfs -o size=300M tmpfs {folder} || exit\n\
         \"$0\" run full.yaml --out out; echo run=$?; \"$0\" check out/full/default; echo check=$?"
    );
    let mut command = Command::new("unshare");
    command.args((!is_root()).then_some("--map-root-user")).args(["--mount", "sh", "-c", &script, BINARY]);
    Output::of(command.current_dir(workspace.path("")).env("UPGAUGE_CACHE", workspace.path("cache"))).exits(0)
}

#[test]
fn when_the_disk_of_the_results_fills_the_run_breaks_and_its_recording_opens() {
    fill("out").says("No space left").says("run=4").says("cut short").says("check=3");
}

#[test]
fn when_the_disk_of_the_cluster_fills_the_run_breaks() {
    fill("cache/clusters").says("is full").says("run=4").says("check=4");
}

#[test]
fn runs_side_by_side_keep_to_their_own_clusters() {
    let [first, second] = [Workspace::new(), Workspace::new()];
    let (earlier, _) = soaking(&first, "--set soak=10h --set greeting=goodbye");
    second.run(&small("")).exits(0);
    earlier.signal(Signal::SIGINT);
    assert_eq!(earlier.wait(), Some(130));
    assert!(check(&first.result(CASE), "polite").message.contains("did not come to satisfy"));
}

#[test]
fn a_user_who_is_not_root_can_run_a_case() {
    let workspace = Workspace::new();
    // That user may not be able to reach the checkout or the cache.
    let mut copy = Command::new("cp");
    copy.args(["-rL", BINARY]).arg(support::repository("harness/cli/tests/data"));
    let mut command = Command::new(workspace.path("upgauge"));
    command.args(["run", "data/small.yaml", "--out", "out"]);
    for name in ["etcd", "kube-apiserver", "kube-controller-manager", "flux", "helm-controller"] {
        let program = workspace.program(name);
        let own = format!("./{}", program.file_name().unwrap().display());
        copy.arg(program);
        match name {
            "helm-controller" => command.args(["--helm-controller", &own]),
            _ => command.args(["--tool", &format!("{name}={own}")]),
        };
    }
    Output::of(copy.arg(workspace.path(""))).exits(0);
    if is_root() {
        Output::of(Command::new("chown").args(["-R", &NOBODY.to_string()]).arg(workspace.path(""))).exits(0);
        command.uid(NOBODY).gid(NOBODY);
    }
    Output::of(command.env_clear().env("HOME", workspace.path("")).current_dir(workspace.path(""))).exits(0);
    assert_ne!(std::fs::metadata(workspace.path(CASE).join("recording.jsonl")).unwrap().uid(), 0);
}
