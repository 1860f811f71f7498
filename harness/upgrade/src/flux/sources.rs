//! The content behind each source that one ref uses.

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::object::Key;
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Files;
use upgauge_sources::ignore;

use super::bases;
use crate::context::Context;
use crate::error::Error;
use crate::repository::Snapshot;
use crate::sops;

/// The served repository whose `main` is the old ref, and then the new one.
pub const OWN: &str = "own";

/// Flux leaves these out of the artifact of a source that has no ignore rules.
const NEVER_SERVED: [&str; 8] = [".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip"];

pub enum SourceContent {
    /// The ref under test.
    Own,
    Files(Files),
    /// A chart from a registry, as its publisher packed it.
    Packed(Files),
    /// A Helm repository's charts, as far as releases use them.
    Charts(Vec<Files>),
    Missing,
}

#[derive(Default)]
pub struct Sources {
    /// 0 for the old ref, and 1 for the new one.
    pub side: usize,
    pub own: Files,
    /// The folders of `own` that are submodules.
    pub submodules: Vec<String>,
    pub content: BTreeMap<Key, SourceContent>,
    /// What Flux makes of a source's content, where that differs from it.
    pub artifacts: BTreeMap<Key, Files>,
    /// Those whose copy has an old and a new ref.
    pub moving: BTreeSet<Key>,
    /// Why a remote base cannot be had, by its URL.
    pub bases: BTreeMap<String, String>,
    /// What a source lacks, by the source.
    pub missing: Vec<(Key, Missing)>,
    pub used: Vec<Key>,
}

impl Sources {
    pub fn new(context: &mut Context, snapshot: &Snapshot) -> Result<Self, Error> {
        // The migration is closed once the old ref has been read.
        let (tree, side) = (context.repository.tree(snapshot)?, usize::from(context.migration.closed));
        let mut own = context.remotes.checkout(&tree, None, true)?;
        let bases = bases::vendor(&context.remotes, &mut own, side);
        Ok(Self {
            side,
            own: servable(context, own, ""),
            submodules: tree.submodules,
            bases,
            ..Self::default()
        })
    }

    /// What Flux's artifact of the source holds.
    pub fn files(&self, key: &Key) -> Option<&Files> {
        let served = match self.content.get(key)? {
            SourceContent::Own => &self.own,
            SourceContent::Files(files) | SourceContent::Packed(files) => files,
            SourceContent::Charts(_) | SourceContent::Missing => return None,
        };
        self.artifacts.get(key).or(Some(served))
    }

    pub fn unfetched_base(&self, url: String) -> What {
        let cause = self.bases.get(&url).map(|cause| format!(": {cause}")).unwrap_or_default();
        What::Source { url, detail: format!("a remote base{cause}") }
    }

    pub fn is_used(&self, key: &Key) -> bool {
        self.used.contains(key)
    }
}

pub fn servable(context: &mut Context, mut files: Files, ignore: &str) -> Files {
    if ignore::rules(&files, ignore).is_empty() {
        files.retain(|path, _| !NEVER_SERVED.iter().any(|ending| path.ends_with(ending)));
    }
    context.migration.apply(&mut files);
    if !sops::replace(&mut files, &context.stubs).is_empty() {
        context.assume(
            "nothing is decrypted: each SOPS value is a placeholder, unless a stub gives it".to_owned(),
        );
    }
    files
}
