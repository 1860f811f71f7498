//! The `upgauge` command.

mod args;
mod commands;
mod console;
mod failure;
mod library;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing_subscriber::EnvFilter;
use upgauge_model::result::Exit;

use crate::args::{Arguments, Command};
use crate::failure::Failure;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let filter = EnvFilter::try_from_env("UPGAUGE_LOG").unwrap_or_else(|_| EnvFilter::new("upgauge=warn"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .log_internal_errors(false)
        .init();
    upgauge_api::enable_tls();
    let outcome = tokio::runtime::Runtime::new().map_err(Failure::io("start")).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(arguments.command));
        // A read of the standard input cannot be cancelled, and must not keep the process.
        runtime.shutdown_background();
        outcome
    });
    let exit = outcome.unwrap_or_else(|failure| {
        console::note(&failure.to_string());
        failure.exit
    });
    ExitCode::from(exit.code())
}

async fn dispatch(command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Run(arguments) => commands::run::run(*arguments).await,
        Command::Check { case_dir, json } => commands::check::run(&case_dir, json),
        Command::List { scenarios } => commands::scenarios::list(&scenarios),
        Command::Lint { files } => commands::scenarios::lint(&files),
        Command::Init { dir } => commands::scenarios::init(&dir),
        Command::Schema => {
            console::print(&format!("{:#}", upgauge_model::scenario::schema()));
            Ok(Exit::AsExpected)
        }
        Command::Compare { reference, other } => commands::compare::run(&reference, &other),
        Command::Doctor(environment) => commands::doctor::run(&environment).await,
        Command::Clean => commands::clean::run().await,
        Command::Completions { shell } => {
            let mut script: Vec<u8> = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "upgauge", &mut script);
            console::print(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::AsExpected)
        }
        Command::Supervise => run::supervisor::supervise().await,
        Command::Fixture(fixture) => commands::fixture::run(fixture).await,
    }
}
