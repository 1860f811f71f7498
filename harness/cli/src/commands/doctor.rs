//! `upgauge doctor`.

use upgauge_cluster::{ClusterKind, kind};
use upgauge_model::result::Exit;
use upgauge_tools::{Program, Toolbox};

use crate::args::Environment;
use crate::console;
use crate::failure::Failure;
use crate::run::prepare::needs_binary;

/// What kind's documentation asks for. Below these, a kubelet or a pod fails with "too many open files".
const INOTIFY: [(&str, u64); 2] = [("max_user_instances", 512), ("max_user_watches", 524_288)];

/// It fails only if something that every run on this cluster needs cannot be had.
/// When `installing` ahead of a run, the Docker engine need not be up yet.
pub async fn run(environment: &Environment, installing: bool) -> Result<Exit, Failure> {
    let (toolbox, cluster) = (Toolbox::new(environment.tool_options())?, environment.cluster);
    let all = cluster.programs().iter().copied().chain([Program::Flux, Program::HelmController]);
    let needed: Vec<Program> = all.filter(|&program| needs_binary(cluster, &toolbox, program)).collect();
    let statuses = toolbox.statuses(Program::KNOWN).await;
    console::print(&format!("cache: {}", upgauge_tools::cache_dir()?.display()));
    let mut exit = Exit::AsExpected;
    for status in statuses {
        let (state, detail) = match &status.found {
            Some(tool) => (
                "ready",
                format!(
                    "{} ({}) at {}",
                    tool.component.version,
                    tool.component.fidelity,
                    tool.path.display()
                ),
            ),
            None if status.obtainable => ("on first use", status.advice),
            None if needed.contains(&status.program) => {
                exit = Exit::Broke;
                ("MISSING", status.advice)
            }
            None => ("missing, optional", status.advice),
        };
        row(status.program.name(), state, &detail);
    }
    if cluster == ClusterKind::Kind && !installing {
        for (name, wanted) in INOTIFY {
            let (state, detail) =
                inotify(name, wanted, std::fs::read_to_string(format!("/proc/sys/fs/inotify/{name}")).ok());
            row(name, state, &detail);
        }
        match kind::engine().await {
            Ok(version) => row("docker", "ready", &version),
            Err(error) => {
                exit = Exit::Broke;
                row("docker", "MISSING", &error.to_string());
            }
        }
    }
    Ok(exit)
}

fn row(name: &str, state: &str, detail: &str) {
    console::print(&format!("{name:24} {state:17} {detail}"));
}

/// A low limit may do for one small cluster, so it is no reason to fail.
fn inotify(name: &str, wanted: u64, limit: Option<String>) -> (&'static str, String) {
    match limit.and_then(|it| it.trim().parse::<u64>().ok()) {
        Some(limit) if limit >= wanted => ("ready", limit.to_string()),
        Some(limit) => {
            ("low", format!("{limit}; if a node does not start, run: sudo sysctl fs.inotify.{name}={wanted}"))
        }
        None => ("unknown", format!("fs.inotify.{name} cannot be read")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_low_inotify_limit_comes_with_its_cure() {
        assert_eq!(inotify("max_user_instances", 512, Some("512\n".into())).0, "ready");
        let (state, detail) = inotify("max_user_instances", 512, Some("128\n".into()));
        assert!(state == "low" && detail.ends_with("sysctl fs.inotify.max_user_instances=512"), "{detail}");
    }
}
