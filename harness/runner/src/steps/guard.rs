//! Puts the guard in place before any of the user's objects, and proves that it acts.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use upgauge_api::Resource;
use upgauge_api::resource::HELM_RELEASE;
use upgauge_cluster::ClusterKind;
use upgauge_cluster::admission;
use upgauge_kube::flux::REQUESTED_AT;
use upgauge_kube::object::items;
use upgauge_model::plan::{Assumption, Guard, Serve, Topic};
use upgauge_model::recording::Event;
use upgauge_upgrade::{guard, policy};

use super::settle::reconcile_request;
use super::{CaseRun, Error};

/// The API server gives no notice of having loaded a policy, so it is asked this often.
const PROBE_INTERVAL: Duration = Duration::from_millis(100);
const PROBE: &str = "upgauge-probe";

static LIMIT_RANGE: Resource = Resource::namespaced("v1", "LimitRange", "limitranges");
static WEBHOOKS: Resource = Resource::global(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
static GIT_REPOSITORY: Resource =
    Resource::namespaced("source.toolkit.fluxcd.io/v1", "GitRepository", "gitrepositories");

impl CaseRun<'_> {
    pub(super) async fn guard(&self, guard: &Guard) -> Result<(), Error> {
        guard.secrets.iter().for_each(|secret| self.recorder.learn_secrets(secret));
        let (recorder, said) = (self.recorder.clone(), Mutex::new(BTreeSet::new()));
        let assume = Arc::new(move |assumption: Assumption| {
            if said.lock().unwrap_or_else(PoisonError::into_inner).insert(assumption.clone()) {
                let text = recorder.scrub(&assumption.text);
                recorder.record(Event::Assumed(Assumption { text, ..assumption }));
            }
        });
        guard.assumptions.iter().cloned().for_each(&*assume);
        if self.job.cluster == ClusterKind::Local {
            let skipping = self.skip_webhooks().await?;
            self.mutate(guard.clone(), assume.clone()).await?;
            let text = match skipping {
                true => "admission webhooks are never called, since their pods are simulated",
                false => "before Kubernetes 1.34 webhooks cannot be skipped: they refuse, as no pod answers",
            };
            assume(Assumption { topic: Topic::Disarmed, text: text.to_owned() });
        }
        self.refuse_remote_targets().await
    }

    pub(super) async fn serve(&mut self, serve: &Serve) -> Result<(), Error> {
        for (path, content) in &serve.files {
            self.served.put(path, &content.0)?;
        }
        self.served.answer_registry_ping()?;
        for commit in &serve.commits {
            self.commit(commit).await?;
        }
        self.publish(&serve.artifacts).await?;
        self.apply(&serve.objects).await?;
        self.recorder.record(Event::Deployed { version: serve.version.clone(), changed: serve.changed });
        let sources = self.cluster.client().list(&GIT_REPOSITORY).await?;
        self.request_reconcile(
            sources.iter().filter(|source| source["spec"]["suspend"] != true),
            &reconcile_request(&[REQUESTED_AT]),
        )
        .await
    }

    async fn mutate(
        &self,
        guard: Guard,
        assume: Arc<impl Fn(Assumption) + Send + Sync + 'static>,
    ) -> Result<(), Error> {
        let (hear, heard) = watch::channel(false);
        let config = admission::serve(move |request| {
            hear.send_replace(true);
            let mut object = request["object"].clone();
            // What upgauge itself applies was scaled when it was planned.
            let own = request["userInfo"]["username"] == "upgauge";
            let before = if own { &request["object"] } else { &request["oldObject"] };
            let done = guard::admit(&guard, &mut object, before);
            done.into_iter().filter(|_| request["dryRun"] != true).for_each(&*assume);
            object
        });
        self.apply(&[policy::webhook(config.await?)]).await?;
        let metadata = json!({"namespace": "default", "name": PROBE});
        let probe =
            json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": []}});
        self.probe(&LIMIT_RANGE, &probe, |answer| answer.map(|_| *heard.borrow())).await
    }

    /// Webhooks never see other webhooks' configurations, so this takes a policy. Returns whether there is one.
    async fn skip_webhooks(&self) -> Result<bool, Error> {
        let kinds = self.cluster.client().discover().await?;
        let Some(kind) = kinds.iter().find(|kind| kind.kind == "MutatingAdmissionPolicy") else {
            return Ok(false);
        };
        self.apply(&policy::skipping_webhooks(&kind.api_version)).await?;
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
        self.waiting_for.send_replace(format!("the guard to act on a {}", resource.kind));
        while !acts(self.cluster.client().try_apply(resource, object).await)? {
            tokio::time::sleep(PROBE_INTERVAL).await;
        }
        Ok(())
    }
}
