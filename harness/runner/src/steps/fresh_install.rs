//! The `freshInstall` step: what the same ref comes to on a cluster with no history.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use serde_json::Value;
use tokio::sync::watch;
use upgauge_cluster::ClusterKind;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::object::{group, is_true};
use upgauge_kube::origin;
use upgauge_model::plan::{Action, CasePlan, Phase, Settle, Step};
use upgauge_model::recording::{self, Ending, Event, FreshInstall};

use super::narration::within;
use super::{CaseRun, Error, Venue, conduct, reconciliation};
use crate::job::{Job, Progress, Reporter};
use crate::observe::Observers;
use crate::start_slot::StartSlot;

/// For each core, the Flux objects that a second cluster may install beside an upgrade without slowing it.
const OBJECTS_A_CORE: usize = 5;

/// The install on a second cluster. It goes on for as long as something waits for it.
#[derive(Clone)]
pub struct SecondCluster {
    /// Of the `freshInstall` step.
    step: usize,
    /// The first step that a check times.
    timed: usize,
    install: Shared<LocalBoxFuture<'static, Result<FreshInstall, Error>>>,
    doing: watch::Receiver<String>,
}

impl SecondCluster {
    /// Never returns.
    pub async fn drive(this: Option<Self>) {
        if let Some(second) = this {
            let _ = second.install.await;
        }
        std::future::pending().await
    }
}

impl CaseRun<'_> {
    /// The first install is mostly spent waiting, and no check times it, so the second can begin beside it.
    pub(super) fn second_cluster_ahead(&self) -> Option<SecondCluster> {
        let steps = &self.job.plan.steps;
        let first = steps.iter().position(|step| step.moment.is_some())?;
        let timed = first + 1 + steps[first + 1..].iter().position(|step| step.moment.is_some())?;
        let (index, own) = steps.iter().enumerate().find_map(|(index, step)| match &step.action {
            Action::FreshInstall(own) => Some((index, own)),
            _ => None,
        })?;
        // A user's command may count on the steps before it.
        let is_free = own.iter().all(|step| !matches!(step.action, Action::Exec { .. }));
        let is_install = matches!(steps[first].action, Action::Settle(Settle { phase: Phase::Install, .. }));
        let is_ahead = self.job.cluster == ClusterKind::Local && is_install && is_free && timed <= index;
        self.recorder.awaits_second_cluster.store(is_ahead, Ordering::Relaxed);
        is_ahead.then(|| SecondCluster { timed, ..self.second_cluster(index, own) })
    }

    /// A second cluster must have ended before anything is timed, if it is large for this machine or the machine is busy.
    pub(super) async fn make_room_for(&self, step: usize) -> Result<(), Error> {
        let Some(second) = self.ahead.as_ref().filter(|it| it.timed == step) else { return Ok(()) };
        let objects = reconciliation::reconciled(&self.recorder.subscribe().borrow().objects).len();
        let is_large =
            objects > OBJECTS_A_CORE * std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        if is_large || self.recorder.machine_is_busy.load(Ordering::Relaxed) {
            (self.report)(Progress::Doing("finishing the fresh install on a second cluster".to_owned()));
            within(self.job.plan.steps[second.step].deadline, self.narration(), self.wait_for(second))
                .await?;
        }
        self.recorder.awaits_second_cluster.store(false, Ordering::Relaxed);
        Ok(())
    }

    pub(super) async fn install_afresh(&self, index: usize, steps: &[Step]) -> Result<(), Error> {
        let install = match (self.job.cluster, self.ahead.as_ref().filter(|it| it.step == index)) {
            (ClusterKind::Local, Some(ahead)) => self.wait_for(ahead).await?,
            (ClusterKind::Local, None) => self.wait_for(&self.second_cluster(index, steps)).await?,
            (ClusterKind::Kind, _) => FreshInstall {
                skipped: Some("it needs the local cluster".to_owned()),
                ..FreshInstall::default()
            },
        };
        self.recorder.record(Event::FreshInstall(install));
        Ok(())
    }

    async fn wait_for(&self, second: &SecondCluster) -> Result<FreshInstall, Error> {
        let (mut install, mut doing) = (second.install.clone(), second.doing.clone());
        self.recorder.awaits_second_cluster.store(true, Ordering::Relaxed);
        let installed = loop {
            self.waiting_for.send_replace(format!("the second cluster ({})", *doing.borrow_and_update()));
            tokio::select! {
                installed = &mut install => break installed,
                Ok(()) = doing.changed() => {}
            }
        };
        self.recorder.awaits_second_cluster.store(false, Ordering::Relaxed);
        installed
    }

    /// Its recording stays in the first cluster's private folder, and serves only its own steps.
    fn second_cluster(&self, step: usize, steps: &[Step]) -> SecondCluster {
        let changed = self.job.plan.steps[..step].iter().rev().find_map(|step| match &step.action {
            Action::DeployFlux { setup, .. } => Some(setup),
            _ => None,
        });
        let flux = changed.unwrap_or(&self.job.plan.flux).clone();
        let job = Job {
            plan: CasePlan { steps: steps.to_vec(), flux, ..self.job.plan.clone() },
            ..self.job.clone()
        };
        let (dir, first) = (self.dir.join(format!("fresh-{step}")), self.recorder.clone());
        let snapshots = self.snapshots.cloned();
        let (tell, doing) = watch::channel("a turn to start".to_owned());
        let install = async move {
            let recorder = Arc::new(first.beside(&dir.join(recording::FILE))?);
            let slot = Mutex::new(Some(StartSlot::take().await?));
            let report: Reporter = Arc::new(move |progress| match progress {
                Progress::Started => drop(slot.lock().unwrap_or_else(PoisonError::into_inner).take()),
                Progress::Doing(what) | Progress::Waiting(what) => drop(tell.send_replace(what)),
            });

            let (mut cluster, mut observers) = (None, Observers::default());
            let venue = Venue { job: &job, dir: &dir, snapshots: snapshots.as_ref(), recorder: &recorder };
            let ending = conduct(venue, report, &mut cluster, &mut observers).await;
            let objects: Vec<Value> = recorder
                .subscribe()
                .borrow()
                .all()
                .filter(|it| is_compared(it))
                .map(|it| Value::clone(it))
                .collect();
            observers.finish().await;
            if let Some(cluster) = cluster {
                cluster.stop().await?;
            }

            match ending {
                Ending::Completed => Ok(FreshInstall { objects, ..FreshInstall::default() }),
                Ending::StepFailed(why) => {
                    Ok(FreshInstall { objects, error: Some(recorder.scrub(&why)), skipped: None })
                }
                Ending::Skipped(why) | Ending::Broke(why) => Err(Error::Harness(recorder.scrub(&why))),
                Ending::Interrupted => Err(Error::Harness("the second cluster was interrupted".to_owned())),
            }
        };
        SecondCluster { step, timed: step, install: install.boxed_local().shared(), doing }
    }
}

fn is_compared(object: &Value) -> bool {
    origin::applied_by(object).is_some()
        || origin::is_hook(object)
        || object["kind"] == "Pod" && !is_true(object, "Ready")
        || [HELM_GROUP, KUSTOMIZE_GROUP].contains(&group(object))
}
