//! What can be said of the sources only when every Kustomization is known.

use serde_json::Value;
use upgauge_kube::object::{Key, text};

use super::sources::SourceContent;
use super::tree::{Kustomization, KustomizationTree};
use crate::context::Context;
use crate::error::Error;
use crate::repository::{below, join, unread};

impl KustomizationTree {
    pub fn finish_sources(&mut self, context: &mut Context) {
        self.keep_written_rules();
        self.drop_unrecursed_submodules(context);
        let unread =
            self.kustomizations.iter().filter_map(|it| Some((it.key(), Error::Input(self.unread(it)?))));
        self.faults.extend(Vec::from_iter(unread));
    }

    /// A GitRepository that upgauge supplies leaves out what the repository's own would.
    fn keep_written_rules(&mut self) {
        for index in 0..self.supplied.len() {
            let written =
                self.written(&Key::of(&self.supplied[index])).filter(|it| it["kind"] == "GitRepository");
            let written = written.map(|it| it["spec"].clone()).unwrap_or_default();
            for field in ["ignore", "sparseCheckout"].into_iter().filter(|field| !written[field].is_null()) {
                self.supplied[index]["spec"][field] = written[field].clone();
            }
        }
    }

    /// One that the repository does not write may recurse, and all of them are served the same files.
    fn drop_unrecursed_submodules(&mut self, context: &mut Context) {
        let mut own = self.sources.content.iter().filter(|(_, it)| matches!(it, SourceContent::Own));
        let recurses = |it: &Value| it["spec"]["recurseSubmodules"] == true;
        if self.sources.submodules.is_empty() || own.any(|(key, _)| self.written(key).is_none_or(recurses)) {
            return;
        }
        for path in &self.sources.submodules {
            context.assume(format!(
                "the submodule {path} is left out, as no GitRepository has recurseSubmodules"
            ));
            let (content, artifacts) = (&self.sources.content, self.sources.artifacts.iter_mut());
            let shaped =
                artifacts.filter(|(key, _)| matches!(content[*key], SourceContent::Own)).map(|(_, it)| it);
            for files in shaped.chain([&mut self.sources.own]) {
                files.retain(|file, _| !file.starts_with(&format!("{path}/")));
            }
        }
    }

    /// A Kustomization would quietly apply less without a submodule or an LFS file, or fail for no fault of its own.
    fn unread(&self, kustomization: &Kustomization) -> Option<String> {
        let files = self.sources.files(&kustomization.source())?;
        let dir = join("", text(&kustomization.manifest, "/spec/path"))?;
        let has = |name: &str| join(&dir, name).is_some_and(|path| files.contains_key(&path));
        let takes_all = !has("kustomization.yaml") && !has("kustomization.yml");
        let taken = below(files, &dir).take_while(|_| takes_all);
        let taken = taken
            .filter(|(path, _)| [unread::SUBMODULE, ".yaml", ".yml"].iter().any(|it| path.ends_with(it)));
        unread::around(files, &dir).or_else(|| unread::first(taken, &dir)).or_else(|| {
            let said = kustomization.error.as_ref()?.to_string();
            let is_named =
                |path: &str| said.contains(path.trim_end_matches(unread::SUBMODULE).trim_end_matches('/'));
            unread::first(below(files, "").filter(|(path, _)| is_named(path)), "")
        })
    }
}
