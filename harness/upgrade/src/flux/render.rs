//! Renders one Kustomization with the `flux` program, which is given no way to a network.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use upgauge_kube::object::text;
use upgauge_model::plan::NO_ROUTE;
use upgauge_model::yaml;

use crate::error::Error;
use crate::repository::join;

/// Why a Kustomization does not build. That can be the very fault that is looked for.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("there is no folder {0}")]
    NoFolder(String),
    /// Its own words, without the credentials of URLs.
    #[error("{0}")]
    Kustomize(String),
    #[error(transparent)]
    Output(#[from] yaml::Error),
}

impl BuildError {
    /// The remote base that kustomize's error is about.
    pub fn remote_base(&self) -> Option<String> {
        let Self::Kustomize(said) = self else { return None };
        let is_remote = |word: &&str| {
            ["https://", "http://", "ssh://", "git@", "github.com/"].iter().any(|it| word.starts_with(it))
        };
        said.split(['\'', '"', ' ']).find(is_remote).map(upgauge_kube::address::public)
    }
}

/// Variables are not substituted.
pub fn build(
    flux: &Path,
    source: &Path,
    kustomization: &Value,
) -> Result<Result<Vec<Value>, BuildError>, Error> {
    let path = text(kustomization, "/spec/path");
    let Some(dir) = join("", path).map(|path| source.join(path)).filter(|dir| dir.is_dir()) else {
        return Ok(Err(BuildError::NoFolder(path.to_owned())));
    };
    let mut plain = kustomization.clone();
    plain["apiVersion"] = "kustomize.toolkit.fluxcd.io/v1".into();
    if let Some(spec) = plain["spec"].as_object_mut() {
        spec.retain(|field, _| !matches!(field.as_str(), "postBuild" | "decryption"));
    }
    let home = tempfile::tempdir()?;
    let file = home.path().join("kustomization.json");
    std::fs::write(&file, yaml::to_string(&plain))?;
    let mut command = Command::new(flux);
    command.args([
        "build",
        "kustomization",
        text(kustomization, "/metadata/name"),
        "--dry-run",
        "--timeout=60s",
    ]);
    command.args(["--namespace", text(kustomization, "/metadata/namespace"), "--path"]).arg(dir);
    command.arg("--kustomization-file").arg(file).current_dir(source).stdin(Stdio::null());
    // With no PATH there is no git for a remote base.
    command
        .env_clear()
        .envs(NO_ROUTE)
        .env("KUBECONFIG", "/dev/null")
        .env("HOME", home.path())
        .env("TMPDIR", home.path());
    let output = command.output().map_err(|error| Error::Environment(format!("cannot run flux: {error}")))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr).replace(&format!("{}/", source.display()), "");
        return Ok(Err(BuildError::Kustomize(
            said.trim()
                .trim_start_matches("✗ ")
                .split_inclusive(char::is_whitespace)
                .map(without_credentials)
                .collect(),
        )));
    }
    let mut objects = match yaml::documents(&String::from_utf8_lossy(&output.stdout)) {
        Ok(objects) => objects,
        Err(error) => return Ok(Err(error.into())),
    };
    // These name the Kustomization, and Flux sets them again.
    for labels in
        objects.iter_mut().filter_map(|object| object.pointer_mut("/metadata/labels")?.as_object_mut())
    {
        labels.retain(|name, _| {
            !matches!(
                name.as_str(),
                "kustomize.toolkit.fluxcd.io/name" | "kustomize.toolkit.fluxcd.io/namespace"
            )
        });
    }
    Ok(Ok(objects))
}

/// kustomize quotes a URL as it is written, and again as a path, in which `://` has lost a slash.
fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once(":/") else { return word.to_owned() };
    let slash = if rest.starts_with('/') && rest.contains('@') { "/" } else { "" };
    let address = rest.rsplit('@').next().unwrap_or_default();
    let query = |(url, query): (&str, &str)| {
        url.to_owned() + query.trim_start_matches(|c: char| !"'\" \n".contains(c))
    };
    format!("{scheme}:/{slash}{}", address.split_once('?').map_or(address.to_owned(), query))
}
