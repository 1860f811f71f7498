//! The case of `data/small.yaml`, to which tests do things while it soaks.

use upgauge_model::recording::{Ending, Event};

use super::{Descendant, Running, Workspace, repository};

pub const CASE: &str = "out/small/default";
/// In the API server's command line alone.
pub const API_SERVER: &str = "--etcd-servers";

pub fn small(flags: &str) -> String {
    format!("run {} --out out {flags}", repository("harness/cli/tests/data/small.yaml").display())
}

/// A run that has reached its soak, with all its processes, of which the first is the supervisor.
pub fn soaking(workspace: &Workspace, flags: &str) -> (Running, Vec<Descendant>) {
    let running = workspace.start(&small(flags));
    running.until_it_says(": soak");
    let processes = running.descendants();
    assert!(processes.len() >= 5, "a supervisor, a control plane and helm-controller: {processes:?}");
    (running, processes)
}

pub fn named<'a>(processes: &'a [Descendant], name: &str) -> &'a Descendant {
    processes.iter().find(|process| process.command.contains(name)).unwrap()
}

pub fn ending(workspace: &Workspace) -> Option<Ending> {
    match workspace.recording(CASE).entries.pop()?.event {
        Event::End(ending) => Some(ending),
        _ => None,
    }
}
