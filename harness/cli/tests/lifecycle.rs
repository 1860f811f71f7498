//! However a run ends, it leaves no process and no cluster, and what it recorded opens.

mod support;

use std::path::Path;

use nix::sys::signal::Signal;
use support::small::{API_SERVER, CASE, ending, named, small, soaking};
use support::{Descendant, Running, Workspace, until};
use upgauge_model::recording::Ending;

fn cluster_dir(processes: &[Descendant]) -> std::path::PathBuf {
    std::fs::read_link(format!("/proc/{}/cwd", named(processes, API_SERVER).id)).unwrap()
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

/// Sends each of the signals to a run of its own, once that has `reached` a stage.
fn interrupt_each(reached: impl Fn(&Running)) {
    for (signal, code) in [(Signal::SIGINT, Some(130)), (Signal::SIGTERM, Some(130)), (Signal::SIGKILL, None)]
    {
        let workspace = Workspace::with_own_clusters();
        let running = workspace.start(&small("--set soak=10h"));
        reached(&running);
        let processes = running.descendants();
        running.signal(signal);
        assert_eq!(running.wait(), code, "{signal}");
        until("nothing runs", || (!processes.iter().any(Descendant::is_alive)).then_some(()));
        assert_eq!(std::fs::read_dir(workspace.path("cache/clusters")).unwrap().count(), 0, "{signal}");
        assert_eq!(ending(&workspace), Some(Ending::Interrupted), "{signal}");
        workspace.run(&format!("check {CASE}")).exits(3);
    }
}

#[test]
fn a_signal_while_the_control_plane_starts_leaves_nothing() {
    interrupt_each(|running| {
        until("the API server runs", || {
            running.descendants().into_iter().find(|it| it.command.contains(API_SERVER))
        });
    });
}

#[test]
fn a_signal_while_flux_is_installed_leaves_nothing() {
    interrupt_each(|running| running.until_it_says("installing Flux"));
}

#[test]
fn a_signal_during_a_step_leaves_nothing() {
    interrupt_each(|running| running.until_it_says(": soak"));
}

#[test]
fn a_signal_during_the_teardown_leaves_nothing() {
    let workspace = Workspace::new();
    let (running, processes) = soaking(&workspace, "");
    let dir = cluster_dir(&processes);
    // A command that is held still cannot end before its signal comes.
    running.signal(Signal::SIGSTOP);
    until("the recording has ended", || ending(&workspace));
    running.signal(Signal::SIGKILL);
    until("nothing runs", || (!processes.iter().any(Descendant::is_alive)).then_some(()));
    assert!(!dir.exists());
    workspace.run(&format!("check {CASE}")).exits(0);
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
