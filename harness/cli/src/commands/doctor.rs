//! `upgauge doctor`.

use upgauge_model::result::Exit;
use upgauge_tools::{Program, Toolbox};

use crate::args::Environment;
use crate::console;
use crate::failure::Failure;

/// It fails only if something that every run on this cluster needs cannot be had.
pub async fn run(environment: &Environment) -> Result<Exit, Failure> {
    let survey = Toolbox::new(environment.tool_options())?.survey().await;
    console::print(&format!("cache: {}", upgauge_tools::cache_dir()?.display()));
    let mut exit = Exit::AsExpected;
    for status in survey {
        let needed = environment
            .cluster
            .programs()
            .iter()
            .chain(&[Program::Flux, Program::HelmController])
            .any(|it| *it == status.program);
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
            None if needed => {
                exit = Exit::Broke;
                ("MISSING", status.advice)
            }
            None => ("missing, optional", status.advice),
        };
        console::print(&format!("{:24} {state:17} {detail}", status.program.name()));
    }
    Ok(exit)
}
