//! The content behind each source that one ref uses.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::plan::{Files, GIT_URL};

use super::walk::Walk;
use super::{generator, setup};
use crate::missing::{Missing, What};
use crate::objects::{self, FLUX_NAMESPACE};
use crate::repository::Snapshot;
use crate::{Context, Error, address, archive, copies, sops};

/// Flux leaves these out of every artifact.
const NEVER_SERVED: [&str; 8] = [".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip"];

pub enum Held {
    /// The ref under test.
    Own,
    Files(Files),
    /// A Helm repository's charts, as far as releases use them.
    Charts(Vec<Files>),
    Missing,
}

pub struct Sources {
    pub own: Files,
    pub held: BTreeMap<Key, Held>,
    /// What a source lacks, by the source.
    pub missing: Vec<(Key, Missing)>,
    pub used: Vec<Key>,
    disk: TempDir,
}

impl Sources {
    pub fn new(context: &mut Context, snapshot: &Snapshot) -> Result<Self, Error> {
        let tree = context.repository.tree(snapshot)?;
        tree.submodules.iter().for_each(|path| context.assume(format!("the submodule {path} is left out")));
        let own = servable(context, tree.folder("")?);
        Ok(Self {
            own,
            held: BTreeMap::new(),
            missing: Vec::new(),
            used: Vec::new(),
            disk: tempfile::tempdir()?,
        })
    }

    pub fn files(&self, key: &Key) -> Option<&Files> {
        match self.held.get(key)? {
            Held::Own => Some(&self.own),
            Held::Files(files) => Some(files),
            Held::Charts(_) | Held::Missing => None,
        }
    }

    pub fn is_used(&self, key: &Key) -> bool {
        self.used.contains(key)
    }

    pub fn on_disk(&self, key: &Key) -> Result<PathBuf, Error> {
        let name = if matches!(self.held[key], Held::Own) { String::new() } else { key.to_string() };
        let dir = self.disk.path().join(archive::digest(name.as_bytes()));
        if let Some(files) = self.files(key).filter(|_| !dir.exists()) {
            std::fs::create_dir(&dir)?;
            archive::write_folder(&dir, files)?;
            archive::write_folder(&dir, &setup::outlines(files))?;
        }
        Ok(dir)
    }
}

fn servable(context: &mut Context, mut files: Files) -> Files {
    files.retain(|path, _| !NEVER_SERVED.iter().any(|ending| path.ends_with(ending)));
    context.migration.apply(&mut files);
    if !sops::replace(&mut files, &context.stubs).is_empty() {
        context.assume(
            "nothing is decrypted: each SOPS value is a placeholder, unless a stub gives it".to_owned(),
        );
    }
    files
}

impl Walk {
    /// Finds a source's files, and returns whether it has any.
    pub fn resolve(&mut self, context: &mut Context, key: &Key) -> Result<bool, Error> {
        self.supply(context, key);
        self.sources.used.push(key.clone());
        if !self.sources.held.contains_key(key) {
            // A generator that takes its own artifact as a source finds nothing there.
            self.sources.held.insert(key.clone(), Held::Missing);
            let held = match self.find(context, key).cloned() {
                Some(source) if key.kind != "ExternalArtifact" => self.fetch(context, &source)?,
                _ => self.generate(context, key)?.map_or(Held::Missing, Held::Files),
            };
            self.sources.held.insert(key.clone(), held);
        }
        Ok(self.sources.files(key).is_some())
    }

    fn fetch(&mut self, context: &mut Context, source: &Value) -> Result<Held, Error> {
        let (url, reference) = (text(source, "/spec/url"), address::reference(source));
        let is_sync = |it: &&Value| {
            Key::of(it).to_string() == format!("GitRepository/{FLUX_NAMESPACE}/{FLUX_NAMESPACE}")
        };
        let sync = self.units.iter().flat_map(|unit| &unit.objects).find(is_sync);
        let mut own_urls = context.repository.remote_urls();
        own_urls.extend(sync.map(|sync| text(sync, "/spec/url").to_owned()));
        let is_own = source["kind"] == "GitRepository"
            && own_urls.iter().any(|own| address::normal(own) == address::normal(url));
        let found = if url.starts_with(GIT_URL) {
            return Ok(Held::Own);
        } else if is_own && !context.copies.names(url) {
            let pinned = copies::commit(&context.repository, reference);
            let follows = match reference {
                None
                | Some(("branch", "main" | "master") | ("name", "refs/heads/main" | "refs/heads/master")) => {
                    true
                }
                _ if sync.is_some_and(|sync| address::reference(sync) == reference) => true,
                Some((field, _)) => field == "branch" && pinned.is_none(),
            };
            if follows {
                context.assume(format!("{} serves this repository's two refs", Key::of(source)));
                return Ok(Held::Own);
            }
            pinned.iter().for_each(|it| {
                context.assume(format!("{} serves this repository at {}", Key::of(source), it.name))
            });
            pinned.map(|pinned| context.repository.tree(&pinned)?.folder("")).transpose()?
        } else if source["kind"] == "OCIRepository" && context.copies.has_charts(url) {
            let wanted = reference.filter(|(field, tag)| *field != "digest" && *tag != "latest");
            let wanted = wanted
                .map_or(source["spec"]["ref"]["tag"].as_str().filter(|it| *it != "latest"), |(_, it)| {
                    Some(it)
                });
            context.copies.chart(url, None, &wanted.unwrap_or_default().replace('_', "+"))?
        } else {
            context.copies.files(url, reference)?
        };
        if found.is_none() {
            let detail = reference
                .map_or(text(source, "/kind").to_owned(), |(field, value)| format!("{field} {value}"));
            self.lack(source, detail);
        }
        Ok(found.map_or(Held::Missing, |files| Held::Files(servable(context, files))))
    }

    pub fn lack(&mut self, source: &Value, detail: String) {
        let what = What::Source { url: address::public(text(source, "/spec/url")), detail };
        self.sources
            .missing
            .push((Key::of(source), Missing { what, needed_by: Key::of(source).to_string() }));
    }

    fn generate(&mut self, context: &mut Context, key: &Key) -> Result<Option<Files>, Error> {
        let generators = self.objects().filter(|it| {
            it["kind"] == "ArtifactGenerator" && it["metadata"]["namespace"] == key.namespace.as_str()
        });
        let made =
            generators.flat_map(|it| items(it, "/spec/artifacts").iter().map(move |artifact| (it, artifact)));
        let made: Vec<(&Value, &Value)> = made.collect();
        let found = made
            .into_iter()
            .find(|(_, artifact)| key.kind == "ExternalArtifact" && artifact["name"] == key.name.as_str());
        let Some((generator, artifact)) =
            found.map(|(generator, artifact)| (generator.clone(), artifact.clone()))
        else {
            return Ok(None);
        };
        let inputs = items(&generator, "/spec/sources");
        for input in inputs {
            self.resolve(context, &objects::referred(&generator, input))?;
        }
        context.assume(format!(
            "upgauge makes the artifacts of {}, in source-watcher's place",
            Key::of(&generator)
        ));
        generator::artifact(&artifact, |alias| {
            self.sources.files(&objects::referred(&generator, inputs.iter().find(|it| it["alias"] == alias)?))
        })
    }
}
