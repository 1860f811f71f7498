//! `upgauge doctor`.

use upgauge_cluster::{ClusterKind, kind};
use upgauge_model::result::Exit;
use upgauge_tools::{Program, Toolbox};

use crate::args::Environment;
use crate::console;
use crate::failure::Failure;
use crate::run::prepare::needs_binary;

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
