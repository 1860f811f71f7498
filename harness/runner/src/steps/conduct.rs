//! Starts a cluster and its observers, and performs a job's steps on it.

use std::path::Path;
use std::sync::Arc;

use upgauge_cluster::{Cluster, Setup, flux};
use upgauge_model::recording::{Ending, Event};

use super::{CaseRun, Error};
use crate::job::{Job, Progress, Reporter};
use crate::observe::Observers;
use crate::recorder::Recorder;

/// The cluster and the observers are the caller's to end, however this does.
pub async fn conduct(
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
    let (cluster, install) = tokio::join!(
        Cluster::start_with_nodes(setup, job.plan.nodes),
        flux::render(flux, job.flux_tools(flux.version.as_ref()), dir)
    );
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
        outcome = perform => outcome.map_or_else(Error::into_ending, |()| Ending::Completed),
    }
}
