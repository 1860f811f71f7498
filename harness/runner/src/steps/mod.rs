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
mod meanwhile;
mod narration;
mod readiness;
mod reconciliation;
mod rest;
mod rollouts;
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

use futures::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::Instrument;
use upgauge_cluster::Cluster;
use upgauge_cluster::flux::Install;
use upgauge_model::Seconds;
use upgauge_model::plan::{Action, Assumption, FluxSetup, GIT_URL, ORIGIN_URL, Phase, Settle, Step};
use upgauge_model::recording::{Ending, Event};

pub use self::conduct::conduct;
use self::faults::ActiveFaults;
pub use self::foregone::Outlook;
use self::fresh_install::SecondCluster;
use self::narration::{Narration, within};
use self::simulate::Statuses;
use crate::job::{Job, Progress, Reporter};
use crate::recorder::Recorder;
use crate::served::{self, Served};

/// It covers pulling Flux's images.
const FLUX_DEADLINE: Seconds = 240.0;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The platform did not do what the scenario expected of it.
    #[error("{0}")]
    Step(String),
    /// The harness or its environment did not.
    #[error("{0}")]
    Harness(String),
}

impl Error {
    pub fn into_ending(self) -> Ending {
        match self {
            Self::Step(why) => Ending::StepFailed(why),
            Self::Harness(why) => Ending::Broke(why),
        }
    }

    fn within(self, context: &str) -> Self {
        match self {
            Self::Step(why) => Self::Step(format!("{context}: {why}")),
            Self::Harness(why) => Self::Harness(format!("{context}: {why}")),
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
        job: &'a Job,
        dir: &'a Path,
        cluster: &'a Cluster,
        recorder: &'a Arc<Recorder>,
        report: Reporter,
    ) -> Result<Self, Error> {
        let root = dir.join("served");
        std::fs::create_dir(&root)?;
        let url = cluster.serve(&root).await?;
        cluster.map_images(&job.images).await?;
        Ok(Self {
            job,
            dir,
            cluster,
            recorder,
            report,
            served: Served::new(root, url),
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
        })
    }

    pub async fn perform(mut self, flux: Install) -> Result<(), Error> {
        (self.report)(Progress::Doing("installing Flux".to_owned()));
        within(FLUX_DEADLINE, self.narration(), self.install_flux(&self.job.plan.flux, flux, true))
            .await
            .map_err(|error| Error::Harness(format!("installing Flux: {error}")))?;
        (self.report)(Progress::Started);
        let (ahead, timed) = self.second_cluster_ahead().unzip();
        self.ahead = ahead.clone();
        tokio::select! {
            outcome = self.steps(timed) => outcome,
            () = SecondCluster::drive(ahead) => unreachable!("it never returns"),
        }
    }

    /// The second cluster must have ended before the step `timed`.
    async fn steps(&mut self, timed: Option<usize>) -> Result<(), Error> {
        let steps = &self.job.plan.steps;
        let mut beside = FuturesUnordered::new();
        for (index, step) in steps.iter().enumerate() {
            if let Some(second) = self.ahead.as_ref().filter(|_| timed == Some(index)) {
                (self.report)(Progress::Doing("finishing the fresh install on a second cluster".to_owned()));
                let ended = async { self.wait_for(second).await.map(drop) };
                within(steps[second.step].deadline, self.narration(), ended).await?;
            }
            match &step.action {
                Action::Meanwhile(steps) => beside.push(self.beside().meanwhile(index, steps)),
                Action::Settle(_) => meanwhile::finish(&mut beside).await?,
                _ => {}
            }
            (self.report)(Progress::Doing(format!("step {}/{}: {}", index + 1, steps.len(), step.title)));
            meanwhile::during(&mut beside, self.step(index, step))
                .instrument(tracing::info_span!("step", number = index + 1, title = step.title))
                .await
                .map_err(|error| error.within(&format!("step {} ({})", index + 1, step.title)))?;
        }
        meanwhile::finish(&mut beside).await?;
        self.settle().await
    }

    async fn step(&mut self, index: usize, step: &Step) -> Result<(), Error> {
        let recorder = self.recorder;
        let mark = |suffix: &str| {
            step.moment
                .iter()
                .for_each(|name| recorder.record(Event::Moment { name: format!("{name}{suffix}") }))
        };
        let named_by_its_end = matches!(
            step.action,
            Action::Wait { .. }
                | Action::Settle(Settle { phase: Phase::Install | Phase::Upgrade { .. }, .. })
        );
        recorder.record(Event::StepStarted { index, title: step.title.clone() });
        if !named_by_its_end {
            mark("");
        }
        // A second render changes no inputs, so what was foregone before it still is.
        if matches!(step.action, Action::Settle(Settle { phase: Phase::Install | Phase::Upgrade { .. }, .. }))
        {
            self.outlook = Mutex::new(Outlook::for_step(self.job, index));
        }
        let action = self.with_urls(&step.action)?;
        within(step.deadline, self.narration(), self.act(index, &action)).await?;
        if named_by_its_end {
            mark("");
        }
        mark(".done");
        recorder.record(Event::StepFinished { index });
        tracing::info!(at = recorder.now(), "finished");
        Ok(())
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
