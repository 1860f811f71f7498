//! Makes a snapshot of a cluster that is at rest.

use std::sync::Arc;

use serde_json::{Value, json};
use upgauge_cluster::{Cluster, Image};
use upgauge_kube::object::{Key, is_deleting, text};
use upgauge_model::archive;
use upgauge_model::disarm::policy;

use super::reconciliation::{self, Reconciliation};
use super::{CaseRun, rollouts};
use crate::recorder::ClusterState;
use crate::snapshots::{Installed, Stage, State};

impl CaseRun<'_> {
    pub(super) fn keep_started(&self, flux_images: &[Image]) {
        let Cluster::Local(local) = self.cluster else { return };
        let state = || {
            Some(State {
                cluster: local.memory()?.without_credentials(),
                flux_images: flux_images.to_vec(),
                installed: None,
            })
        };
        if self.shelf.wants(Stage::Started) {
            self.shelf.keep(Stage::Started, self.dir, local, state);
        }
    }

    pub(super) async fn keep_installed(&self, flux_images: &[Image]) {
        let Cluster::Local(local) = self.cluster else { return };
        let seen = self.recorder.subscribe();
        if !self.shelf.wants(Stage::Installed) || !can_be_kept(&seen.borrow()) {
            return;
        }
        self.workers_idle().await;
        let state = || {
            let objects = Some(seen.borrow()).filter(|seen| can_be_kept(seen)).map(|seen| digests(&seen))?;
            let (cluster, recording) = (local.memory()?, self.recorder.carry_out(self.dir).ok()??);
            let installed = Some(Installed { taken_at: upgauge_api::now(), objects, recording });
            Some(State { cluster, flux_images: flux_images.to_vec(), installed })
        };
        self.shelf.keep(Stage::Installed, self.dir, local, state);
    }
}

/// A controller that is started again forgets when it would have tried again, and a CronJob catches up with the clock.
fn can_be_kept(seen: &ClusterState) -> bool {
    let is_timed = |it: &Arc<Value>| match text(it, "/kind") {
        "CronJob" => it["spec"]["suspend"] != true,
        "Job" => it["spec"]["ttlSecondsAfterFinished"].is_number(),
        _ => false,
    };
    first_unready(seen).is_none() && !seen.all().any(|it| is_timed(it) || is_deleting(it))
}

/// Of Flux's objects, and of the workloads.
pub fn first_unready(seen: &ClusterState) -> Option<Key> {
    let mut flux = reconciliation::reconciled(&seen.objects).into_iter();
    let unready = flux.find(|it| reconciliation::of(&seen.objects, it) != Reconciliation::Ready);
    unready.map(|it| Key::of(&it)).or_else(|| Some(rollouts::unfinished(&seen.objects).into_iter().next()?.0))
}

/// Of each object, its identity and what it declares.
pub fn digests(seen: &ClusterState) -> Vec<(Key, String)> {
    let digest = |object: &Arc<Value>| {
        let declared = object
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !["metadata", "status"].contains(&name.as_str()));
        let parts =
            json!([object["metadata"]["uid"], object["metadata"]["labels"], Vec::from_iter(declared)]);
        (Key::of(object), archive::digest(parts.to_string().as_bytes())[..16].to_owned())
    };
    // A restart gives pods other addresses, and the webhook that disarms another port.
    let is_passing = |it: &Value| {
        it["kind"] == "EndpointSlice"
            || it["kind"] == "MutatingWebhookConfiguration" && it["metadata"]["name"] == policy::NAME
    };
    seen.all().filter(|it| !is_passing(it)).map(digest).collect()
}
