//! The `freshInstall` step: what the same ref comes to on a cluster with no history.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use upgauge_cluster::ClusterKind;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::object::{group, is_true};
use upgauge_kube::origin;
use upgauge_model::plan::{CasePlan, Step};
use upgauge_model::recording::{self, Ending, Event, FreshInstall};

use super::{CaseRun, Error, conduct};
use crate::job::{Job, Progress, Reporter};
use crate::observe::Observers;
use crate::start_slot::StartSlot;

impl CaseRun<'_> {
    pub(super) async fn install_afresh(&self, steps: &[Step]) -> Result<(), Error> {
        let install = match self.job.cluster {
            ClusterKind::Local => {
                self.recorder.has_second_cluster.store(true, Ordering::Relaxed);
                let install = self.on_second_cluster(steps).await;
                self.recorder.has_second_cluster.store(false, Ordering::Relaxed);
                install?
            }
            ClusterKind::Kind => FreshInstall {
                skipped: Some("it needs the local cluster".to_owned()),
                ..FreshInstall::default()
            },
        };
        self.recorder.record(Event::FreshInstall(install));
        Ok(())
    }

    /// Its recording stays in the first cluster's private folder, and serves only its own steps.
    async fn on_second_cluster(&self, steps: &[Step]) -> Result<FreshInstall, Error> {
        let dir = self.dir.join(format!("fresh-{:.0}", self.recorder.now()));
        let recorder = Arc::new(self.recorder.beside(&dir.join(recording::FILE))?);
        let plan = CasePlan { steps: steps.to_vec(), flux: self.flux.clone(), ..self.job.plan.clone() };
        let job = Job { plan, ..self.job.clone() };
        self.waiting_for.send_replace("a turn to start a cluster".to_owned());
        let (slot, waiting_for) = (Mutex::new(Some(StartSlot::take().await?)), self.waiting_for.clone());
        let report: Reporter = Arc::new(move |progress| match progress {
            Progress::Started => drop(slot.lock().unwrap_or_else(PoisonError::into_inner).take()),
            Progress::Doing(what) | Progress::Waiting(what) => {
                waiting_for.send_replace(format!("the second cluster ({what})"));
            }
        });
        let (mut cluster, mut observers) = (None, Observers::default());
        let ending = Box::pin(conduct(&job, &dir, &recorder, report, &mut cluster, &mut observers)).await;
        let objects: Vec<Value> = {
            let state = recorder.subscribe();
            let state = state.borrow();
            let all = state.resources.iter().flat_map(|resource| state.objects.all(resource));
            all.filter(|object| is_compared(object)).map(|object| Value::clone(object)).collect()
        };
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
    }
}

fn is_compared(object: &Value) -> bool {
    origin::applied_by(object).is_some()
        || origin::is_hook(object)
        || object["kind"] == "Pod" && !is_true(object, "Ready")
        || [HELM_GROUP, KUSTOMIZE_GROUP].contains(&group(object))
}
