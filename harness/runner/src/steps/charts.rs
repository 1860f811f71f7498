//! Gets the chart that a release's source has now, only from upgauge's own folder or the cluster's source-controller.

use std::time::Duration;

use serde_json::Value;
use upgauge_kube::object::text;

use super::CaseRun;

const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its source has no artifact")]
    NoArtifact,
    #[error("{0} did not answer")]
    NoAnswer(String),
    #[error("{0} is served by neither upgauge nor source-controller")]
    Elsewhere(String),
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Proxy(#[from] upgauge_api::Error),
}

impl CaseRun<'_> {
    pub(super) async fn chart(&self, source: &Value) -> Result<Vec<u8>, Error> {
        let url = text(source, "/status/artifact/url");
        let download = tokio::time::timeout(DEADLINE, self.download(url, text(source, "/kind")));
        download.await.map_err(|_| Error::NoAnswer(url.to_owned()))?
    }

    async fn download(&self, url: &str, kind: &str) -> Result<Vec<u8>, Error> {
        let (host, path) =
            url.strip_prefix("http://").and_then(|rest| rest.split_once('/')).ok_or(Error::NoArtifact)?;
        if let Some(path) = url.strip_prefix(&format!("{}/", self.served.url)) {
            return Ok(self.served.get(path)?);
        }
        match host.split('.').collect::<Vec<_>>()[..] {
            ["127", ..] if kind != "ExternalArtifact" => {
                let client =
                    reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
                Ok(client.build()?.get(url).send().await?.error_for_status()?.bytes().await?.into())
            }
            [service @ "source-controller", namespace, "svc", ..] => {
                let path = format!("/api/v1/namespaces/{namespace}/services/{service}:80/proxy/{path}");
                Ok(self.cluster.client().bytes(&path).await?)
            }
            _ => Err(Error::Elsewhere(url.to_owned())),
        }
    }
}
