//! The steps that bring a version: of the platform, of a chart, of a repository or of Flux.

use serde_json::{Value, json};
use upgauge_api::resource::{EXTERNAL_ARTIFACT, NAMESPACE};
use upgauge_cluster::flux::{self, Install};
use upgauge_kube::selector::Selector;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::plan::{Artifact, Commit, Deploy, Files, FluxSetup, Shard};
use upgauge_model::recording::Event;
use upgauge_model::{archive, yaml};
use upgauge_tools::Program;

use super::{CaseRun, Error};
use crate::served::{CHARTS, git};

impl CaseRun<'_> {
    pub(super) async fn deploy(&self, deploy: &Deploy) -> Result<(), Error> {
        let charts_changed = !self.publish(&deploy.artifacts, false).await?.is_empty();
        let applied = self.apply(&deploy.objects).await?;
        self.recorder.record(Event::Deployed {
            version: deploy.version.clone(),
            changed: charts_changed || applied.changed,
        });
        if deploy.wait {
            self.ready(&applied.keys).await?;
        }
        Ok(())
    }

    pub(super) async fn deploy_flux(&mut self, setup: &FluxSetup, wait: bool) -> Result<(), Error> {
        let mut install = flux::render(setup, self.job.flux_tools(setup.version.as_ref()), self.dir).await?;
        let before = std::mem::replace(&mut self.flux, setup.clone());
        for shard in before.shards.iter().filter(|old| setup.shards.iter().all(|it| it.name != old.name)) {
            self.delete(&helm_controller(Some(shard)), wait).await?;
        }
        self.install_flux(setup, &mut install, wait).await
    }

    pub(super) fn name_flux(&self, setup: &FluxSetup) {
        if let Some(flux) = self.job.flux_tools(setup.version.as_ref()).0.get(&Program::Flux) {
            self.recorder.record(Event::Component(flux.component.clone()));
        }
    }

    pub(super) async fn install_flux(
        &self,
        setup: &FluxSetup,
        install: &mut Install,
        wait: bool,
    ) -> Result<(), Error> {
        self.name_flux(setup);
        self.cluster.prepare_flux(install).await?;
        self.create(&install.objects, wait).await?;
        if wait {
            self.workers_started(true).await;
        }
        Ok(())
    }

    /// Does what source-watcher does for an ArtifactGenerator. Returns the ExternalArtifacts that changed.
    ///
    /// Flux adds a revision's digest to the chart's version. With `keep_versions` the revision has none.
    pub(super) async fn publish(
        &self,
        artifacts: &[Artifact],
        keep_versions: bool,
    ) -> Result<Vec<Value>, Error> {
        let client = self.cluster.client();
        let mut written: Vec<Value> = Vec::new();
        for Artifact { namespace, name, files } in artifacts {
            self.recorder.record(Event::Component(Component::built_in("source-watcher", Fidelity::Fake)));
            let packed = archive::pack(files, "chart/")?;
            let hash = archive::digest(&packed);
            let path = format!("{CHARTS}/{namespace}/{name}/{hash}.tar.gz");
            self.served.put(&path, &packed)?;
            if client.get(&NAMESPACE, "", namespace).await?.is_none() {
                client
                    .apply(
                        &NAMESPACE,
                        &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
                    )
                    .await?;
            }
            let metadata = json!({"namespace": namespace, "name": name});
            let wanted = json!({"apiVersion": EXTERNAL_ARTIFACT.api_version, "kind": EXTERNAL_ARTIFACT.kind, "metadata": metadata, "spec": {}});
            let object = client.apply(&EXTERNAL_ARTIFACT, &wanted).await?;
            let digest = format!("sha256:{hash}");
            if object["status"]["artifact"]["digest"] == digest {
                continue;
            }
            let mut ready =
                upgauge_api::condition(&object, "Ready", "True", "Succeeded", "Artifact is ready");
            ready["observedGeneration"] = object["metadata"]["generation"].clone();
            let revision = if keep_versions { version(files) } else { format!("latest@{digest}") };
            let artifact = json!({
                "url": format!("{}/{path}", self.served.url),
                "path": path,
                "revision": revision,
                "digest": digest,
                "size": packed.len(),
                "lastUpdateTime": upgauge_api::now(),
            });
            written.push(
                client
                    .merge_status(
                        &EXTERNAL_ARTIFACT,
                        &object,
                        &json!({"artifact": artifact, "conditions": [ready]}),
                    )
                    .await?,
            );
        }
        self.recorded(&written).await;
        Ok(written)
    }

    pub(super) async fn commit(&self, commit: &Commit) -> Result<(), Error> {
        let mut commit = commit.clone();
        for content in commit.write.values_mut() {
            if let Ok(text) = std::str::from_utf8(&content.0) {
                content.0 = self.fill_urls(text).into_bytes();
            }
        }
        Ok(git::commit(&self.served, &self.dir.join(super::REPOSITORIES), &commit).await?)
    }
}

/// The Deployment of a shard's helm-controller, or of the main one.
pub(super) fn helm_controller(shard: Option<&Shard>) -> Selector {
    let name = shard.map_or("helm-controller".to_owned(), |shard| format!("helm-controller-{}", shard.name));
    Selector {
        namespace: Some(flux::NAMESPACE.to_owned()),
        name: Some(name),
        ..Selector::all("apps", "Deployment")
    }
}

/// A chart whose version cannot be read is for Helm to refuse.
fn version(chart: &Files) -> String {
    let documents = chart.get("Chart.yaml").and_then(|it| yaml::maps("".as_ref(), &it.0).ok());
    documents.and_then(|it| Some(yaml::text(it.first()?.get("version")?))).unwrap_or("0.0.0".to_owned())
}
