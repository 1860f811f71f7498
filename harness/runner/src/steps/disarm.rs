//! The `disarm` step: puts admission rules in place before any of the user's objects, and proves that they act.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use upgauge_api::Resource;
use upgauge_api::resource::{HELM_RELEASE, VALIDATING_WEBHOOKS as WEBHOOKS};
use upgauge_cluster::ClusterKind;
use upgauge_kube::object::{Key, items};
use upgauge_model::disarm::{self, policy};
use upgauge_model::plan::{Assumption, Guard, Topic};
use upgauge_model::recording::Event;

use super::{CaseRun, Error};
use crate::recorder::Recorder;

/// The API server gives no notice of having loaded a policy, so it is asked this often.
const PROBE_INTERVAL: Duration = Duration::from_millis(100);
const PROBE: &str = "upgauge-probe";

static LIMIT_RANGE: Resource = Resource::namespaced("v1", "LimitRange", "limitranges");

/// The rules in force, and those that the next `serve` brings in.
#[derive(Default)]
pub struct Rules {
    pub current: watch::Sender<Option<Guard>>,
    pub next: Option<Guard>,
    /// What the last `serve` made in an operator's place.
    pub stand_ins: Vec<serde_json::Value>,
}

/// Records each assumption once, though its object is admitted many times.
pub fn assumptions(recorder: Arc<Recorder>) -> impl Fn(Assumption) + Send + Sync {
    let said = Mutex::new(BTreeSet::new());
    move |assumption| {
        if said.lock().unwrap_or_else(PoisonError::into_inner).insert(assumption.clone()) {
            recorder
                .record(Event::Assumed(Assumption { text: recorder.scrub(&assumption.text), ..assumption }));
        }
    }
}

impl CaseRun<'_> {
    pub(super) async fn disarm(&mut self, rules: &Guard) -> Result<(), Error> {
        rules.secrets.iter().for_each(|secret| self.recorder.learn_secrets(secret));
        // These speak of the new ref too, which is another one in a run that starts from a snapshot.
        for Assumption { topic, text } in &rules.assumptions {
            self.recorder.record_uncarried(Event::Assumed(Assumption {
                topic: *topic,
                text: self.recorder.scrub(text),
            }));
        }
        if self.rules.current.borrow().is_some() {
            self.rules.next = Some(rules.clone());
            return Ok(());
        }
        self.rules.current.send_replace(Some(rules.clone()));
        if self.job.cluster == ClusterKind::Local || rules.real.is_some() {
            let real = rules.real.as_deref().unwrap_or_default();
            self.cluster.simulate_all_but(real).await?;
            if !real.is_empty() {
                self.recorder.record(Event::RealPods(real.to_vec()));
            }
            // The API server loads policies once a second, so all are waited for together.
            let (skipping, ..) =
                tokio::try_join!(self.skip_webhooks(real), self.mutate(), self.refuse_remote_targets())?;
            let text = match skipping {
                true if real.is_empty() => {
                    "admission webhooks are never called, since their pods are simulated"
                }
                true => "admission webhooks whose pods are simulated are never called",
                false => "before Kubernetes 1.34 webhooks cannot be skipped: they refuse, as no pod answers",
            };
            (self.assume)(Assumption { topic: Topic::Disarmed, text: text.to_owned() });
            return Ok(());
        }
        self.refuse_remote_targets().await
    }

    async fn mutate(&self) -> Result<(), Error> {
        let (hear, heard) = watch::channel(false);
        let (rules, assume) = (self.rules.current.subscribe(), self.assume.clone());
        let administrator = self.cluster.administrator();
        let config = self.cluster.admit_through(move |request| {
            hear.send_replace(true);
            let mut object = request["object"].clone();
            // What upgauge itself applies was scaled when it was planned.
            let own = request["userInfo"]["username"] == administrator;
            let before = if own { &request["object"] } else { &request["oldObject"] };
            let done = rules.borrow().as_ref().map(|rules| disarm::admit(rules, &mut object, before));
            done.into_iter().flatten().filter(|_| request["dryRun"] != true).for_each(&*assume);
            object
        });
        self.apply(&[policy::webhook(config.await?)]).await?;
        let metadata = json!({"namespace": "default", "name": PROBE});
        let probe =
            json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": []}});
        self.probe(&LIMIT_RANGE, &probe, |answer| answer.map(|_| *heard.borrow())).await
    }

    /// Webhooks never see other webhooks' configurations, so this takes a policy. Returns whether there is one.
    async fn skip_webhooks(&self, real: &[Key]) -> Result<bool, Error> {
        let kinds = self.cluster.client().discover().await?;
        let Some(kind) = kinds.iter().find(|kind| kind.kind == "MutatingAdmissionPolicy") else {
            return Ok(false);
        };
        self.apply(&policy::skipping_webhooks_but(&kind.api_version, real)).await?;
        let webhook = json!({
            "name": "probe.upgauge.invalid",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "default", "name": PROBE}},
        });
        let probe = json!({
            "apiVersion": WEBHOOKS.api_version,
            "kind": WEBHOOKS.kind,
            "metadata": {"name": PROBE},
            "webhooks": [webhook],
        });
        self.probe(&WEBHOOKS, &probe, |answer| match answer {
            Ok(object) => Ok(!items(&object, "/webhooks/0/matchConditions").is_empty()),
            // A policy is loaded before the schema of the kind that it changes.
            Err(error) if error.code() == Some(503) => Ok(false),
            Err(error) => Err(error),
        })
        .await?;
        Ok(true)
    }

    async fn refuse_remote_targets(&self) -> Result<(), Error> {
        self.apply(&policy::refusing()).await?;
        let spec =
            json!({"interval": "1h", "suspend": true, "chartRef": {"kind": "HelmChart", "name": PROBE}});
        let probe = json!({
            "apiVersion": HELM_RELEASE.api_version,
            "kind": HELM_RELEASE.kind,
            "metadata": {"namespace": "default", "name": PROBE, "labels": {policy::REFUSED_LABEL: "true"}},
            "spec": spec,
        });
        self.probe(&HELM_RELEASE, &probe, |answer| match answer {
            Err(error) if error.to_string().contains(policy::REFUSAL) => Ok(true),
            other => other.map(|_| false),
        })
        .await
    }

    async fn probe(
        &self,
        resource: &Resource,
        object: &Value,
        acts: impl Fn(Result<Value, upgauge_api::Error>) -> Result<bool, upgauge_api::Error>,
    ) -> Result<(), Error> {
        self.waiting_for.send_replace(format!("the admission rules to act on a {}", resource.kind));
        loop {
            match acts(self.cluster.client().try_apply(resource, object).await) {
                // For a moment, a restored cluster still calls the webhook of the run before.
                Err(error) if error.code() == Some(500) => {}
                Ok(false) => {}
                other => return Ok(other.map(drop)?),
            }
            tokio::time::sleep(PROBE_INTERVAL).await;
        }
    }
}
