//! Puts each source's content where upgauge's server has it, and redirects the source there.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use upgauge_kube::address;
use upgauge_model::archive;
use upgauge_model::plan::{
    Artifact, BUCKET_PREFIX, Commit, Content, Files, GIT_URL, Guard, ORIGIN_URL, Redirect, Serve,
};

use super::sources::{OWN, SourceContent};
use super::tree::KustomizationTree;
use crate::chart;
use crate::draft::Ref;
use crate::error::Error;

/// Everything but the repository under test is served from the start, for both refs.
#[derive(Default)]
pub struct Hosting {
    redirects: Vec<Redirect>,
    repositories: BTreeMap<String, Files>,
    /// Helm repositories, each with its charts by name and version.
    indexes: BTreeMap<String, BTreeMap<(String, String), Files>>,
    files: Files,
}

fn whole(repository: String, write: Files) -> Commit {
    Commit { repository, write, remove: Vec::new(), tag: None }
}

impl Hosting {
    pub fn serve(&mut self, tree: &KustomizationTree, guard: &mut Guard) -> Result<Serve, Error> {
        let mut serve = Serve { objects: tree.supplied.clone(), ..Serve::default() };
        serve.commits.push(whole(OWN.to_owned(), tree.sources.own.clone()));
        for (key, content) in tree.sources.content.iter().filter(|(key, _)| tree.sources.is_used(key)) {
            let source = tree.get(key).unwrap_or(&Value::Null);
            let from = address::of(source);
            let moves = tree.sources.moving.contains(key);
            // A registry and a bucket are served from the start, so one that moves has a name for each ref.
            let side = if moves && key.kind != "GitRepository" {
                tree.sources.side.to_string()
            } else {
                String::new()
            };
            let name = archive::digest(format!("{from}{side}").as_bytes())[..16].to_owned();
            let main = Some(json!({"branch": "main"}));
            let (url, reference) = match (content, key.kind.as_str()) {
                (SourceContent::Missing, _) => continue,
                (SourceContent::Own, _) => (format!("{GIT_URL}/{OWN}"), main),
                (SourceContent::Charts(charts), _) => {
                    let id = |files: &Files| (chart::field(files, "name"), chart::field(files, "version"));
                    self.indexes
                        .entry(name.clone())
                        .or_default()
                        .extend(charts.iter().map(|it| (id(it), it.clone())));
                    (format!("{ORIGIN_URL}/{name}"), None)
                }
                (SourceContent::Files(files), "ExternalArtifact") => {
                    guard.generated.push(format!("{}/{}", key.namespace, key.name));
                    serve.artifacts.push(Artifact {
                        namespace: key.namespace.clone(),
                        name: key.name.clone(),
                        files: files.clone(),
                    });
                    continue;
                }
                (SourceContent::Packed(files), _) | (SourceContent::Files(files), "OCIRepository") => {
                    let selected = source["spec"]["layerSelector"]["mediaType"].as_str();
                    (name.clone(), Some(json!({"tag": self.push(&name, files, selected)?})))
                }
                (SourceContent::Files(files), "Bucket") => {
                    let name = format!("{BUCKET_PREFIX}{name}");
                    self.files.extend(
                        files.iter().map(|(key, content)| (format!("{name}/{key}"), content.clone())),
                    );
                    (name, None)
                }
                (SourceContent::Files(files), _) if moves => {
                    serve.commits.retain(|it| it.repository != name);
                    serve.commits.push(whole(name.clone(), files.clone()));
                    (format!("{GIT_URL}/{name}"), main)
                }
                (SourceContent::Files(files), _) => {
                    self.repositories.entry(name.clone()).or_default().extend(files.clone());
                    (format!("{GIT_URL}/{name}"), main)
                }
            };
            let redirect = Redirect { from, url, reference };
            if !self.redirects.contains(&redirect) {
                self.redirects.push(redirect.clone());
            }
            guard.redirects.push(redirect);
        }
        Ok(serve)
    }

    pub fn finish(mut self, refs: &mut [Ref; 2]) -> Result<(), Error> {
        for (repository, charts) in &self.indexes {
            let mut entries: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
            for ((name, version), files) in charts {
                let packed = archive::pack(files, "chart/")?;
                let digest = archive::digest(&packed);
                let file = format!("{digest}.tgz");
                let entry = json!({"apiVersion": "v2", "name": name, "version": version, "digest": digest, "urls": [file]});
                entries.entry(name).or_default().push(entry);
                self.files.insert(format!("origin/{repository}/{file}"), Content(packed));
            }
            let index = json!({"apiVersion": "v1", "entries": entries}).to_string();
            self.files.insert(format!("origin/{repository}/index.yaml"), Content(index.into_bytes()));
        }
        // Flux may apply a source of one ref just as the other is served. Where both have it, a ref's own counts.
        for own in refs.iter_mut().map(|side| &mut side.disarm.redirects) {
            let others: Vec<Redirect> =
                self.redirects.iter().filter(|it| !own.contains(it)).cloned().collect();
            own.extend(others);
        }
        let old = &mut refs[0].serve;
        old.files = self.files;
        old.commits.splice(..0, self.repositories.into_iter().map(|(name, files)| whole(name, files)));
        Ok(())
    }

    /// Lays an artifact out as the paths at which a registry would serve it, and returns its tag.
    fn push(&mut self, name: &str, files: &Files, selected: Option<&str>) -> Result<String, Error> {
        let version = chart::field(files, "version");
        let (tag, folder, config_type, layer_type) = match version.as_str() {
            "" => ("latest", "", "flux.config.v1+json", "flux.content.v1.tar+gzip"),
            version => (version, "chart/", "helm.config.v1+json", "helm.chart.content.v1.tar+gzip"),
        };
        let mut store = |kind: &str, media_type: &str, bytes: Vec<u8>| {
            let digest = format!("sha256:{}", archive::digest(&bytes));
            let descriptor = json!({"mediaType": format!("application/vnd.cncf.{media_type}"), "digest": digest, "size": bytes.len()});
            self.files.insert(format!("v2/{name}/{kind}/{digest}"), Content(bytes));
            descriptor
        };
        let config = store("blobs", config_type, b"{}".to_vec());
        let mut layer = store("blobs", layer_type, archive::pack(files, folder)?);
        selected.inspect(|media_type| layer["mediaType"] = (*media_type).into());
        let media_type = "application/vnd.oci.image.manifest.v1+json";
        let manifest =
            json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [layer]})
                .to_string();
        store("manifests", media_type, manifest.clone().into_bytes());
        let tag = tag.replace('+', "_");
        self.files.insert(format!("v2/{name}/manifests/{tag}"), Content(manifest.into_bytes()));
        Ok(tag)
    }
}
