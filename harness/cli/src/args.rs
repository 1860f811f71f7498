//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, Parser, Subcommand};
use upgauge_cluster::ClusterKind;
use upgauge_tools::{HelmController, Options, Program};

use crate::commands::fixture::Fixture;
use crate::failure::Failure;

const EXIT_CODES: &str = "\
Exit codes:
  0    every case passed, and every control failed as it must
  1    a check failed, or a control passed
  2    invalid input
  3    inconclusive, or nothing ran
  4    the harness or its environment broke
  130  interrupted";

const RUN_EXAMPLES: &str = "\
Examples:
  upgauge run worker-hold
  upgauge run worker-hold --case sync-first --set to=1.2.0 --keep
  upgauge run my-scenarios/ --helm-controller upstream --shard 1/2 --out out/1";

/// Tests what an upgrade does to a platform built on Kubernetes, Flux and Helm.
#[derive(Parser)]
#[command(name = "upgauge", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run scenarios, each case on a new cluster, and judge them
    #[command(after_help = RUN_EXAMPLES)]
    Run(Box<Run>),
    /// Test the upgrade of your own Flux repository or Helm chart, with no scenario
    #[command(after_help = crate::commands::upgrade::EXAMPLES)]
    Upgrade(Box<crate::commands::upgrade::Arguments>),
    /// Search for the orders, prior states and faults under which an upgrade does harm
    #[command(after_help = crate::commands::explore::EXAMPLES)]
    Explore(Box<crate::commands::explore::Explore>),
    /// Read a live cluster: list what would hold a worker, or record and judge an upgrade
    #[command(after_help = crate::commands::observe::EXAMPLES)]
    Observe(crate::commands::observe::Arguments),
    /// Judge a recording again, with no cluster
    #[command(after_help = "Example:\n  upgauge check out/worker-hold/sync-late")]
    Check {
        /// The folder that holds recording.jsonl
        case_dir: PathBuf,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Merge runs into one release decision, and write its reports
    #[command(after_help = crate::commands::gate::EXAMPLES)]
    Gate(crate::commands::gate::Arguments),
    /// Print the release that `previous-patch` or `previous-minor` stands for
    #[command(after_help = crate::commands::resolve::EXAMPLES)]
    Resolve(crate::commands::resolve::Arguments),
    /// Run a case again from its folder alone, and say whether its verdict recurs
    #[command(after_help = "Example:\n  upgauge repro nightly/worker-hold/sync-first --keep")]
    Repro(crate::commands::repro::Arguments),
    /// Find the first version or commit at which a check's verdict changes
    #[command(after_help = crate::commands::bisect::EXAMPLES)]
    Bisect(crate::commands::bisect::Arguments),
    /// Write one case as an HTML page with its timeline; the exit code is that of `check`
    #[command(after_help = "Example:\n  upgauge report out/worker-hold/sync-late")]
    Report(crate::commands::report::Arguments),
    /// List scenarios with their cases and parameters
    List {
        /// Built-in names, files or folders [default: every built-in scenario]
        #[arg(value_name = "SCENARIO|FILE|DIR")]
        scenarios: Vec<String>,
        /// Print the cases as JSON
        #[arg(long)]
        json: bool,
    },
    /// Report every problem in scenario files or an upgauge.yaml, with no cluster
    Lint {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
    },
    /// Write a small scenario to start from
    Init {
        /// A new folder, whose name becomes the scenario's
        #[arg(default_value = "my-upgrade")]
        dir: PathBuf,
    },
    /// Print the JSON Schema of scenario and platform files
    Schema {
        /// Print that of upgauge.yaml instead
        #[arg(long)]
        config: bool,
    },
    /// Say whether two runs agree in their verdicts, attempts and holds
    Compare {
        /// The run that is taken to be right
        reference: PathBuf,
        other: PathBuf,
    },
    /// Say which programs are there, which are missing, and how to get them
    Doctor {
        /// Install these programs first, or all that can be had, so that later runs need no network
        #[arg(long, value_name = "PROGRAM", num_args = 0..)]
        install: Option<Vec<Program>>,
        #[command(flatten)]
        environment: Environment,
    },
    /// Remove the clusters that --keep left up, and what killed runs left behind
    Clean {
        /// Remove the snapshots too, of which some hold your Secrets
        #[arg(long)]
        snapshots: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = crate::run::supervisor::SUBCOMMAND, hide = true)]
    Supervise,
    #[command(name = upgauge_runner::fixtures::SUBCOMMAND, hide = true, subcommand)]
    Fixture(Fixture),
}

#[derive(Args)]
pub struct Run {
    /// Built-in names, files or folders [default: every built-in scenario]
    #[arg(value_name = "SCENARIO|FILE|DIR")]
    pub scenarios: Vec<String>,
    /// Run only the cases of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    pub case: Vec<String>,
    /// Set a parameter in every case; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair::<String, String>)]
    pub set: Vec<(String, String)>,
    /// Divide timeouts, delays and budgets by this [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = time_scale)]
    pub time_scale: Option<f64>,
    /// Run only the I-th of N parts of the cases, counted from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    pub shard: (u32, u32),
    #[command(flatten)]
    pub execution: Execution,
}

#[derive(Args, Clone)]
pub struct Execution {
    /// How many cases to run at once [default: for every two cores, one on kind and three on local, or up to five while the machine has room]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The folder for the results, which must not hold a run [default: upgauge-out/DATE-TIME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Leave each cluster up, and print its kubeconfig
    #[arg(long)]
    pub keep: bool,
    /// Try a case again, this often, if its cluster broke before the first step
    #[arg(long, value_name = "N", default_value = "0", conflicts_with = "keep")]
    pub setup_retries: u32,
    /// Start each cluster from nothing and install the old version anew; keep no snapshot
    #[arg(long, env = "UPGAUGE_NO_SNAPSHOTS", value_parser = clap::builder::FalseyValueParser::new())]
    pub no_snapshots: bool,
    #[command(flatten)]
    pub environment: Environment,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Cluster and programs")]
pub struct Environment {
    /// `local` runs a control plane as processes; `kind` needs Docker
    #[arg(long, value_name = "local|kind", default_value = "local")]
    pub cluster: ClusterKind,
    /// `auto` falls back on the stand-in if upstream's release cannot be had
    #[arg(
        long,
        value_name = "auto|upstream|stand-in|PATH",
        default_value = "auto",
        env = "UPGAUGE_HELM_CONTROLLER"
    )]
    pub helm_controller: HelmController,
    /// The Flux release to install
    #[arg(long, value_name = "VERSION")]
    pub flux: Option<String>,
    /// The Kubernetes release to run
    #[arg(long, value_name = "VERSION")]
    pub kubernetes: Option<String>,
    /// The node image of a kind cluster [default: kind's own for --kubernetes]
    #[arg(long, value_name = "IMAGE", env = "UPGAUGE_NODE_IMAGE")]
    pub node_image: Option<String>,
    /// Pull every image from here
    #[arg(long, value_name = "HOST[/PREFIX]", env = "UPGAUGE_REGISTRY_MIRROR")]
    pub registry_mirror: Option<String>,
    /// Use this binary for a program that upgauge would install; may be repeated
    #[arg(long, value_name = "PROGRAM=PATH", value_parser = pair::<Program, PathBuf>)]
    pub tool: Vec<(Program, PathBuf)>,
}

impl Arguments {
    /// The words are those that follow `upgauge`.
    pub fn from_words(words: &[String]) -> Result<Self, Failure> {
        let parsed = Self::try_parse_from(std::iter::once("upgauge").chain(words.iter().map(String::as_str)));
        parsed.map_err(|error| Failure::input(error.to_string().trim_start_matches("error: ")))
    }
}

impl Environment {
    pub fn tool_options(&self) -> Options {
        Options {
            helm_controller: self.helm_controller.clone(),
            flux: self.flux.clone(),
            kubernetes: self.kubernetes.clone(),
            registry_mirror: self.registry_mirror.clone(),
            paths: self.tool.iter().cloned().collect(),
        }
    }

    /// The flags that give this environment again.
    pub fn flags(&self) -> Vec<String> {
        let helm_controller = match &self.helm_controller {
            HelmController::Auto => None,
            HelmController::Upstream => Some("upstream".to_owned()),
            HelmController::StandIn => Some("stand-in".to_owned()),
            HelmController::Path(path) => Some(path.display().to_string()),
        };
        let single = [
            ("--cluster", (self.cluster != ClusterKind::default()).then(|| self.cluster.name().to_owned())),
            ("--helm-controller", helm_controller),
            ("--flux", self.flux.clone()),
            ("--kubernetes", self.kubernetes.clone()),
            ("--node-image", self.node_image.clone().filter(|_| self.cluster != ClusterKind::Local)),
        ];
        let tools = self
            .tool
            .iter()
            .map(|(program, path)| ("--tool", Some(format!("{}={}", program.name(), path.display()))));
        single
            .into_iter()
            .chain(tools)
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }
}

pub fn pair<K: FromStr<Err: ToString>, V: FromStr<Err: ToString>>(text: &str) -> Result<(K, V), String> {
    let (key, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((
        key.parse().map_err(|error: K::Err| error.to_string())?,
        value.parse().map_err(|error: V::Err| error.to_string())?,
    ))
}

pub fn time_scale(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|scale: &f64| scale.is_finite() && *scale >= 1.0)
        .ok_or("expected a number of at least 1")
}

pub fn shard(text: &str) -> Result<(u32, u32), &'static str> {
    let parsed =
        text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    parsed
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or("expected I/N with I from 1 to N, such as 1/2")
}
