//! The content behind each source that one ref uses.

use std::collections::BTreeMap;

use upgauge_kube::object::Key;
use upgauge_model::missing::Missing;
use upgauge_model::plan::Files;

use crate::context::Context;
use crate::error::Error;
use crate::repository::Snapshot;
use crate::sops;

/// The served repository whose `main` is the old ref, and then the new one.
pub const OWN: &str = "own";

/// Flux leaves these out of every artifact.
const NEVER_SERVED: [&str; 8] = [".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip"];

pub enum SourceContent {
    /// The ref under test.
    Own,
    Files(Files),
    /// A Helm repository's charts, as far as releases use them.
    Charts(Vec<Files>),
    Missing,
}

pub struct Sources {
    pub own: Files,
    pub content: BTreeMap<Key, SourceContent>,
    /// What a source lacks, by the source.
    pub missing: Vec<(Key, Missing)>,
    pub used: Vec<Key>,
}

impl Sources {
    pub fn new(context: &mut Context, snapshot: &Snapshot) -> Result<Self, Error> {
        let tree = context.repository.tree(snapshot)?;
        tree.submodules.iter().for_each(|path| context.assume(format!("the submodule {path} is left out")));
        let own = servable(context, tree.folder("")?);
        Ok(Self { own, content: BTreeMap::new(), missing: Vec::new(), used: Vec::new() })
    }

    pub fn files(&self, key: &Key) -> Option<&Files> {
        match self.content.get(key)? {
            SourceContent::Own => Some(&self.own),
            SourceContent::Files(files) => Some(files),
            SourceContent::Charts(_) | SourceContent::Missing => None,
        }
    }

    pub fn is_used(&self, key: &Key) -> bool {
        self.used.contains(key)
    }
}

pub fn servable(context: &mut Context, mut files: Files) -> Files {
    files.retain(|path, _| !NEVER_SERVED.iter().any(|ending| path.ends_with(ending)));
    context.migration.apply(&mut files);
    if !sops::replace(&mut files, &context.stubs).is_empty() {
        context.assume(
            "nothing is decrypted: each SOPS value is a placeholder, unless a stub gives it".to_owned(),
        );
    }
    files
}
