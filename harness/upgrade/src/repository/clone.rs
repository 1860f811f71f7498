//! What a shallow or a partial clone lacks, and the command that brings it. upgauge never fetches into a user's clone.

use super::{Repository, Snapshot};
use crate::error::Error;

impl Repository {
    pub fn is_shallow(&self) -> bool {
        self.lines(&["rev-parse", "--is-shallow-repository"]) == ["true"]
    }

    /// `origin`, unless the clone has only others.
    pub(super) fn remote(&self) -> String {
        let remotes = self.lines(&["remote"]);
        let chosen = remotes.iter().find(|name| *name == "origin").or(remotes.first());
        chosen.cloned().unwrap_or("origin".to_owned())
    }

    /// Refuses with this cause, and with the command that brings every branch and tag with its history.
    pub(super) fn lacks(&self, cause: &str) -> Error {
        let remote = self.remote();
        let (how, flag) = match self.is_shallow() {
            true => ("The clone is shallow; to fetch the tags and the history", " --unshallow"),
            false => ("To fetch the tags and branches", ""),
        };
        let branches = format!("'+refs/heads/*:refs/remotes/{remote}/*'");
        Error::Input(format!("{cause}. {how}:\n  git fetch --tags{flag} {remote} {branches}"))
    }

    /// That a shallow clone does not have something is no proof that there is none.
    pub fn require_history(&self, cause: &str) -> Result<(), Error> {
        if self.is_shallow() { Err(self.lacks(cause)) } else { Ok(()) }
    }

    /// Adds the likely cause to a refusal, if this is a partial clone that lacks files of these refs.
    pub(crate) fn explain(&self, error: Error, snapshots: [&Snapshot; 2]) -> Error {
        let Error::Input(why) = &error else { return error };
        let is_incomplete = |snapshot: &&Snapshot| {
            let Some(commit) = &snapshot.commit else { return false };
            let listed = self.lines(&["rev-list", "--objects", "--no-walk", "--missing=print", commit]);
            listed.iter().any(|line| line.starts_with('?'))
        };
        let Some(Snapshot { name, .. }) = snapshots.into_iter().find(is_incomplete) else { return error };
        Error::Input(format!(
            "{why}\nThe clone is partial (blobless or treeless), and lacks files of {name}. To fetch them:\n  \
             git fetch --refetch --no-filter --tags {}",
            self.remote()
        ))
    }
}
