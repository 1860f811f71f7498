//! Runs the steps of a case on a new cluster, and records what happens. It judges nothing.

mod disk;
pub mod fixtures;
mod job;
pub mod live;
mod observe;
mod recorder;
pub mod redact;
mod served;
mod snapshots;
pub mod start_slot;
mod steps;
pub mod turns;
pub mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use upgauge_cluster::{Cluster, LOGS, kind, process};
use upgauge_model::recording::{self, Ending, Header};

pub use crate::job::{Job, Progress, Reporter};
use crate::observe::Observers;
use crate::recorder::Recorder;
pub use crate::snapshots::{Snapshots, remove_all as remove_snapshots};
pub use crate::steps::Outlook;
use crate::steps::{Venue, conduct};

/// How much of each program's log is kept when a case goes wrong.
const KEPT_LOG_LINES: usize = 300;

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

/// Runs the case with its cluster in `dir`, until it ends or `interrupted` resolves.
pub async fn run(job: &Job, dir: &Path, report: Reporter, interrupted: impl Future<Output = ()>) -> Outcome {
    run_from(None, job, dir, report, interrupted).await
}

/// Likewise, from the furthest of these snapshots that fits. It adds those that are missing.
#[tracing::instrument(name = "case", skip_all, fields(scenario = job.plan.spec.scenario, case = job.plan.spec.case))]
pub async fn run_from(
    snapshots: Option<&Snapshots>,
    job: &Job,
    dir: &Path,
    report: Reporter,
    interrupted: impl Future<Output = ()>,
) -> Outcome {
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
        ending = conduct(Venue { job, dir, snapshots, recorder: &recorder }, report, &mut cluster, &mut observers) => {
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

fn keep_logs(from: &Path, to: &Path, recorder: &Recorder) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        let lines = recorder.scrub(&process::last_lines(&entry.path(), KEPT_LOG_LINES));
        std::fs::write(to.join(entry.file_name()), lines + "\n")?;
    }
    Ok(())
}
