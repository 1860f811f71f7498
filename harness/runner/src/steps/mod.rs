//! Performs the steps of a case, each within its deadline.

mod charts;
mod conduct;
mod crds;
mod deploy;
mod disarm;
mod exec;
mod faults;
mod foregone;
mod fresh_install;
mod keep;
mod meanwhile;
mod narration;
mod readiness;
mod reconciliation;
mod rest;
mod restore;
mod rollouts;
mod sequence;
mod serve;
mod settle;
mod simulate;
mod values;
mod waiting;
mod writes;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use upgauge_cluster::Cluster;
use upgauge_model::plan::{Action, Assumption, FluxSetup, GIT_URL, ORIGIN_URL};
use upgauge_model::recording::Ending;

pub use self::conduct::{Venue, conduct};
use self::faults::ActiveFaults;
pub use self::foregone::Outlook;
use self::fresh_install::SecondCluster;
use self::narration::Narration;
use self::sequence::Beginning;
use self::simulate::Statuses;
use crate::job::{Job, Reporter};
use crate::recorder::Recorder;
use crate::served::{self, Served};
use crate::snapshots::{Shelf, Snapshots};

const SERVED: &str = "served";
const REPOSITORIES: &str = "repositories";
/// What steps leave in the cluster's folder for later steps.
pub const FOLDERS: [&str; 2] = [SERVED, REPOSITORIES];

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The platform did not do what the scenario expected of it.
    #[error("{0}")]
    Step(String),
    /// The harness or its environment did not.
    #[error("{0}")]
    Harness(String),
    /// The case needs what this cluster lacks.
    #[error("{0}")]
    Skipped(String),
}

impl Error {
    pub fn into_ending(self) -> Ending {
        match self {
            Self::Step(why) => Ending::StepFailed(why),
            Self::Harness(why) => Ending::Broke(why),
            Self::Skipped(why) => Ending::Skipped(why),
        }
    }

    fn within(self, context: &str) -> Self {
        match self {
            Self::Step(why) => Self::Step(format!("{context}: {why}")),
            Self::Harness(why) => Self::Harness(format!("{context}: {why}")),
            Self::Skipped(_) => self,
        }
    }
}

impl From<upgauge_api::Error> for Error {
    fn from(error: upgauge_api::Error) -> Self {
        if error.code().is_some() { Self::Step(error.to_string()) } else { Self::Harness(error.to_string()) }
    }
}

impl From<upgauge_cluster::Error> for Error {
    fn from(error: upgauge_cluster::Error) -> Self {
        Self::Harness(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Harness(error.to_string())
    }
}

/// What steps act on.
pub struct CaseRun<'a> {
    job: &'a Job,
    dir: &'a Path,
    snapshots: Option<&'a Snapshots>,
    shelf: &'a Shelf,
    cluster: &'a Cluster,
    recorder: &'a Arc<Recorder>,
    report: Reporter,
    served: Served,
    statuses: Statuses,
    /// The fake cert-manager, once a step has asked for it.
    issuer: JoinSet<()>,
    /// The second cluster, if it has been started before its step.
    ahead: Option<SecondCluster>,
    /// As it was last installed.
    flux: FluxSetup,
    faults: ActiveFaults,
    rules: disarm::Rules,
    /// As the last step that recorded values found them.
    releases: values::Releases,
    assume: Arc<dyn Fn(Assumption) + Send + Sync>,
    outlook: Mutex<Outlook>,
    /// What the present step still lacks.
    waiting_for: watch::Sender<String>,
}

impl<'a> CaseRun<'a> {
    pub async fn open(
        venue: Venue<'a>,
        shelf: &'a Shelf,
        cluster: &'a Cluster,
        report: Reporter,
    ) -> Result<Self, Error> {
        let root = venue.dir.join(SERVED);
        std::fs::create_dir_all(&root)?;
        let url = cluster.serve(&root).await?;
        cluster.map_images(&venue.job.images).await?;
        Ok(Self::new(venue, shelf, cluster, report, Served::new(root, url)))
    }

    fn new(
        venue: Venue<'a>,
        shelf: &'a Shelf,
        cluster: &'a Cluster,
        report: Reporter,
        served: Served,
    ) -> Self {
        let Venue { job, dir, snapshots, recorder } = venue;
        Self {
            job,
            dir,
            snapshots,
            shelf,
            cluster,
            recorder,
            report,
            served,
            statuses: Statuses::start(cluster.client(), recorder),
            issuer: JoinSet::new(),
            ahead: None,
            flux: job.plan.flux.clone(),
            faults: ActiveFaults::default(),
            rules: disarm::Rules::default(),
            releases: values::Releases::new(),
            assume: Arc::new(disarm::assumptions(recorder.clone())),
            outlook: Mutex::default(),
            waiting_for: watch::Sender::default(),
        }
    }

    /// Starts afresh on saying what is waited for.
    fn narration(&self) -> Narration {
        self.waiting_for.send_replace("it to finish".to_owned());
        let (recorder, report) = (self.recorder.clone(), self.report.clone());
        Narration { recorder, waiting_for: self.waiting_for.subscribe(), report }
    }

    async fn act(&mut self, index: usize, action: &Action) -> Result<(), Error> {
        match action {
            Action::Deploy(deploy) => self.deploy(deploy).await,
            Action::DeployFlux { setup, wait } => self.deploy_flux(setup, *wait).await,
            Action::Create { objects, wait } => self.create(objects, *wait).await,
            Action::Patch { objects, patch } => self.patch(objects, patch).await.map(drop),
            Action::Delete { objects, wait } => self.delete(objects, *wait).await,
            Action::Reconcile { objects, force, wait } => self.reconcile(objects, *force, *wait).await,
            Action::Publish(artifacts) => self.publish(artifacts, false).await.map(drop),
            Action::Commit(commit) => self.commit(commit).await,
            Action::Simulate(simulation) => self.simulate(simulation).await,
            Action::Fault(fault) => self.fault(fault).await,
            Action::Wait { subject, until, count } => self.wait(subject, until, *count).await,
            Action::Soak(seconds) => {
                self.waiting_for.send_replace(format!("{seconds:.1} s to pass"));
                tokio::time::sleep(Duration::from_secs_f64(*seconds)).await;
                Ok(())
            }
            Action::Guard(guard) => self.disarm(guard).await,
            Action::Serve(serve) => self.serve(serve).await,
            Action::Settle(settle) => self.come_to_rest(settle).await,
            Action::FreshInstall(steps) => self.install_afresh(index, steps).await,
            // `steps` has started them.
            Action::Meanwhile(_) => Ok(()),
            Action::RecordCrds => self.record_crds().await,
            Action::RecordValues => self.record_values().await,
            Action::Exec { command, dir } => self.exec(command, dir.as_deref()).await,
        }
    }

    /// Files in commits are encoded here, and get their URLs when they are committed. A second cluster has its own.
    fn with_urls<'s>(&self, action: &'s Action) -> std::io::Result<Cow<'s, Action>> {
        Ok(match action {
            Action::FreshInstall(_) => Cow::Borrowed(action),
            _ => Cow::Owned(serde_json::from_str(&self.fill_urls(&serde_json::to_string(action)?))?),
        })
    }

    fn fill_urls(&self, text: &str) -> String {
        let url = |part: &str| format!("{}/{part}", self.served.url);
        text.replace(ORIGIN_URL, &url(served::ORIGIN)).replace(GIT_URL, &url(served::GIT))
    }
}
