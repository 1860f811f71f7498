//! Records each CRD that a release's chart ships beside the one that the cluster has.
//!
//! The API server fills in defaults, so the chart's side is its answer to a dry run.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_api::resource::{CRD, HELM_RELEASE};
use upgauge_kube::flux::SOURCE_GROUP;
use upgauge_kube::object::{Key, text};
use upgauge_model::recording::{ChartCrd, Event};

use super::{CaseRun, Error};
use crate::served::crds::{self, Shipped};

const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(20);

impl CaseRun<'_> {
    pub(super) async fn record_crds(&self) -> Result<(), Error> {
        let charts: Vec<(Key, Option<Arc<Value>>)> = {
            let seen = self.recorder.subscribe();
            let objects = &seen.borrow().objects;
            objects.all(&HELM_RELEASE).map(|release| (Key::of(release), source(objects, release))).collect()
        };
        let mut known: HashMap<String, Result<Vec<ChartCrd>, String>> = HashMap::new();
        for (key, source) in charts {
            let source = source.unwrap_or_default();
            let url = text(&source, "/status/artifact/url");
            if !known.contains_key(url) {
                let found = match self.shipped(&source).await {
                    Ok(shipped) => Ok(self.beside_live(shipped).await?),
                    Err(why) => Err(self.recorder.scrub(&why)),
                };
                known.insert(url.to_owned(), found);
            }
            let (crds, error) = (known[url].clone().unwrap_or_default(), known[url].clone().err());
            let release = format!("{}/{}", key.namespace, key.name);
            self.recorder.record(Event::ChartCrds { release, crds, error });
        }
        Ok(())
    }

    async fn shipped(&self, source: &Value) -> Result<Vec<Shipped>, String> {
        crds::shipped(&self.chart(source).await?).map_err(|error| error.to_string())
    }

    /// The archive that a release's source has now.
    pub(super) async fn chart(&self, source: &Value) -> Result<Vec<u8>, String> {
        let url = text(source, "/status/artifact/url");
        let download = tokio::time::timeout(DOWNLOAD_DEADLINE, self.download(url, text(source, "/kind")));
        download.await.map_err(|_| format!("{url} did not answer"))?
    }

    /// Only from upgauge's own folder and from the cluster's source-controller.
    async fn download(&self, url: &str, kind: &str) -> Result<Vec<u8>, String> {
        let (host, path) = (url.strip_prefix("http://").and_then(|rest| rest.split_once('/')))
            .ok_or("its source has no artifact")?;
        if let Some(path) = url.strip_prefix(&format!("{}/", self.served.url)) {
            return self.served.get(path).map_err(|error| format!("{url}: {error}"));
        }
        match host.split('.').collect::<Vec<_>>()[..] {
            ["127", ..] if kind != "ExternalArtifact" => {
                let client =
                    reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
                let get = async { client.build()?.get(url).send().await?.error_for_status()?.bytes().await };
                get.await.map(Vec::from).map_err(|error| error.to_string())
            }
            [service @ "source-controller", namespace, "svc", ..] => {
                let path = format!("/api/v1/namespaces/{namespace}/services/{service}:80/proxy/{path}");
                self.cluster.client().bytes(&path).await.map_err(|error| error.to_string())
            }
            _ => Err(format!("{url} is served by neither upgauge nor source-controller")),
        }
    }

    async fn beside_live(&self, shipped: Vec<Shipped>) -> Result<Vec<ChartCrd>, Error> {
        let client = self.cluster.client();
        let mut found = Vec::new();
        for Shipped { mut crd, optional } in shipped {
            let name = text(&crd, "/metadata/name").to_owned();
            let live = client.get(&CRD, "", &name).await?;
            let mut refused = None;
            if live.is_some() {
                match client.try_spec(&CRD, &crd).await {
                    Ok(defaulted) => crd = defaulted,
                    Err(error) if matches!(error.code(), Some(400 | 422)) => {
                        refused = Some(self.recorder.scrub(&error.to_string()));
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            let spec = |crd: Value| self.recorder.redact(crd)["spec"].take();
            found.push(ChartCrd { name, optional, shipped: spec(crd), live: live.map(spec), refused });
        }
        Ok(found)
    }
}

/// The object whose artifact is the release's chart.
pub(super) fn source(objects: &Objects, release: &Value) -> Option<Arc<Value>> {
    let reference = &release["spec"]["chartRef"];
    let (kind, namespace, name) = match reference["kind"].as_str() {
        Some(kind) => {
            let own = text(release, "/metadata/namespace");
            (kind, reference["namespace"].as_str().unwrap_or(own), text(reference, "/name"))
        }
        None => {
            let (namespace, name) = text(release, "/status/helmChart").split_once('/')?;
            ("HelmChart", namespace, name)
        }
    };
    let [group, kind, namespace, name] = [SOURCE_GROUP, kind, namespace, name].map(str::to_owned);
    objects.by_key(&Key { group, kind, namespace, name }).cloned()
}
