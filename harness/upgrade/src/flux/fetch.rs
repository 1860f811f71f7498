//! Finds the content of each source that one ref uses.

use serde_json::{Value, json};
use upgauge_kube::address;
use upgauge_kube::object::{Key, text};
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::GIT_URL;

use super::sources::{OWN, SourceContent, servable};
use super::tree::KustomizationTree;
use crate::context::Context;
use crate::error::Error;
use crate::objects::FLUX_NAMESPACE;
use crate::remotes;

impl KustomizationTree {
    /// Bootstrapping makes a GitRepository that the repository itself often lacks.
    pub fn supply(&mut self, context: &mut Context, key: &Key) {
        if key.kind != "GitRepository" || self.find(context, key).is_some() {
            return;
        }
        context.assume(format!("{key} serves this repository's two refs"));
        self.supplied.push(json!({
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": "GitRepository",
            "metadata": {"namespace": key.namespace, "name": key.name},
            "spec": {"interval": "1h", "timeout": "10m", "url": format!("{GIT_URL}/{OWN}"), "ref": {"branch": "main"}},
        }));
    }

    /// Finds a source's files, and returns whether it has any.
    pub fn resolve(&mut self, context: &mut Context, key: &Key) -> Result<bool, Error> {
        self.supply(context, key);
        self.sources.used.push(key.clone());
        if !self.sources.content.contains_key(key) {
            // A generator that takes its own artifact as a source finds nothing there.
            self.sources.content.insert(key.clone(), SourceContent::Missing);
            let content = match self.find(context, key).cloned() {
                Some(source) if key.kind != "ExternalArtifact" => self.fetch(context, &source)?,
                _ => self.generate(context, key)?.map_or(SourceContent::Missing, SourceContent::Files),
            };
            self.sources.content.insert(key.clone(), content);
        }
        Ok(self.sources.files(key).is_some())
    }

    /// The GitRepository that bootstrapping made, if the repository holds it.
    pub fn sync(&self) -> Option<&Value> {
        let key = Key::new(upgauge_kube::flux::SOURCE_GROUP, "GitRepository", FLUX_NAMESPACE, FLUX_NAMESPACE);
        self.kustomizations.iter().flat_map(|it| &it.objects).find(|it| Key::of(it) == key)
    }

    fn fetch(&mut self, context: &mut Context, source: &Value) -> Result<SourceContent, Error> {
        let (url, reference) = (text(source, "/spec/url"), address::reference(source));
        let sync = self.sync();
        let mut own_urls = context.repository.remote_urls();
        own_urls.extend(sync.map(|sync| text(sync, "/spec/url").to_owned()));
        let is_own = source["kind"] == "GitRepository"
            && own_urls.iter().any(|own| address::normal(own) == address::normal(url));
        let found = if url.starts_with(GIT_URL) {
            return Ok(SourceContent::Own);
        } else if is_own && !context.remotes.names(url) {
            let pinned = remotes::commit(&context.repository, reference);
            // A clone for CI often lacks the branch that the cluster follows, so that one need not be there.
            let follows = match reference {
                None | Some(("branch", "main") | ("name", "refs/heads/main")) => true,
                _ if sync.is_some_and(|sync| address::reference(sync) == reference) => true,
                Some(("branch", "master") | ("name", "refs/heads/master")) => {
                    pinned.is_some() || context.repository.find("main").is_none()
                }
                Some(_) => false,
            };
            if follows {
                context.assume(format!("{} serves this repository's two refs", Key::of(source)));
                return Ok(SourceContent::Own);
            }
            pinned.iter().for_each(|it| {
                context.assume(format!("{} serves this repository at {}", Key::of(source), it.name))
            });
            pinned.map(|pinned| context.repository.tree(&pinned)?.folder("")).transpose()?
        } else if source["kind"] == "OCIRepository" && context.remotes.has_charts(url) {
            let wanted = reference.filter(|(field, tag)| *field != "digest" && *tag != "latest");
            let wanted = wanted
                .map_or(source["spec"]["ref"]["tag"].as_str().filter(|it| *it != "latest"), |(_, it)| {
                    Some(it)
                });
            context.remotes.chart(url, None, &wanted.unwrap_or_default().replace('_', "+"))?
        } else {
            context.remotes.files(url, reference)?
        };
        if found.is_none() {
            let detail = reference
                .map_or(text(source, "/kind").to_owned(), |(field, value)| format!("{field} {value}"));
            self.lack(source, detail);
        }
        Ok(found.map_or(SourceContent::Missing, |files| SourceContent::Files(servable(context, files))))
    }

    pub fn lack(&mut self, source: &Value, detail: String) {
        let what = What::Source { url: address::public(text(source, "/spec/url")), detail };
        self.sources
            .missing
            .push((Key::of(source), Missing { what, needed_by: Key::of(source).to_string() }));
    }
}
