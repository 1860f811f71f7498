//! However a run ends, it leaves no process and no cluster, and what it recorded opens.

mod support;

use std::path::Path;
use std::time::Duration;

use nix::sys::signal::Signal;
use support::{Descendant, Running, Workspace, check, repository, until};
use upgauge_model::recording::{Ending, Event, Source};
use upgauge_model::result::Verdict;

const CASE: &str = "out/small/default";

fn small(flags: &str) -> String {
    format!("run {} --out out {flags}", repository("harness/cli/tests/data/small.yaml").display())
}

/// A run that has reached its soak, with all its processes, of which the first is the supervisor.
fn soaking(workspace: &Workspace, flags: &str) -> (Running, Vec<Descendant>) {
    let running = workspace.start(&small(flags));
    running.until_it_says(": soak");
    let processes = running.descendants();
    assert!(processes.len() >= 5, "a supervisor, a control plane and helm-controller: {processes:?}");
    (running, processes)
}

fn named<'a>(processes: &'a [Descendant], name: &str) -> &'a Descendant {
    processes.iter().find(|process| process.command.contains(name)).unwrap()
}

fn cluster_dir(processes: &[Descendant]) -> std::path::PathBuf {
    std::fs::read_link(format!("/proc/{}/cwd", named(processes, "--etcd-servers").id)).unwrap()
}

fn ending(workspace: &Workspace) -> Option<Ending> {
    match workspace.recording(CASE).entries.pop()?.event {
        Event::End(ending) => Some(ending),
        _ => None,
    }
}

#[test]
fn ctrl_c_leaves_no_process_and_a_readable_recording() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "--set soak=10h");
    let dir = cluster_dir(&processes);
    running.signal(Signal::SIGINT);
    assert_eq!(running.wait(), Some(130));
    assert!(!processes.iter().any(Descendant::is_alive) && !dir.exists());
    assert_eq!(ending(&workspace), Some(Ending::Interrupted));
    assert!(!workspace.result(CASE).holds.is_empty());
    workspace.run(&format!("check {CASE}")).exits(3);
}

#[test]
fn sigterm_while_the_cluster_starts_leaves_no_process() {
    let workspace = Workspace::new();
    let running = workspace.start(&small(""));
    let processes = until("the API server runs", || {
        Some(running.descendants()).filter(|all| all.iter().any(|it| it.command.contains("--etcd-servers")))
    });
    running.signal(Signal::SIGTERM);
    assert_eq!(running.wait(), Some(130));
    until("nothing runs", || (!processes.iter().any(Descendant::is_alive)).then_some(()));
    assert_eq!(ending(&workspace), Some(Ending::Interrupted));
}

#[test]
fn when_the_command_is_killed_its_supervisor_tidies_up() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "--set soak=10h");
    let dir = cluster_dir(&processes);
    running.signal(Signal::SIGKILL);
    until("nothing runs", || (!processes.iter().any(Descendant::is_alive)).then_some(()));
    assert!(!dir.exists());
    assert_eq!(ending(&workspace), Some(Ending::Interrupted));
}

#[test]
fn when_the_supervisor_is_killed_its_processes_go_and_clean_takes_the_rest() {
    let workspace = Workspace::with_own_clusters();
    let (running, processes) = soaking(&workspace, "--set soak=10h");
    let dir = cluster_dir(&processes);
    workspace.run("clean").exits(0).says("still running");
    processes[0].signal(Signal::SIGKILL);
    assert_eq!(running.wait(), Some(4));
    until("nothing runs", || (!processes.iter().any(Descendant::is_alive)).then_some(()));
    workspace.run(&format!("check {CASE}")).exits(3);
    assert!(dir.exists());
    workspace.run("clean").exits(0).says("removed");
    assert!(!dir.exists());
}

#[test]
fn keep_leaves_a_working_cluster_until_clean() {
    let workspace = Workspace::with_own_clusters();
    let output = workspace.run(&small("--keep")).exits(0);
    let kubeconfig = Path::new(
        output.stdout.lines().find_map(|line| line.trim().strip_prefix("export KUBECONFIG=")).unwrap(),
    );
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let client = runtime.block_on(upgauge_api::Client::from_kubeconfig(kubeconfig, "test")).unwrap();
    let releases =
        || runtime.block_on(client.list(&upgauge_api::resource::HELM_RELEASE)).map(|all| all.len()).ok();
    let while_kept = releases();
    workspace.run("clean").exits(0).says("removed");
    assert_eq!((while_kept, releases()), (Some(1), None));
    assert!(!kubeconfig.exists());
}

#[test]
fn an_api_server_that_dies_is_the_harness_s_failure() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "--set soak=10h --setup-retries 2");
    named(&processes, "--etcd-servers").signal(Signal::SIGKILL);
    assert_eq!(running.wait(), Some(4));
    assert!(!processes.iter().any(Descendant::is_alive));
    assert!(matches!(ending(&workspace), Some(Ending::Broke(why)) if why.contains("kube-apiserver")));
    assert!(!workspace.path(CASE).join("setup-failure-1").exists(), "only setting up is retried");
}

#[test]
fn a_cluster_that_cannot_start_is_tried_again_as_often_as_asked() {
    let workspace = Workspace::new();
    workspace.write("etcd", "#!/bin/sh\n[ \"$1\" = --version ] && echo 'etcd Version: 3.4.16' && exit\necho no disk today\nexit 1\n");
    std::fs::set_permissions(workspace.path("etcd"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    workspace.run(&small("--tool etcd=./etcd --setup-retries 1")).exits(4).says("no disk today");
    assert!(workspace.path(CASE).join("setup-failure-1/recording.jsonl").exists());
    assert!(!workspace.path(CASE).join("setup-failure-2").exists());
}

#[test]
fn a_paused_harness_makes_the_case_inconclusive() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "--set soak=8m");
    processes[0].signal(Signal::SIGSTOP);
    // The pause is the fault.
    std::thread::sleep(Duration::from_secs(10));
    processes[0].signal(Signal::SIGCONT);
    assert_eq!(running.wait(), Some(3));
    assert!(
        workspace
            .recording(CASE)
            .entries
            .iter()
            .any(|it| matches!(it.event, Event::Gap { source: Source::Recorder, .. }))
    );
}

#[test]
fn stalled_metrics_make_a_hold_check_inconclusive_and_no_other() {
    let workspace = Workspace::new();
    workspace.run(&small("--set pause=controller --set soak=4m")).exits(3);
    let result = workspace.result(CASE);
    assert_eq!(
        [check(&result, "quick").verdict, check(&result, "polite").verdict],
        [Verdict::Inconclusive, Verdict::Pass]
    );
}
