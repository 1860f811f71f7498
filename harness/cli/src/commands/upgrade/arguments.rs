//! The command line of `upgauge upgrade`.

use std::path::PathBuf;

use upgauge_kube::duration;
use upgauge_model::Seconds;

use crate::args::{self, Execution};

pub const EXAMPLES: &str = "\
Examples:
  upgauge upgrade --auto-stubs --changed
  upgauge upgrade --repo . --path clusters/staging --from previous-minor --to HEAD
  upgauge upgrade --repo . --chart charts/app --values ci.yaml --from v1.4.0 --to WORKTREE
  upgauge upgrade --chart oci://ghcr.io/example/charts/app --from 1.2.3 --to 1.3.0 --values mine.yaml

What is left out is taken from upgauge.yaml at the top of the repository, or else found in the repository.";

#[derive(clap::Args, Clone)]
pub struct Arguments {
    /// The git repository, which is only read
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    /// The folder in it that Flux syncs
    #[arg(long, value_name = "DIR", group = "subject")]
    pub path: Option<String>,
    /// Test only this Kustomization, with those below it and those that it needs; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "chart")]
    pub only: Vec<String>,
    /// The folder in it of a Helm chart, or a published chart: oci://HOST/PATH/NAME or https://REPOSITORY/NAME
    #[arg(long, value_name = "DIR|URL", group = "subject")]
    pub chart: Option<String>,
    /// The chart's values for both refs; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "path")]
    pub values: Vec<PathBuf>,
    /// The chart's namespace [default: default]
    #[arg(long, value_name = "NS", conflicts_with = "path", value_parser = namespace)]
    pub namespace: Option<String>,
    /// A git ref, WORKTREE, previous-minor, previous-patch, or a published chart's version [default: MERGE_BASE]
    #[arg(long, value_name = "REF")]
    pub from: Option<String>,
    /// Likewise [default: WORKTREE]
    #[arg(long, value_name = "REF")]
    pub to: Option<String>,
    /// Divide Flux's timeouts and retry intervals by this [default: 1]
    #[arg(long, value_name = "N", value_parser = args::time_scale)]
    pub time_scale: Option<f64>,
    /// Objects that your cluster has and the repository does not; may be repeated
    #[arg(long, value_name = "FILE")]
    pub stubs: Vec<PathBuf>,
    /// A local copy of a remote source, or PATH@OLD..NEW for a clone that moves too; may be repeated
    #[arg(long, value_name = "URL=PATH", value_parser = args::pair::<String, PathBuf>)]
    pub source: Vec<(String, PathBuf)>,
    /// Findings that are accepted, each by check and object
    #[arg(long, value_name = "FILE")]
    pub waivers: Option<PathBuf>,
    /// Fetch whatever starts with FROM from TO instead; may be repeated
    #[arg(long, value_name = "FROM=TO", value_parser = args::pair::<String, String>)]
    pub mirror: Vec<(String, String)>,
    /// Use the source cache and nothing else
    #[arg(long)]
    pub offline: bool,
    /// Go on with placeholders for what both refs lack
    #[arg(long)]
    pub auto_stubs: bool,
    /// Test only what differs between the refs, with what it needs and what refers to it
    #[arg(long)]
    pub changed: bool,
    /// The case's name, for gates, waivers and baselines; it selects that case of upgauge.yaml [default: default]
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// Read this file in place of the repository's upgauge.yaml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Do not read upgauge.yaml
    #[arg(long, conflicts_with = "config")]
    pub no_config: bool,
    /// Add no canary release
    #[arg(long)]
    pub no_canary: bool,
    /// Do not force an upgrade of every release at the end
    #[arg(long)]
    pub no_second_render: bool,
    /// Do not compare with a fresh install of the new ref on a second cluster
    #[arg(long)]
    pub no_fresh_install: bool,
    /// Afterwards move back to the old ref, and judge that too
    #[arg(long)]
    pub rollback: bool,
    /// Give the local cluster exactly this many nodes [default: one more whenever a pod has none]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub nodes: Option<u32>,
    /// On kind, give this HelmRelease or Kustomization its real images; may be repeated
    #[arg(long, value_name = "NAME")]
    pub real: Vec<String>,
    /// Exit with 1 if a check warns
    #[arg(long)]
    pub fail_on_warning: bool,
    /// Also write the upgrade as a scenario, into this new folder
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
    /// Say what is missing and what would be assumed, and start no cluster
    #[arg(long)]
    pub dry_run: bool,
    /// Run the fake CDI, and answer every HTTP import with a 404
    #[arg(long, help_heading = "Faults")]
    pub stuck_imports: bool,
    /// During the upgrade, answer each request for a chart or a git repository this late
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, help_heading = "Faults")]
    pub slow_source: Option<Seconds>,
    /// Kill helm-controller in the upgrade's first Helm action
    #[arg(long, help_heading = "Faults")]
    pub kill_controller: bool,
    #[command(flatten)]
    pub execution: Execution,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let fits = plain && (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    fits.then(|| text.to_owned()).ok_or("expected lower-case letters, digits and inner dashes")
}
