//! Finds the content of each source that one ref uses.

use serde_json::json;
use upgauge_kube::object::Key;
use upgauge_model::plan::GIT_URL;

use super::sources::{OWN, SourceContent};
use super::tree::KustomizationTree;
use crate::context::Context;
use crate::error::Error;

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
}
