//! Charts and OCI artifacts, by what Flux's sources say of them.

use std::path::PathBuf;
use std::sync::Arc;

use regex::Regex;
use upgauge_kube::object::{items, text};
use upgauge_model::plan::Files;
use upgauge_model::{archive, versions};

use crate::cache::{self, Cache};
use crate::credentials;
use crate::error::Error;
use crate::helm::Helm;
use crate::helm_repository::Index;
use crate::http::{self, Http, Request};
use crate::once::Answers;
use crate::registry::{Login, Repository};
use crate::settings::Settings;

const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// What Helm before 3.7 called a chart.
const OLD_CHART_LAYER: &str = "application/tar+gzip";

pub struct Fetcher {
    pub(crate) settings: Arc<Settings>,
    pub(crate) cache: Cache,
    pub(crate) http: Http,
    pub(crate) helm: Arc<Helm>,
    pub(crate) indexes: Answers<Result<Arc<Index>, Error>>,
    /// These two are by a registry's host.
    pub(crate) schemes: Answers<Result<&'static str, Error>>,
    pub(crate) logins: Answers<Option<Login>>,
    pub(crate) clones: Answers<Result<(), Error>>,
}

#[derive(Debug)]
pub struct Artifact {
    /// The version, tag or digest that was chosen.
    pub version: String,
    /// Of the archive.
    pub digest: String,
    /// A chart's are without the folder that holds them all.
    pub files: Files,
    pub is_chart: bool,
}

/// What an OCIRepository asks for. An empty field is unset; `digest` counts first, then `semver`, then `tag`.
#[derive(Clone, Copy, Debug, Default)]
pub struct OciReference<'a> {
    pub digest: &'a str,
    pub semver: &'a str,
    pub semver_filter: &'a str,
    pub tag: &'a str,
    /// Of the layer. Unset for the first.
    pub media_type: &'a str,
    pub insecure: bool,
}

fn refused(error: std::io::Error) -> Error {
    Error::Invalid(format!("its archive is refused: {error}"))
}

impl Artifact {
    pub(crate) fn chart(version: String, bytes: &[u8]) -> Result<Self, Error> {
        let files = archive::unpack_chart(bytes).map_err(refused)?;
        if !files.contains_key("Chart.yaml") {
            return Err(Error::Invalid("its archive has no Chart.yaml".to_owned()));
        }
        Ok(Self { version, digest: cache::digest(bytes), files, is_chart: true })
    }
}

impl Fetcher {
    pub fn new(cache: PathBuf, settings: Settings, helm: Arc<Helm>) -> Self {
        let settings = Arc::new(settings);
        Self {
            cache: Cache::new(cache, settings.offline),
            http: Http::new(settings.clone()),
            settings,
            helm,
            indexes: Answers::default(),
            schemes: Answers::default(),
            logins: Answers::default(),
            clones: Answers::default(),
        }
    }

    /// The highest version in the range, from a Helm repository over HTTP or in a registry.
    pub fn chart(&self, repository: &str, name: &str, range: &str) -> Result<Artifact, Error> {
        let own = |repository: &str| format!("{}/{name}", repository.trim_end_matches('/'));
        if repository.starts_with("oci://") {
            return self.registry_chart(&self.settings.locate(&own(repository)), range);
        }
        let repository = self.settings.locate(repository);
        match repository.split_once("://").unwrap_or_default().0 {
            "oci" => self.registry_chart(&own(&repository), range),
            "http" | "https" => self.indexed_chart(&repository, name, range),
            _ => Err(Error::Invalid(
                "a Helm repository's URL starts with https://, http:// or oci://".to_owned(),
            )),
        }
    }

    pub(crate) fn registry_chart(&self, url: &str, range: &str) -> Result<Artifact, Error> {
        let mut repository = Repository::new(self, url, false)?;
        // Helm and Flux take a whole version as a tag, and list the tags only for a range.
        let tag = match versions::parse(range) {
            Some(_) => range.replace('+', "_"),
            None => self.highest_tag(&mut repository, range, "")?,
        };
        let manifest = repository.manifest(&tag)?;
        let mut layers = items(&manifest, "/layers").iter();
        let layer = layers.find(|it| matches!(text(it, "/mediaType"), CHART_LAYER | OLD_CHART_LAYER));
        let layer = layer.ok_or_else(|| Error::Invalid(format!("{tag} is not a Helm chart")))?;
        Artifact::chart(tag.replace('_', "+"), &repository.blob(text(layer, "/digest"), &tag)?)
    }

    pub fn artifact(&self, url: &str, wanted: OciReference) -> Result<Artifact, Error> {
        let mut repository = Repository::new(self, &self.settings.locate(url), wanted.insecure)?;
        let version = match (wanted.digest, wanted.semver, wanted.tag) {
            ("", "", "") => "latest".to_owned(),
            ("", "", tag) => tag.replace('+', "_"),
            ("", range, _) => self.highest_tag(&mut repository, range, wanted.semver_filter)?,
            (digest, ..) => digest.to_owned(),
        };
        let manifest = repository.manifest(&version)?;
        let mut layers = items(&manifest, "/layers").iter();
        let layer = layers.find(|it| wanted.media_type.is_empty() || it["mediaType"] == wanted.media_type);
        let layer = layer.ok_or_else(|| {
            Error::Absent(format!("{version} has no layer {}", wanted.media_type).trim_end().to_owned())
        })?;
        let bytes = repository.blob(text(layer, "/digest"), &version)?;
        if layer["mediaType"] == CHART_LAYER || manifest["config"]["mediaType"] == CHART_CONFIG {
            return Artifact::chart(version, &bytes);
        }
        let files = archive::unpack(&bytes).map_err(refused)?;
        Ok(Artifact { version, digest: cache::digest(&bytes), files, is_chart: false })
    }

    /// A single file, such as a kustomization may name.
    pub fn file(&self, url: &str) -> Result<Vec<u8>, Error> {
        let url = http::parse(&self.settings.locate(url))?;
        self.cache.latest(&http::name_of(&url), || {
            let request = Request { authorization: credentials::in_url(&url), ..Request::default() };
            Ok(self.http.send(&url, &request)?.success("name a copy of it with --source")?.body)
        })
    }

    /// A tag cannot hold a `+`, so Helm writes `_` for it.
    fn highest_tag(&self, repository: &mut Repository, range: &str, filter: &str) -> Result<String, Error> {
        let filter =
            Regex::new(filter).map_err(|_| Error::Invalid(format!("`{filter}` is no regular expression")))?;
        let tags = repository.tags()?;
        let tags: Vec<String> =
            tags.iter().filter(|it| filter.is_match(it)).map(|it| it.replace('_', "+")).collect();
        Ok(self.helm.highest(range, &tags.iter().map(String::as_str).collect::<Vec<_>>())?.replace('+', "_"))
    }
}
