//! Runs the steps of a case on a new cluster, and records what happens. It judges nothing.

mod disk;
pub mod fixtures;
pub mod live;
mod observe;
mod recorder;
pub mod redact;
mod served;
mod steps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upgauge_cluster::{Cluster, ClusterKind, Image, LOGS, Setup, Tools, flux, kind, process};
use upgauge_model::component::Fidelity;
use upgauge_model::plan::CasePlan;
use upgauge_model::recording::{self, Ending, Event, Header};
use upgauge_tools::Program;

use crate::observe::Observers;
use crate::recorder::Recorder;
use crate::steps::CaseRun;

/// How much of each program's log is kept when a case goes wrong.
const KEPT_LOG_LINES: usize = 300;

/// Everything that one case needs, with every program installed already.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub plan: CasePlan,
    /// The case's folder.
    pub out: PathBuf,
    pub cluster: ClusterKind,
    pub kind_options: kind::Options,
    pub tools: Tools,
    /// Flux's programs for each other version that the plan names.
    pub flux_versions: BTreeMap<String, Tools>,
    pub images: Vec<Image>,
    /// The words of a command that runs this case again.
    pub command: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    /// Something has begun.
    Doing(String),
    /// What a step is still waiting for. It is repeated every second.
    Waiting(String),
    /// The cluster and Flux are up, and the busiest part of the case is over.
    Started,
}

pub type Reporter = Arc<dyn Fn(Progress) + Send + Sync>;

/// The recording could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {path}: {source}")]
pub struct Error {
    path: PathBuf,
    source: std::io::Error,
}

pub struct Outcome {
    /// Still running, if it started at all. The caller stops it.
    pub cluster: Option<Cluster>,
    pub recorded: Result<(), Error>,
}

impl Job {
    fn flux_tools(&self, version: Option<&String>) -> &Tools {
        version.and_then(|version| self.flux_versions.get(version)).unwrap_or(&self.tools)
    }

    fn lacks(&self) -> Option<String> {
        let helm = self.flux_tools(self.plan.flux.version.as_ref()).0.get(&Program::HelmController);
        if self.plan.needs_upstream && helm.is_some_and(|tool| tool.component.fidelity == Fidelity::StandIn) {
            Some("it needs upstream helm-controller, and this run has the stand-in".to_owned())
        } else if self.cluster == ClusterKind::Local {
            None
        } else if self.plan.needs_local {
            Some("it needs the local cluster".to_owned())
        } else {
            let reason = kind::limits::of_plan(&self.plan, &self.images)?;
            Some(upgauge_cluster::Error::NeedsLocal(reason).to_string())
        }
    }
}

/// Runs the case with its cluster in `dir`, until it ends or `interrupted` resolves.
#[tracing::instrument(name = "case", skip_all, fields(scenario = job.plan.spec.scenario, case = job.plan.spec.case))]
pub async fn run(job: &Job, dir: &Path, report: Reporter, interrupted: impl Future<Output = ()>) -> Outcome {
    let path = job.out.join(recording::FILE);
    let header = Header {
        format: recording::FORMAT,
        upgauge: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: upgauge_api::now(),
        cluster: job.cluster.name().to_owned(),
        command: job.command.clone(),
        spec: job.plan.spec.clone(),
    };
    let recorder = match Recorder::create(&path, header) {
        Ok(recorder) => Arc::new(recorder),
        Err(source) => return Outcome { cluster: None, recorded: Err(Error { path, source }) },
    };
    let mut cluster: Option<Arc<Cluster>> = None;
    let mut observers = Observers::default();
    let ending = tokio::select! {
        biased;
        () = interrupted => Ending::Interrupted,
        () = recorder.failed() => Ending::Broke("the recording cannot be written".to_owned()),
        cause = disk::fills(dir) => Ending::Broke(cause),
        ending = conduct(job, dir, &recorder, report, &mut cluster, &mut observers) => {
            disk::full(dir).map_or(ending, Ending::Broke)
        }
    };
    tracing::info!(at = recorder.now(), "the steps have ended");
    observers.finish().await;
    if matches!(ending, Ending::Broke(_) | Ending::StepFailed(_)) {
        kind::collect_logs(dir).await;
        if let Err(error) = keep_logs(&dir.join(LOGS), &job.out.join(LOGS), &recorder) {
            tracing::warn!(%error, "cannot keep the cluster's logs");
        }
    }
    let recorded = recorder.end(ending).map_err(|source| Error { path, source });
    Outcome { cluster: cluster.and_then(Arc::into_inner), recorded }
}

async fn conduct(
    job: &Job,
    dir: &Path,
    recorder: &Arc<Recorder>,
    report: Reporter,
    started: &mut Option<Arc<Cluster>>,
    observers: &mut Observers,
) -> Ending {
    if let Some(reason) = job.lacks() {
        return Ending::Skipped(reason);
    }
    let own = job
        .cluster
        .programs()
        .iter()
        .filter_map(|program| job.tools.0.get(program))
        .map(|tool| &tool.component);
    own.chain(&job.plan.components)
        .for_each(|component| recorder.record(Event::Component(component.clone())));
    report(Progress::Doing(format!("starting a {} cluster", job.cluster.name())));
    let sink = recorder.clone();
    let setup = Setup {
        kind: job.cluster,
        dir: dir.to_owned(),
        tools: job.tools.clone(),
        kind_options: job.kind_options.clone(),
        time_scale: job.plan.spec.time_scale,
        sink: Arc::new(move |event| sink.record(event)),
    };
    let flux = &job.plan.flux;
    let (cluster, install) =
        tokio::join!(Cluster::start(setup), flux::render(flux, job.flux_tools(flux.version.as_ref()), dir));
    let cluster = match cluster {
        Ok(cluster) => started.insert(Arc::new(cluster)).clone(),
        Err(error) => return Ending::Broke(error.to_string()),
    };
    let perform = async {
        observers.start(&cluster, recorder, &job.plan).await?;
        CaseRun::open(job, dir, &cluster, recorder, report).await?.perform(install?).await
    };
    tokio::select! {
        biased;
        error = cluster.broken() => match error {
            upgauge_cluster::Error::NeedsLocal(_) => Ending::Skipped(error.to_string()),
            _ => Ending::Broke(error.to_string()),
        },
        outcome = perform => outcome.map_or_else(steps::Error::into_ending, |()| Ending::Completed),
    }
}

fn keep_logs(from: &Path, to: &Path, recorder: &Recorder) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        let lines = recorder.scrub(&process::last_lines(&entry.path(), KEPT_LOG_LINES));
        std::fs::write(to.join(entry.file_name()), lines + "\n")?;
    }
    Ok(())
}
