//! What `--from` and `--to` stand for.

use upgauge_model::versions::Name;

use super::{Repository, Snapshot};
use crate::error::Error;

/// The files as they are on disk, with those that are untracked and not ignored.
pub const WORKTREE: &str = "WORKTREE";
/// Where the new ref left the branch that it is to be merged into.
pub const MERGE_BASE: &str = "MERGE_BASE";

/// In a pull request, GitHub Actions and GitLab CI name its target branch in these.
const TARGET_BRANCH_VARIABLES: [&str; 2] = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];

impl Repository {
    /// `previous-minor`, `previous-patch` and `MERGE_BASE` count back from `target`, or from `HEAD`.
    pub fn resolve(&self, name: &str, target: Option<&Snapshot>) -> Result<Snapshot, Error> {
        self.resolve_for(None, name, target)
    }

    /// Likewise, by the releases of the chart in this folder.
    pub fn resolve_for(
        &self,
        chart: Option<&str>,
        name: &str,
        target: Option<&Snapshot>,
    ) -> Result<Snapshot, Error> {
        let work_tree = Snapshot::work_tree();
        let target = target.unwrap_or(&work_tree);
        match (name, name.parse::<Name>()) {
            (WORKTREE, _) => Ok(Snapshot::work_tree()),
            (MERGE_BASE, _) => self.merge_base(target),
            (_, Ok(relative)) => {
                let (release, tags) = (self.release(chart, target)?, self.tags());
                let tag = release.earlier(relative, &tags.iter().map(String::as_str).collect::<Vec<_>>());
                tag.and_then(|tag| self.find(tag)).ok_or_else(|| {
                    self.lacks(&format!("{name}: the repository has no such release before {release}"))
                })
            }
            _ => self.find(name).ok_or_else(|| self.lacks(&format!("the repository has no ref `{name}`"))),
        }
    }

    fn merge_base(&self, target: &Snapshot) -> Result<Snapshot, Error> {
        let branch = self.target_branch()?;
        let commit = self.text(&[
            "merge-base",
            "--end-of-options",
            &branch,
            target.commit.as_deref().unwrap_or("HEAD"),
        ]);
        let commit = commit.map_err(|_| {
            self.lacks(&format!(
                "without --from, the old ref is the merge base with {branch}, and none is found"
            ))
        })?;
        Ok(Snapshot { name: format!("{commit:.12}"), commit: Some(commit) })
    }

    /// The remote's branch comes first, since that is what a cluster has.
    fn target_branch(&self) -> Result<String, Error> {
        let remote = self.remote();
        let of_request =
            TARGET_BRANCH_VARIABLES.iter().find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()));
        let names =
            of_request.map_or(["HEAD", "main", "master"].map(str::to_owned).into(), |name| vec![name]);
        let remote_ones = names.iter().map(|name| format!("{remote}/{name}"));
        let mut candidates = remote_ones.chain(names.iter().filter(|name| *name != "HEAD").cloned());
        // With one branch and no remote, there is nothing else that the work could be merged into.
        let is_alone = || self.lines(&["remote"]).is_empty() && self.lines(&["branch", "--list"]).len() == 1;
        let found = candidates.find(|name| self.find(name).is_some());
        found.or_else(|| is_alone().then(|| "HEAD".to_owned())).ok_or_else(|| {
            self.lacks(&format!(
                "without --from, the old ref is the merge base with {remote}/{}, which the clone does not have",
                names[0]
            ))
        })
    }
}
