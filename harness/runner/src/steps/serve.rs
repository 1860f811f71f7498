//! The `serve` step: puts one ref before Flux, under that ref's own disarming rules.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upgauge_api::Resource;
use upgauge_api::resource::{EXTERNAL_ARTIFACT, HELM_RELEASE};
use upgauge_kube::address;
use upgauge_kube::flux::{FORCE_AT, KUSTOMIZE_GROUP, REQUESTED_AT};
use upgauge_kube::object::{Key, label, text};
use upgauge_kube::selector::Selector;
use upgauge_model::disarm::STAND_IN_LABEL;
use upgauge_model::plan::{Guard, Serve};
use upgauge_model::recording::Event;

use super::settle::reconcile_request;
use super::{CaseRun, Error};

static GIT_REPOSITORY: Resource =
    Resource::namespaced("source.toolkit.fluxcd.io/v1", "GitRepository", "gitrepositories");

impl CaseRun<'_> {
    pub(super) async fn serve(&mut self, serve: &Serve) -> Result<(), Error> {
        serve.assumptions.iter().cloned().for_each(&*self.assume);
        let suspended = self.change_rules().await?;
        self.replace_stand_ins(&serve.objects).await?;
        for (path, content) in &serve.files {
            self.served.put(path, &content.0)?;
        }
        self.served.answer_registry_ping()?;
        for commit in &serve.commits {
            self.commit(commit).await?;
        }
        let client = self.cluster.client();
        let before = client.list(&EXTERNAL_ARTIFACT).await?;
        let published = self.publish(&serve.artifacts, serve.keep_versions).await?;
        if !suspended.is_empty() {
            self.fetch_repositories(true).await?;
            self.request_reconcile(suspended.iter(), &json!({"spec": {"suspend": null}})).await?;
        }
        self.apply(&serve.objects).await?;
        self.recorder.record(Event::Deployed { version: serve.version.clone(), changed: serve.changed });
        self.fetch_repositories(false).await?;

        // Flux does not notice new content under an old revision.
        let revision =
            |artifact: &Value| (Key::of(artifact), text(artifact, "/status/artifact/revision").to_owned());
        let known: Vec<(Key, String)> = before.iter().map(revision).collect();
        let unnoticed: Vec<Key> =
            published.iter().map(revision).filter(|it| known.contains(it)).map(|it| it.0).collect();
        let mut releases = if unnoticed.is_empty() { Vec::new() } else { client.list(&HELM_RELEASE).await? };
        releases.retain(|it| unnoticed.contains(&address::referred(it, &it["spec"]["chartRef"])));
        self.request_reconcile(releases.iter(), &reconcile_request(&[REQUESTED_AT, FORCE_AT])).await
    }

    /// What [`Self::serve`] leaves in this process, for a cluster that has the rest.
    pub(super) fn recall_serving(&mut self, serve: &Serve) -> std::io::Result<()> {
        if let Some(new) = self.rules.next.take() {
            self.rules.current.send_replace(Some(new));
        }
        self.rules.stand_ins = stand_ins(&serve.objects);
        self.served.answer_registry_ping()
    }

    /// This comes before the commit, so that nothing of the new ref reads a Secret of the old one.
    async fn replace_stand_ins(&mut self, objects: &[Value]) -> Result<(), Error> {
        let now = stand_ins(objects);
        let staying: BTreeSet<Key> = now.iter().map(Key::of).collect();
        let namespaces = objects.iter().filter(|it| it["kind"] == "Namespace" && !now.is_empty());
        let secrets: Vec<Value> =
            namespaces.chain(now.iter().filter(|it| it["kind"] == "Secret")).cloned().collect();
        let before = std::mem::replace(&mut self.rules.stand_ins, now);
        let mut discovered: Vec<Resource> = Vec::new();
        for gone in before.iter().filter(|it| !staying.contains(&Key::of(it))) {
            let resource = self.resource_of(gone, &mut discovered).await?;
            self.cluster.client().delete(&resource, gone, None).await?;
        }
        self.apply(&secrets).await.map(drop)
    }

    async fn fetch_repositories(&self, wait: bool) -> Result<(), Error> {
        for source in self.cluster.client().list(&GIT_REPOSITORY).await? {
            if source["spec"]["suspend"] != true && wait {
                self.reconcile(&Selector::only(&Key::of(&source)), false, true).await?;
            } else if source["spec"]["suspend"] != true {
                self.request_reconcile([&source].into_iter(), &reconcile_request(&[REQUESTED_AT])).await?;
            }
        }
        Ok(())
    }

    /// Returns the Kustomizations whose rules differ. They are suspended, so that none applies one ref under the
    /// other's rules, and are admitted under the new ones by that very write.
    async fn change_rules(&mut self) -> Result<Vec<Value>, Error> {
        let Some(new) = self.rules.next.take() else { return Ok(Vec::new()) };
        let old = self.rules.current.send_replace(Some(new.clone())).unwrap_or_default();
        let all = Selector::all(KUSTOMIZE_GROUP, "Kustomization");
        let live: Vec<Value> =
            self.recorder.subscribe().borrow().objects.select(&all).map(|it| Value::clone(it)).collect();
        let mut suspended: Vec<Value> = Vec::new();
        for kustomization in live {
            let Some(patch) = suspension(&old, &new, &Key::of(&kustomization)) else { continue };
            self.request_reconcile([&kustomization].into_iter(), &patch).await?;
            suspended.extend((kustomization["spec"]["suspend"] != true).then_some(kustomization));
        }
        Ok(suspended)
    }
}

fn stand_ins(objects: &[Value]) -> Vec<Value> {
    objects.iter().filter(|it| label(it, STAND_IN_LABEL).is_some()).cloned().collect()
}

/// It also takes out the variables that the old rules gave, which would override those that the new ref brings.
fn suspension(old: &Guard, new: &Guard, kustomization: &Key) -> Option<Value> {
    let name = format!("{}/{}", kustomization.namespace, kustomization.name);
    let mut patch = json!({"spec": {"suspend": true}});
    for variable in old.variables.get(&name).into_iter().flat_map(|it| it.keys()) {
        patch["spec"]["postBuild"]["substitute"][variable] = Value::Null;
    }
    let same = old.left_out.get(&name) == new.left_out.get(&name)
        && old.undecrypted.contains(&name) == new.undecrypted.contains(&name)
        && old.variables.get(&name) == new.variables.get(&name);
    (!same).then_some(patch)
}
