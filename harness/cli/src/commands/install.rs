//! `upgauge doctor --install`.

use upgauge_tools::{Program, Toolbox};

use crate::args::Environment;
use crate::console;
use crate::failure::Failure;
use crate::run::signals::Signals;

/// With no programs named, it installs every one that has a source.
pub async fn run(environment: &Environment, programs: &[Program]) -> Result<(), Failure> {
    let mut signals = Signals::listen()?;
    let toolbox = Toolbox::new(environment.tool_options())?;
    for status in toolbox.statuses(Program::KNOWN).await {
        if programs.contains(&status.program) || (programs.is_empty() && status.obtainable) {
            tokio::select! {
                installed = toolbox.ensure(status.program, &console::note) => drop(installed?),
                () = signals.next() => return Err(Failure::interrupted()),
            }
        }
    }
    Ok(())
}
