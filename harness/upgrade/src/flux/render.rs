//! Renders Kustomizations with the `flux` program: many in one process, on every core, and none twice.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use upgauge_kube::flux::KUSTOMIZE_GROUP;
use upgauge_kube::object::{label, text};
use upgauge_model::plan::Files;
use upgauge_model::{archive, yaml};

use super::own;
use super::reads::{self, Reads};
use crate::error::Error;
use crate::host::{self, Host};
use crate::objects::{self, FLUX_NAMESPACE};
use crate::repository::{below, join};

/// Starting `flux` takes longer than most builds do.
const BATCH: usize = 32;
const NAME_LABEL: &str = "kustomize.toolkit.fluxcd.io/name";
const NAMESPACE_LABEL: &str = "kustomize.toolkit.fluxcd.io/namespace";
/// The fields of a Kustomization that have no bearing on what it renders, or that would need a cluster.
const IGNORED: [&str; 8] = [
    "decryption",
    "dependsOn",
    "healthChecks",
    "interval",
    "postBuild",
    "prune",
    "serviceAccountName",
    "suspend",
];

/// Why a Kustomization does not build. That can be the very fault that is looked for.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BuildError {
    #[error("there is no folder {0}")]
    NoFolder(String),
    /// Its own words, without the credentials of URLs.
    #[error("{0}")]
    Kustomize(String),
    #[error("what it renders cannot be read: {0}")]
    Output(String),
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

pub type Built = Result<Vec<Value>, BuildError>;

pub struct Job<'a> {
    pub source: &'a Files,
    pub manifest: &'a Value,
    /// Unset to substitute nothing.
    pub variables: Option<&'a BTreeMap<String, String>>,
}

/// All that decides a build.
struct Input<'a> {
    source: &'a Files,
    dir: String,
    reads: Reads<'a>,
    spec: Value,
}

pub struct Builder {
    pub flux: PathBuf,
    pub host: Host,
    /// By the digest of the input.
    built: HashMap<String, Built>,
}

impl Builder {
    pub fn new(flux: &Path, host: &Host) -> Self {
        Self { flux: flux.to_owned(), host: host.clone(), built: HashMap::new() }
    }

    /// `what` names the work for somebody who waits.
    pub fn build(&mut self, what: &str, jobs: &[Job]) -> Result<Vec<Built>, Error> {
        let inputs: Vec<Result<(String, Input), BuildError>> = jobs.iter().map(Input::of).collect();
        let unbuilt = inputs.iter().flatten().filter(|(digest, _)| !self.built.contains_key(digest));
        let unbuilt: BTreeMap<&String, &Input> = unbuilt.map(|(digest, input)| (digest, input)).collect();
        // In a batch, `flux` would go on to build the Kustomizations that these render.
        let (parents, leaves): (Vec<_>, Vec<_>) =
            unbuilt.into_iter().partition(|(_, it)| may_hold_kustomizations(&it.reads));
        let size = leaves.len().div_ceil(host::cores()).clamp(1, BATCH);
        let batches: Vec<&[(&String, &Input)]> = parents.chunks(1).chain(leaves.chunks(size)).collect();
        let done = self
            .host
            .each(what, &batches, |batch| self.batch(&Vec::from_iter(batch.iter().map(|it| it.1))))?;
        let digests = batches.iter().flat_map(|batch| batch.iter().map(|(digest, _)| (*digest).clone()));
        self.built.extend(digests.zip(done.into_iter().flatten()));

        let result = |input: Result<(String, Input), BuildError>| match input {
            Err(error) => Ok(Err(error)),
            Ok((digest, input)) => match &self.built[&digest] {
                // A transformer's configuration can name files that no kustomization does.
                Err(BuildError::Kustomize(said)) if said.contains("no such file") => {
                    let reads = input.source.iter().map(|(path, content)| (path.as_str(), content)).collect();
                    self.alone(&Input { reads, ..input })
                }
                built => Ok(built.clone()),
            },
        };
        inputs.into_iter().map(result).collect()
    }

    fn batch(&self, inputs: &[&Input]) -> Result<Vec<Built>, Error> {
        let together = if inputs.len() > 1 { self.together(inputs)? } else { None };
        together.map_or_else(|| inputs.iter().map(|input| self.alone(input)).collect(), Ok)
    }

    /// Nothing if any of them fails.
    fn together(&self, inputs: &[&Input]) -> Result<Option<Vec<Built>>, Error> {
        let all = self.host.with_folder(|home| {
            let manifests =
                inputs.iter().enumerate().map(|(index, input)| input.write(home, &index.to_string()));
            let manifests = manifests.collect::<Result<Vec<Value>, Error>>()?;
            std::fs::create_dir(home.join("all"))?;
            std::fs::write(home.join("all/all.yaml"), objects::stream(&manifests))?;
            let sources = format!("--local-sources=GitRepository/{FLUX_NAMESPACE}/all=.");
            self.run(home, &manifest("all", json!({"path": "all"})), &["--recursive", &sources])
        })?;
        let Ok(all) = all else { return Ok(None) };
        let mut built = vec![Vec::new(); inputs.len()];
        for object in all {
            match label(&object, NAME_LABEL).map(|name| (name, name.parse::<usize>())) {
                Some(("all", _)) => {}
                Some((_, Ok(index))) if index < built.len() => built[index].push(without_owner(object)),
                _ => return Ok(None),
            }
        }
        Ok(Some(built.into_iter().map(Ok).collect()))
    }

    fn alone(&self, input: &Input) -> Result<Built, Error> {
        let built = self.host.with_folder(|home| self.run(home, &input.write(home, "source")?, &[]))?;
        Ok(built.map(|objects| objects.into_iter().map(without_owner).collect()))
    }

    fn run(&self, home: &Path, manifest: &Value, more: &[&str]) -> Result<Built, Error> {
        std::fs::write(home.join("manifest.yaml"), yaml::to_string(manifest))?;
        let mut command = Command::new(&self.flux);
        command.args([
            "build",
            "kustomization",
            text(manifest, "/metadata/name"),
            "--dry-run",
            "--timeout=10m",
        ]);
        command.args(["--namespace", FLUX_NAMESPACE, "--kustomization-file=manifest.yaml"]).args(more);
        command.arg("--path").arg(home.join(text(manifest, "/spec/path")));
        Ok(match host::run_sealed(command, home)? {
            Ok(output) => yaml::documents(&output).map_err(|error| BuildError::Output(error.to_string())),
            Err(said) => {
                let said = said.replace(&format!("{}/source/", home.display()), "");
                let words = said.trim().trim_start_matches("✗ ").split_inclusive(char::is_whitespace);
                Err(BuildError::Kustomize(words.map(without_credentials).collect()))
            }
        })
    }
}

impl<'a> Input<'a> {
    /// With its digest.
    fn of(job: &Job<'a>) -> Result<(String, Self), BuildError> {
        let path = text(job.manifest, "/spec/path");
        let dir = join("", path).filter(|dir| dir.is_empty() || below(job.source, dir).next().is_some());
        let dir = dir.ok_or_else(|| BuildError::NoFolder(path.to_owned()))?;
        let fields = job.manifest["spec"].as_object().into_iter().flatten();
        let fields = fields.filter(|(field, _)| !IGNORED.contains(&field.as_str()));
        let mut spec = Value::Object(fields.map(|(field, value)| (field.clone(), value.clone())).collect());
        job.variables.into_iter().for_each(|variables| spec["postBuild"] = json!({"substitute": variables}));
        let reads = reads::of(job.source, &dir, job.manifest);
        let files = reads.iter().map(|(path, content)| format!("{} {path}\0", archive::digest(&content.0)));
        let digest = archive::digest(String::from_iter(files.chain([spec.to_string()])).as_bytes());
        Ok((digest, Self { source: job.source, dir, reads, spec }))
    }

    /// Each build has a folder of its own, since `flux` rewrites the kustomization file in place.
    fn write(&self, home: &Path, name: &str) -> Result<Value, Error> {
        let file = |(path, content): (&&str, &&_)| {
            ((*path).to_owned(), own::outline(path, content).unwrap_or_else(|| Clone::clone(*content)))
        };
        std::fs::create_dir_all(home.join(name).join(&self.dir))?;
        archive::write_folder(&home.join(name), &self.reads.iter().map(file).collect())?;
        let mut spec = self.spec.clone();
        spec["path"] = format!("{name}/{}", self.dir).into();
        Ok(manifest(name, spec))
    }
}

pub fn may_hold_kustomizations(reads: &Reads) -> bool {
    let api = format!("{KUSTOMIZE_GROUP}/v1");
    reads.values().any(|content| String::from_utf8_lossy(&content.0).contains(&api))
}

fn manifest(name: &str, mut spec: Value) -> Value {
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": "all"});
    let metadata = json!({"namespace": FLUX_NAMESPACE, "name": name});
    json!({"apiVersion": format!("{KUSTOMIZE_GROUP}/v1"), "kind": "Kustomization", "metadata": metadata, "spec": spec})
}

/// These labels name the Kustomization, and Flux sets them again.
fn without_owner(mut object: Value) -> Value {
    if let Some(labels) = object.pointer_mut("/metadata/labels").and_then(Value::as_object_mut) {
        labels.retain(|name, _| name != NAME_LABEL && name != NAMESPACE_LABEL);
    }
    object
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
