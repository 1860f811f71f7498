//! The logins that Helm and Docker have stored for the user.

use std::fs::File;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use docker_credential::DockerCredential;
use serde::Deserialize;
use url::Url;

use crate::error::Error;
use crate::settings::Settings;

/// What `helm repo add` has stored. Helm writes every field, with an empty one for none.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmLogin {
    url: String,
    username: String,
    password: String,
    pub ca_file: String,
    pub cert_file: String,
    pub key_file: String,
    #[serde(rename = "insecure_skip_tls_verify")]
    pub skip_verify: bool,
}

#[derive(Default, Deserialize)]
struct Repositories {
    repositories: Option<Vec<HelmLogin>>,
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// The header for a user and a password that are written in the URL itself.
pub fn in_url(url: &Url) -> Option<String> {
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let password = url.password().unwrap_or_default();
    (!url.username().is_empty() || !password.is_empty())
        .then(|| basic(&decoded(url.username()), &decoded(password)))
}

fn helm_file(settings: &Settings, variable: &str, name: &str) -> Option<PathBuf> {
    let home = settings
        .path("HELM_CONFIG_HOME")
        .or_else(|| Some(settings.path("XDG_CONFIG_HOME")?.join("helm")))
        .or_else(|| Some(settings.path("HOME")?.join(".config/helm")));
    settings.path(variable).or_else(|| Some(home?.join(name)))
}

impl HelmLogin {
    pub fn of(settings: &Settings, repository: &Url) -> Result<Self, Error> {
        let path = helm_file(settings, "HELM_REPOSITORY_CONFIG", "repositories.yaml").unwrap_or_default();
        let Ok(bytes) = std::fs::read(&path) else { return Ok(Self::default()) };
        // The parser's own message could quote a password.
        let file: Option<Repositories> = serde_yaml::from_slice(&bytes).map_err(|error| {
            let line = error.location().map_or(1, |it| it.line());
            Error::Invalid(format!("{}:{line}: Helm's list of repositories cannot be read", path.display()))
        })?;
        let place = |url: &Url| (url.origin(), url.path().trim_end_matches('/').to_owned());
        let mut logins = file.and_then(|it| it.repositories).into_iter().flatten();
        Ok(logins
            .find(|it| Url::parse(&it.url).is_ok_and(|url| place(&url) == place(repository)))
            .unwrap_or_default())
    }

    pub fn authorization(&self) -> Option<String> {
        (!self.password.is_empty()).then(|| basic(&self.username, &self.password))
    }
}

/// From `helm registry login`, or else from `docker login`, with their credential helpers.
pub fn of_registry(settings: &Settings, host: &str) -> Option<DockerCredential> {
    let docker = settings.path("DOCKER_CONFIG").or_else(|| Some(settings.path("HOME")?.join(".docker")));
    let files = [
        helm_file(settings, "HELM_REGISTRY_CONFIG", "registry/config.json"),
        docker.map(|it| it.join("config.json")),
    ];
    let server = if host == "registry-1.docker.io" { "https://index.docker.io/v1/" } else { host };
    let read = |path| docker_credential::get_credential_from_reader(File::open(path).ok()?, server).ok();
    files.into_iter().flatten().find_map(read)
}
