//! Waits until Flux has nothing left to try.
//!
//! Flux retries and notices some changes only at intervals of minutes or hours. Once everything is at rest,
//! whatever would be next to reconcile is asked to, until a round of that changes nothing.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use upgauge_api::resource::HELM_RELEASE;

use upgauge_kube::flux::{FORCE_AT, REQUESTED_AT, has_open_request, is_acting, is_suspended, value_sources};
use upgauge_kube::object::{Key, condition, group, is_true, label};

use upgauge_model::check::defaults::CANARY_LABEL;
use upgauge_model::missing;
use upgauge_model::plan::{Assumption, Fault, Phase, Settle, Topic};
use upgauge_model::recording::{Event, Fate};

use super::reconciliation::{self, Reconciliation};
use super::{CaseRun, Error, deploy, rollouts};

use crate::recorder::ClusterState;

/// How long any rollout may stand still, with simulated pods and with real ones.
const ROLLOUT: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(180));
/// For what is missing to be installed by something else.
const LACK_PATIENCE: Duration = Duration::from_secs(30);
const CANARY_INTERVAL: Duration = Duration::from_secs(1);

/// A patch that sets these annotations to a new token.
pub fn reconcile_request(annotations: &[&str]) -> Value {
    let token = jiff::Timestamp::now().to_string();
    let annotations: Value = annotations.iter().map(|name| (*name, token.as_str())).collect();
    json!({"metadata": {"annotations": annotations}})
}

impl CaseRun<'_> {
    pub(super) async fn come_to_rest(&mut self, settle: &Settle) -> Result<(), Error> {
        let patience = Duration::from_secs_f64(settle.patience);
        let rested = match settle.phase {
            Phase::Install => tokio::time::timeout(patience, self.install()).await,
            Phase::Upgrade { kill } => tokio::time::timeout(patience, self.upgrade(kill)).await,
            Phase::SecondRender => tokio::time::timeout(patience, self.render_again()).await,
        };
        rested.unwrap_or_else(|_| {
            let text = format!(
                "gave up after {:.0} s of waiting for {}",
                settle.patience,
                *self.waiting_for.borrow()
            );
            let text = self.recorder.scrub(&text);
            self.recorder.record(Event::Assumed(Assumption { topic: Topic::Assumed, text }));
            Ok(())
        })
    }

    /// Patches objects, of which any may have gone meanwhile.
    pub(super) async fn request_reconcile(
        &self,
        objects: impl Iterator<Item = &Value>,
        patch: &Value,
    ) -> Result<(), Error> {
        let resources = self.recorder.subscribe().borrow().resources.clone();
        let mut written: Vec<Value> = Vec::new();
        for object in objects {
            let resource =
                resources.iter().find(|it| it.group() == group(object) && object["kind"] == *it.kind);
            let Some(resource) = resource else { continue };
            match self.cluster.client().merge(resource, object, patch).await {
                Err(error) if error.code() == Some(404) => {}
                other => written.push(other?),
            }
        }
        self.recorded(&written).await;
        Ok(())
    }

    async fn install(&self) -> Result<(), Error> {
        let it_never_comes = async {
            self.once(waits_in_vain).await;
            while tokio::time::timeout(LACK_PATIENCE, self.once(|seen| !waits_in_vain(seen))).await.is_ok() {
                self.once(waits_in_vain).await;
            }
        };
        tokio::select! {
            rested = self.rounds(false) => rested?,
            () = it_never_comes => {}
        }
        let lacking: Vec<String> = self.look(lacking).iter().map(ToString::to_string).collect();
        if lacking.is_empty() { Ok(()) } else { Err(Error::Step(format!("missing: {}", lacking.join("; ")))) }
    }

    async fn upgrade(&mut self, kill: bool) -> Result<(), Error> {
        if kill {
            let acting =
                |seen: &ClusterState| releases(seen, false).into_iter().find(|release| is_acting(release));
            let victim = tokio::select! {
                release = self.until(|seen| acting(seen).ok_or_else(|| "a Helm action".to_owned())) => release,
                rested = self.rounds(true) => {
                    rested?;
                    return Err(Error::Step("no Helm action ran, so no controller was killed".to_owned()));
                }
            };
            let shard = label(&victim, "sharding.fluxcd.io/key");
            let shard = self.flux.shards.iter().find(|it| Some(it.name.as_str()) == shard);
            self.fault(&Fault::Kill(deploy::helm_controller(shard))).await?;
        }
        tokio::select! {
            biased;
            failed = self.poke_canaries() => failed?,
            rested = self.rounds(true) => rested?,
        }
        Ok(())
    }

    async fn render_again(&self) -> Result<(), Error> {
        let mut forced = self.look(|seen| releases(seen, false));
        forced.retain(|release| is_true(release, "Ready") && !is_suspended(release));
        self.request_reconcile(
            forced.iter().map(AsRef::as_ref),
            &reconcile_request(&[REQUESTED_AT, FORCE_AT]),
        )
        .await?;
        self.rest().await;
        Ok(())
    }

    /// Returns only with an error.
    async fn poke_canaries(&self) -> Result<(), Error> {
        loop {
            let idle = self.look(|seen| releases(seen, true));
            for canary in idle.iter().filter(|canary| !has_open_request(canary)) {
                self.cluster
                    .client()
                    .merge(&HELM_RELEASE, canary, &reconcile_request(&[REQUESTED_AT]))
                    .await?;
            }
            tokio::time::sleep(CANARY_INTERVAL).await;
        }
    }

    async fn rounds(&self, mut inputs_may_differ: bool) -> Result<(), Error> {
        let mut earlier: Vec<Vec<(Key, u64)>> = Vec::new();
        loop {
            self.rest().await;
            let mut due = self.look(due);
            let round =
                due.iter().map(|object| (Key::of(object), reconciliation::retries_used(object))).collect();
            if earlier.contains(&round) {
                break;
            }
            earlier.push(round);
            if std::mem::take(&mut inputs_may_differ) {
                let all = self.look(|seen| reconciliation::reconciled(&seen.objects));
                due.extend(
                    all.into_iter().filter(|it| value_sources(it).next().is_some() && is_true(it, "Ready")),
                );
            }
            if due.is_empty() {
                break;
            }
            self.request_reconcile(due.iter().map(AsRef::as_ref), &reconcile_request(&[REQUESTED_AT]))
                .await?;
        }
        // A timeout is foregone only once every rollout has been seen to stand still.
        if !self.outlook().known.iter().any(|it| it.fate == Fate::Timeout) {
            self.finish_rollouts().await;
        }
        Ok(())
    }

    /// Waits for as long as the rollouts reach states that they have not had before.
    async fn finish_rollouts(&self) {
        let (mut earlier, hasher) = (HashSet::new(), RandomState::new());
        loop {
            let left = self.look(|seen| rollouts::unfinished(&seen.objects));
            let Some(first) = left.first().map(|(key, _)| key.to_string()) else { return };
            earlier.insert(hasher.hash_one(&left));
            let progress = self.until(|seen| {
                match earlier.contains(&hasher.hash_one(rollouts::unfinished(&seen.objects))) {
                    true => Err(first.clone()),
                    false => Ok(()),
                }
            });
            let standstill = async {
                tokio::time::sleep(ROLLOUT.0).await;
                if self.job.has_real_pods() {
                    let given_up = self.once(|seen| {
                        !left.iter().any(|(key, _)| rollouts::may_yet_start(&seen.objects, key))
                    });
                    let _ = tokio::time::timeout(ROLLOUT.1 - ROLLOUT.0, given_up).await;
                }
                let allowance = |seen: &ClusterState| {
                    let scale = self.job.plan.spec.time_scale;
                    left.iter().map(|(key, _)| rollouts::allowance(&seen.objects, key, scale)).max()
                };
                tokio::time::sleep(self.look(allowance).unwrap_or_default()).await;
            };
            tokio::select! {
                () = progress => {}
                () = standstill => return,
            }
        }
    }

    async fn once(&self, holds: impl FnMut(&ClusterState) -> bool) {
        let _ = self.recorder.subscribe().wait_for(holds).await;
    }

    fn look<T>(&self, look: impl FnOnce(&ClusterState) -> T) -> T {
        look(&self.recorder.subscribe().borrow())
    }
}

fn releases(seen: &ClusterState, canaries: bool) -> Vec<Arc<Value>> {
    seen.objects
        .all(&HELM_RELEASE)
        .filter(|it| label(it, CANARY_LABEL).is_some() == canaries)
        .cloned()
        .collect()
}

/// A health check that has failed would take its whole timeout again, unless everything else has recovered.
fn due(seen: &ClusterState) -> Vec<Arc<Value>> {
    let all = reconciliation::reconciled(&seen.objects);
    let unhealthy =
        |object: &Value| condition(object, "Ready").is_some_and(|it| it["reason"] == "HealthCheckFailed");
    let recovered = rollouts::unfinished(&seen.objects).is_empty()
        && all.iter().all(|it| it["kind"] == "Kustomization" || is_true(it, "Ready"));
    let is_due = |it: &Arc<Value>| {
        reconciliation::of(&seen.objects, it) == Reconciliation::Due && (recovered || !unhealthy(it))
    };
    all.into_iter().filter(is_due).collect()
}

/// Whether a release or a health check would wait out its timeout for want of something.
fn waits_in_vain(seen: &ClusterState) -> bool {
    let lacking = lacking(seen);
    let brings_nothing = |it: &Arc<Value>| {
        let checks_health = condition(it, "Healthy").is_some_and(|healthy| healthy["status"] == "Unknown");
        checks_health || reconciliation::of(&seen.objects, it) != Reconciliation::Running
    };
    lacking.iter().any(missing::Missing::is_storage_class)
        || !lacking.is_empty() && reconciliation::reconciled(&seen.objects).iter().all(brings_nothing)
}

fn lacking(seen: &ClusterState) -> Vec<missing::Missing> {
    let mut objects = reconciliation::reconciled(&seen.objects);
    objects.extend(reconciliation::all(&seen.objects, "", "PersistentVolumeClaim"));
    objects.extend(reconciliation::all(&seen.objects, "storage.k8s.io", "StorageClass"));
    objects.extend(reconciliation::all(&seen.objects, "apiextensions.k8s.io", "CustomResourceDefinition"));
    missing::in_cluster(&objects.iter().map(AsRef::as_ref).collect::<Vec<&Value>>())
}
