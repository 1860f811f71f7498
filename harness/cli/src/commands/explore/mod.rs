//! `upgauge explore`: runs variants of an upgrade, and writes those that do harm as scenarios.

mod folder;
mod inquiry;
mod lab;
mod search;
mod subject;

use std::num::NonZeroUsize;

use tokio::sync::watch;
use upgauge_explore::summary;
use upgauge_model::result::Exit;
use upgauge_tools::Toolbox;

use self::lab::Lab;
use super::upgrade;
use crate::args;
use crate::console;
use crate::failure::Failure;
use crate::run::signals::Signals;
use crate::run::{self, Pool};

pub const EXAMPLES: &str = "\
Examples:
  upgauge explore my-upgrade/ --runs 30 --seed 7
  upgauge explore worker-hold --case sync-first --shard 1/2 --out out/1
  upgauge explore --chart charts/app --from v1.4.0 --time-scale 10

Without a scenario, it takes the arguments of `upgauge upgrade`.";

/// Those of `upgrade` that mean nothing for a scenario.
const ONLY_FOR_UPGRADE: [&str; 29] = [
    "repo",
    "path",
    "only",
    "chart",
    "values",
    "namespace",
    "from",
    "to",
    "stubs",
    "source",
    "waivers",
    "mirror",
    "offline",
    "auto_stubs",
    "changed",
    "name",
    "config",
    "no_config",
    "no_canary",
    "no_second_render",
    "no_fresh_install",
    "rollback",
    "nodes",
    "real",
    "fail_on_warning",
    "save",
    "stuck_imports",
    "slow_source",
    "kill_controller",
];

#[derive(clap::Args)]
pub struct Explore {
    /// A built-in name, a file, or a folder that holds one scenario
    #[arg(value_name = "SCENARIO|FILE|DIR", conflicts_with_all = ONLY_FOR_UPGRADE)]
    scenario: Option<String>,
    /// The scenario's case, if it has several
    #[arg(long, value_name = "NAME", requires = "scenario")]
    case: Option<String>,
    /// Set a parameter of the scenario; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "scenario", value_parser = args::pair::<String, String>)]
    set: Vec<(String, String)>,
    /// Try at most this many variants, in all shards together
    #[arg(long, value_name = "N", default_value = "30")]
    runs: NonZeroUsize,
    /// Another seed tries variants that are about as likely in another order
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// Try only the I-th of N parts of the variants, counted from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = args::shard)]
    shard: (u32, u32),
    #[command(flatten)]
    upgrade: upgrade::Arguments,
}

pub async fn run(arguments: Explore) -> Result<Exit, Failure> {
    if arguments.upgrade.execution.keep {
        return Err(Failure::input(
            "--keep would leave a cluster for each variant; give it to `upgauge run` with a finding",
        ));
    }
    let out = run::out_dir(arguments.upgrade.execution.out.as_deref())?;
    if let Some(name) =
        [summary::FILE, lab::VARIANTS, lab::RUNS, inquiry::FINDINGS].iter().find(|it| out.join(it).exists())
    {
        return Err(Failure::input(format!(
            "--out {}: it has `{name}` already; name another folder",
            out.display()
        )));
    }
    let subject = subject::of(&arguments, &out).await?;
    if arguments.upgrade.dry_run {
        console::print("Nothing ran, so there is no verdict.");
        return Ok(Exit::Inconclusive);
    }
    Toolbox::new(subject.execution.environment.tool_options())?;
    let upgauge = std::env::current_exe().map_err(Failure::io("find this program"))?;
    let (mut signals, interrupted) = (Signals::listen()?, watch::Sender::<bool>::default());
    let pool = Pool::new(&subject.execution, &upgauge, interrupted.subscribe())?;
    let lab = Lab::new(pool, subject.base, subject.folder, &subject.execution, &out)?;
    let listen = async {
        signals.next().await;
        interrupted.send_replace(true);
        std::future::pending().await
    };
    tokio::select! {
        exit = search::run(lab, &arguments) => exit,
        never = listen => never,
    }
}
