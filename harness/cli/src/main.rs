//! The `upgauge` command.

mod args;
mod commands;
mod console;
mod failure;
mod files;
mod library;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use futures::future::LocalBoxFuture;
use tracing_subscriber::EnvFilter;
use upgauge_model::result::Exit;

use crate::args::{Arguments, Command};
use crate::failure::Failure;

/// A recording becomes millions of small allocations, for which this takes less time and room than glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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

/// Runs another command of upgauge in this process. It is boxed because commands call it.
fn run_words(words: &[String]) -> LocalBoxFuture<'_, Result<Exit, Failure>> {
    Box::pin(async move { dispatch(Arguments::from_words(words)?.command).await })
}

async fn dispatch(command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Run(arguments) => commands::run::run(*arguments).await,
        Command::Upgrade(arguments) => commands::upgrade::run(*arguments).await,
        Command::Explore(arguments) => commands::explore::run(*arguments).await,
        Command::Observe(arguments) => commands::observe::run(&arguments).await,
        Command::Check { case_dir, json } => commands::check::run(&case_dir, json),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Gate(arguments) => commands::gate::run(&arguments),
        Command::Resolve(arguments) => commands::resolve::run(&arguments),
        Command::Repro(arguments) => commands::repro::run(&arguments).await,
        Command::Bisect(arguments) => commands::bisect::run(&arguments).await,
        Command::List { scenarios, json } => commands::scenarios::list(&scenarios, json),
        Command::Lint { files } => commands::scenarios::lint(&files),
        Command::Init { dir } => commands::scenarios::init(&dir),
        Command::Schema { config } => commands::scenarios::schema(config),
        Command::Compare { reference, other } => commands::compare::run(&reference, &other),
        Command::Doctor { install, environment } => {
            if let Some(programs) = &install {
                commands::install::run(&environment, programs).await?;
            }
            commands::doctor::run(&environment, install.is_some()).await
        }
        Command::Clean { snapshots } => commands::clean::run(snapshots).await,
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
