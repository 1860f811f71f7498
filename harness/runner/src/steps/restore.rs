//! Brings a cluster that was restored from a snapshot to where it was.

use std::collections::BTreeMap;

use serde_json::json;
use upgauge_cluster::{Cluster, Image, flux};
use upgauge_kube::flux::{REQUESTED_AT, SOURCE_GROUP};
use upgauge_kube::object::{Key, group};
use upgauge_kube::selector::Selector;
use upgauge_model::plan::{Action, Simulation};
use upgauge_tools::Program;

use super::deploy::helm_controller;
use super::reconciliation::{self, Reconciliation};
use super::settle::reconcile_request;
use super::{CaseRun, Error, keep, rollouts};
use crate::job::Progress;
use crate::observe::kinds::is_always_whole;
use crate::recorder::ClusterState;

pub struct Restored {
    pub flux_images: Vec<Image>,
    /// As [`keep::digests`] gave them, if the snapshot is of an installed ref.
    pub objects: Option<Vec<(Key, String)>>,
}

impl CaseRun<'_> {
    pub(super) async fn restore(&mut self, restored: &Restored) -> Result<(), Error> {
        let Cluster::Local(local) = self.cluster else { unreachable!("only `local` has snapshots") };
        self.name_flux(&self.job.plan.flux);
        self.cluster.map_images(&restored.flux_images).await?;
        if restored.objects.is_some() {
            for step in &self.job.plan.steps[..self.shelf.steps] {
                self.recall(self.with_urls(&step.action)?.as_ref()).await?;
            }
        }
        // When this is put right, kube-controller-manager is at work.
        self.patch(&helm_controller(None), &json!({"status": {"observedGeneration": 0}})).await?;
        // A controller that starts reconciles everything. With a request on each object, it also says when it has.
        self.kinds_listed().await;
        let all = reconciliation::reconciled(&self.recorder.subscribe().borrow().objects);
        self.request_reconcile(all.iter().map(AsRef::as_ref), &reconcile_request(&[REQUESTED_AT])).await?;

        // A download that fails is tried again only after seconds, so the sources go first.
        let pods = Selector::all("", "Pod");
        let labels = [("app".to_owned(), Program::SourceController.name().to_owned())].into();
        local.let_start(Selector { namespace: Some(flux::NAMESPACE.to_owned()), labels, ..pods.clone() });
        self.until(|seen| reconciled(seen, Some(SOURCE_GROUP))).await;
        local.let_start(pods);
        self.workers_started(true).await;
        self.ready(&self.flux_deployments()).await?;
        (self.report)(Progress::Started);

        let Some(before) = &restored.objects else { return Ok(()) };
        self.until(|seen| reconciled(seen, None).and_then(|()| processes_run(seen))).await;
        self.workers_idle().await;
        let changed = difference(&self.recorder.subscribe().borrow(), before);
        changed.map_or(Ok(()), |key| {
            self.shelf.refuse_installed();
            Err(Error::Harness(format!("{key} is not as it was before its controllers were started again")))
        })
    }

    /// Puts back what a step left in this process. What it left in the cluster or in a file is in the snapshot.
    async fn recall(&mut self, action: &Action) -> Result<(), Error> {
        match action {
            Action::Guard(guard) => self.disarm(guard).await,
            Action::Serve(serve) => Ok(self.recall_serving(serve)?),
            Action::Simulate(it @ (Simulation::Webhook { .. } | Simulation::Origin { .. })) => {
                self.simulate(it).await
            }
            _ => Ok(()),
        }
    }

    /// The watch of a custom kind starts only when its definition has been seen.
    async fn kinds_listed(&self) {
        self.until(|seen| {
            seen.defined()
                .find(|kind| !seen.objects.knows(kind))
                .map_or(Ok(()), |kind| Err(format!("the list of {}", kind.kind)))
        })
        .await;
    }

    fn flux_deployments(&self) -> Vec<Key> {
        let all =
            Selector { namespace: Some(flux::NAMESPACE.to_owned()), ..Selector::all("apps", "Deployment") };
        self.recorder.subscribe().borrow().objects.select(&all).map(|it| Key::of(it)).collect()
    }
}

fn reconciled(seen: &ClusterState, only: Option<&str>) -> Result<(), String> {
    let mut all = reconciliation::reconciled(&seen.objects)
        .into_iter()
        .filter(|it| only.is_none_or(|only| group(it) == only));
    let running = all.find(|it| reconciliation::of(&seen.objects, it) == Reconciliation::Running);
    running.map_or(Ok(()), |it| Err(format!("{} to be reconciled again", Key::of(&it))))
}

fn processes_run(seen: &ClusterState) -> Result<(), String> {
    let unfinished = rollouts::unfinished(&seen.objects);
    unfinished.first().map_or(Ok(()), |(key, _)| Err(format!("{key} to run again")))
}

/// A kind that only one of the two runs records is left aside.
fn difference(seen: &ClusterState, before: &[(Key, String)]) -> Option<Key> {
    let now: BTreeMap<Key, String> = keep::digests(seen).into_iter().collect();
    let before: BTreeMap<&Key, &String> = before.iter().map(|(key, digest)| (key, digest)).collect();
    let differs = |key: &&Key| now.get(*key) != before.get(key).copied();
    let changed = now.keys().chain(before.keys().copied()).filter(|key| is_always_whole(key)).find(differs);
    changed.cloned().or_else(|| keep::first_unready(seen))
}
