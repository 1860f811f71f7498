//! Starts a cluster and its observers, and performs a job's steps on it.

use std::path::Path;
use std::sync::Arc;

use upgauge_cluster::memory::Claimed;
use upgauge_cluster::{Cluster, Setup, flux};
use upgauge_model::recording::{self, Ending, Event};

use super::restore::Restored;
use super::{Beginning, CaseRun, Error};
use crate::job::{Job, Progress, Reporter};
use crate::observe::Observers;
use crate::recorder::Recorder;
use crate::snapshots::{Installed, Shelf, Snapshots, State};

/// What is there before the cluster.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub job: &'a Job,
    /// The cluster's folder.
    pub dir: &'a Path,
    pub snapshots: Option<&'a Snapshots>,
    pub recorder: &'a Arc<Recorder>,
}

/// The cluster and the observers are the caller's to end, however this does.
pub async fn conduct(
    venue: Venue<'_>,
    report: Reporter,
    started: &mut Option<Arc<Cluster>>,
    observers: &mut Observers,
) -> Ending {
    if let Some(reason) = venue.job.lacks() {
        return Ending::Skipped(reason);
    }
    let shelf = Shelf::new(venue.snapshots, venue.job);
    loop {
        let Err(error) = attempt(venue, &shelf, report.clone(), started, observers).await else {
            return Ending::Completed;
        };
        if !shelf.discard() {
            return error.into_ending();
        }
        report(Progress::Doing(venue.recorder.scrub(&format!("the snapshot is of no use: {error}"))));
        std::mem::take(observers).finish().await;
        if let Err(error) = clear(venue, started.take()).await {
            return error.into_ending();
        }
    }
}

async fn attempt(
    venue: Venue<'_>,
    shelf: &Shelf,
    report: Reporter,
    started: &mut Option<Arc<Cluster>>,
    observers: &mut Observers,
) -> Result<(), Error> {
    let Venue { job, dir, recorder, .. } = venue;
    report(Progress::Doing(format!("starting a {} cluster", job.cluster.name())));
    let restored = shelf.unpack(dir)?.map(|state| carry_in(venue, state)).transpose()?;
    let own = job.cluster.programs().iter().filter_map(|program| job.tools.0.get(program));
    for component in own.map(|tool| &tool.component).chain(&job.plan.components) {
        recorder.record(Event::Component(component.clone()));
    }
    let sink = recorder.clone();
    let setup = Setup {
        kind: job.cluster,
        dir: dir.to_owned(),
        tools: job.tools.clone(),
        kind_options: job.kind_options.clone(),
        time_scale: job.plan.spec.time_scale,
        sink: Arc::new(move |event| sink.record(event)),
    };
    let (flux, nodes) = (&job.plan.flux, job.plan.nodes);
    let (cluster, beginning) = match restored {
        Some((earlier, restored)) => {
            (Cluster::restore(setup, nodes, earlier).await, Ok(Beginning::Restored(restored)))
        }
        None => {
            let install = flux::render(flux, job.flux_tools(flux.version.as_ref()), dir);
            let (cluster, install) = tokio::join!(Cluster::start_with_nodes(setup, nodes), install);
            (cluster, install.map(Beginning::New))
        }
    };
    let cluster = started.insert(Arc::new(cluster?)).clone();
    tracing::info!(at = recorder.now(), "the API server is up");
    let perform = async {
        observers.start(&cluster, recorder, &job.plan).await?;
        CaseRun::open(venue, shelf, &cluster, report).await?.perform(beginning?).await
    };
    tokio::select! {
        biased;
        error = cluster.broken() => Err(match error {
            upgauge_cluster::Error::NeedsLocal(_) => Error::Skipped(error.to_string()),
            _ => error.into(),
        }),
        outcome = perform => outcome,
    }
}

fn carry_in(venue: Venue<'_>, state: State<Claimed>) -> Result<(Claimed, Restored), Error> {
    let mut restored = Restored { flux_images: state.flux_images, objects: None };
    if let Some(Installed { taken_at, objects, recording }) = state.installed {
        venue.recorder.carry_in(venue.dir, recording)?;
        venue.recorder.record(Event::Restored { taken_at });
        restored.objects = Some(objects);
    }
    Ok((state.cluster, restored))
}

/// Leaves nothing of a cluster that was given up, in its folder or in the recording.
async fn clear(venue: Venue<'_>, cluster: Option<Arc<Cluster>>) -> Result<(), Error> {
    if let Some(cluster) = cluster {
        cluster.stop().await?;
    }
    for entry in std::fs::read_dir(venue.dir)? {
        let path = entry?.path();
        if path.is_dir() {
            std::fs::remove_dir_all(path)?;
        } else if !path.ends_with(recording::FILE) {
            std::fs::remove_file(path)?;
        }
    }
    Ok(venue.recorder.begin_again()?)
}
