//! A Helm repository over HTTP: its index, and the archives that the index names.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use upgauge_kube::address;
use url::Url;

use crate::credentials::{self, HelmLogin};
use crate::error::Error;
use crate::fetcher::{Artifact, Fetcher};
use crate::http::{self, Request};

const CURE: &str = "add them with `helm repo add --username`";

#[derive(Deserialize)]
pub struct Index {
    entries: Option<BTreeMap<String, Vec<Option<Entry>>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    version: String,
    digest: Option<String>,
    urls: Option<Vec<String>>,
}

fn below(repository: &Url, path: &str) -> Result<Url, Error> {
    let mut base = repository.clone();
    base.set_path(&format!("{}/", repository.path().trim_end_matches('/')));
    let mut url =
        base.join(path).map_err(|error| Error::Invalid(format!("its index has a bad URL: {error}")))?;
    if url.origin() == base.origin() && url.query().is_none() {
        url.set_query(repository.query());
    }
    Ok(url)
}

impl Fetcher {
    pub(crate) fn indexed_chart(&self, repository: &str, name: &str, range: &str) -> Result<Artifact, Error> {
        let repository = http::parse(repository)?;
        let index = self.index(&repository)?;
        let entries = index.entries.as_ref().and_then(|it| it.get(name));
        let entries = entries.ok_or_else(|| Error::Absent(format!("its index has no chart {name}")))?;
        let versions: Vec<&str> = entries.iter().flatten().map(|it| it.version.as_str()).collect();
        let version = self.helm.highest(range, &versions)?;
        let entry = entries.iter().flatten().find(|it| it.version == version);
        let (entry, written) = entry
            .and_then(|entry| Some((entry, entry.urls.as_ref()?.first()?)))
            .ok_or_else(|| Error::Invalid(format!("its index has no URL for {version}")))?;
        // An index often names archives on another host, which may have a mirror of its own.
        let located = self.settings.locate(written);
        if let Some(chart) = located.strip_prefix("oci://") {
            let chart = chart.strip_suffix(&format!(":{version}")).unwrap_or(chart);
            return self.registry_chart(&format!("oci://{chart}"), &version);
        }
        let url = below(&repository, &located)?;
        let download = || self.download(&repository, &url);
        let bytes = match entry.digest.as_deref().filter(|it| !it.is_empty()) {
            Some(digest) => {
                let digest = format!("sha256:{}", digest.trim_start_matches("sha256:").to_lowercase());
                self.cache.pinned(&digest, download)
            }
            None => self.cache.latest(&http::name_of(&url), download),
        }?;
        Artifact::chart(version, &bytes)
    }

    fn index(&self, repository: &Url) -> Result<Arc<Index>, Error> {
        let url = below(repository, "index.yaml")?;
        self.indexes.get(url.as_str(), || {
            let bytes = self.cache.latest(&http::name_of(&url), || self.download(repository, &url))?;
            // A page in its place may echo the request, so nothing of it is quoted.
            let index = serde_yaml::from_slice(&bytes).map_err(|error| {
                let line = error.location().map_or(1, |it| it.line());
                Error::Invalid(format!("index.yaml:{line}: it is not the index of a Helm repository"))
            });
            index.map(Arc::new)
        })
    }

    fn download(&self, repository: &Url, url: &Url) -> Result<Vec<u8>, Error> {
        let (login, mut request) = (HelmLogin::of(&self.settings, repository)?, Request::default());
        request.tls.ca_file = login.ca_file.clone();
        request.authorization = credentials::in_url(url);
        if url.origin() == repository.origin() {
            request.authorization = credentials::in_url(repository).or(login.authorization());
            request.tls = login;
        }
        let answer = self.http.send(url, &request)?.success(CURE)?;
        self.settings.report(&format!("Fetched {}", address::public(url.as_str())));
        Ok(answer.body)
    }
}
