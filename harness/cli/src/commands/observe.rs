//! `upgauge observe`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use upgauge_api::Client;
use upgauge_check::{default_checks, forecast};
use upgauge_kube::duration;
use upgauge_kube::flux::KUSTOMIZE_GROUP;
use upgauge_model::Seconds;
use upgauge_model::check::CaseSpec;
use upgauge_model::forecast::{Kind, Listed};
use upgauge_model::plan::{PlannedCase, RunPlan};
use upgauge_model::recording::{self, Header};
use upgauge_model::result::{self, Exit};
use upgauge_report::terminal;
use upgauge_runner::live::{self, Session};

use crate::console;
use crate::failure::Failure;
use crate::files::write_json;
use crate::run::signals::Signals;

pub const EXAMPLES: &str = "\
Examples:
  upgauge observe --kubeconfig read-only.yaml --context staging
  upgauge observe --kubeconfig read-only.yaml --context staging --record --for 30m

The forecast exits with 0 if no release would hold a worker, 1 if one would, and 3 if that is not known.";

const SCENARIO: &str = "observe";
const CASE: &str = "default";
const CLUSTER: &str = "live";

#[derive(Args)]
pub struct Arguments {
    /// The only kubeconfig that is read
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// The context in that file; its current context is never used
    #[arg(long, value_name = "NAME")]
    context: String,
    /// Print the forecast, or the result, as JSON
    #[arg(long)]
    json: bool,
    /// Record an upgrade that you make meanwhile, and judge it
    #[arg(long)]
    record: bool,
    /// How long to record [default: until Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse, requires = "record")]
    length: Option<Seconds>,
    /// The folder for the results, which must not hold a run [default: upgauge-out/DATE-TIME]
    #[arg(long, value_name = "DIR", requires = "record")]
    out: Option<PathBuf>,
}

pub async fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let client = Client::from_context(&arguments.kubeconfig, &arguments.context).await;
    let client = client.map_err(|error| {
        Failure::input(format!(
            "{}, context `{}`: {error}",
            arguments.kubeconfig.display(),
            arguments.context
        ))
    })?;
    if arguments.record {
        return record(arguments, &client).await;
    }
    let mut listed = list(&client, forecast::kinds(&Listed::new())).await?;
    let mut rest = forecast::kinds(&listed);
    rest.retain(|kind| !listed.contains_key(kind));
    listed.extend(list(&client, rest).await?);
    let forecast = forecast::of(&listed);
    print(arguments, &forecast, &terminal::forecast(&forecast, console::colour()))?;
    Ok(forecast.exit())
}

async fn list(client: &Client, kinds: BTreeSet<Kind>) -> Result<Listed, Failure> {
    live::list(client, kinds).await.map_err(Failure::broke)
}

fn print(arguments: &Arguments, data: &impl serde::Serialize, text: &str) -> Result<(), Failure> {
    match arguments.json {
        true => console::print(&serde_json::to_string_pretty(data).map_err(Failure::broke)?),
        false => console::print(text.trim_end()),
    }
    Ok(())
}

async fn record(arguments: &Arguments, client: &Client) -> Result<Exit, Failure> {
    let out = crate::run::out_dir(arguments.out.as_deref())?;
    let mut owners = forecast::kinds(&Listed::new());
    owners.insert((KUSTOMIZE_GROUP.to_owned(), "Kustomization".to_owned()));
    let applied = forecast::kinds(&list(client, owners).await?);

    let header = header(&arguments.context);
    let planned = PlannedCase {
        scenario: SCENARIO.to_owned(),
        case: CASE.to_owned(),
        shard: 1,
        control: false,
        parameters: header.spec.parameters.clone(),
    };
    let plan = RunPlan {
        format: RunPlan::FORMAT,
        cluster: CLUSTER.to_owned(),
        shard: 1,
        shards: 1,
        cases: vec![planned],
    };
    write_json(&out.join(RunPlan::FILE), &plan)?;
    let dir = out.join(SCENARIO).join(CASE);
    let path = dir.join(recording::FILE);
    let left_out = default_checks().into_iter().filter_map(|check| Some((check.name, check.not_in_observe?)));
    let notes = left_out.map(|(check, why)| format!("{check} was not judged, because {why}")).collect();
    let length = arguments.length.map(Duration::from_secs_f64);
    let mut signals = Signals::listen()?;
    let started =
        || console::note("recording: make your upgrade now; Ctrl-C ends the recording and judges it");
    let session = Session { client, path: &path, header, applied, notes, length };
    live::record(session, started, signals.next()).await.map_err(Failure::broke)?;

    let result = super::check::judge(&dir)?;
    write_json(&dir.join(result::FILE), &result)?;
    print(arguments, &result, &terminal::case(&result, console::colour()))?;
    console::note(&format!("Results are in {}", out.display()));
    Ok(result.exit())
}

/// It has no command, because nothing can run a real upgrade again.
fn header(context: &str) -> Header {
    let judged = default_checks().into_iter().filter(|check| check.not_in_observe.is_none());
    let checks = judged.map(|check| check.check(None)).collect();
    let spec = CaseSpec {
        scenario: SCENARIO.to_owned(),
        case: CASE.to_owned(),
        description: "An upgrade of a live cluster.".to_owned(),
        parameters: BTreeMap::from([("context".to_owned(), context.to_owned())]),
        time_scale: 1.0,
        checks,
        ..CaseSpec::default()
    };
    Header {
        format: recording::FORMAT,
        upgauge: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: upgauge_api::now(),
        cluster: CLUSTER.to_owned(),
        spec,
        ..Header::default()
    }
}
