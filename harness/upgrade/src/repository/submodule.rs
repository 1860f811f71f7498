//! Finds the commit that a submodule is at.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;

use upgauge_kube::address;

use super::tree::{Reading, Tree};
use super::{Repository, Snapshot, git};
use crate::error::Error;

pub struct Submodule {
    pub tree: Tree,
    pub url: String,
}

/// git counts a relative URL from the URL of the repository that holds it.
fn absolute(base: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut rest) = (format!("{}/", base.trim_end_matches('/')), url.trim_start_matches("./"));
    while let Some(below) = rest.strip_prefix("../") {
        base.truncate(base.trim_end_matches('/').rfind(['/', ':']).map_or(0, |at| at + 1));
        rest = below;
    }
    base + rest
}

impl Tree {
    /// Its name and its URL, as `.gitmodules` has them.
    fn declared(&self, path: &str) -> Result<Option<(String, String)>, Error> {
        let mut file = tempfile::tempfile()?;
        file.write_all(&self.file(".gitmodules")?.map(|it| it.0).unwrap_or_default())?;
        file.rewind()?;
        let listed = git(&self.repository.root, &["config", "--null", "--file=-", "--list"], file.into())?;
        let listed = String::from_utf8_lossy(&listed);
        let settings: BTreeMap<&str, &str> =
            listed.split('\0').filter_map(|it| it.split_once('\n')).collect();
        let name = settings.iter().find_map(|(key, value)| {
            key.strip_prefix("submodule.")?
                .strip_suffix(".path")
                .filter(|_| value.trim_end_matches('/') == path)
        });
        Ok(name.and_then(|name| {
            Some((name.to_owned(), (*settings.get(format!("submodule.{name}.url").as_str())?).to_owned()))
        }))
    }

    /// From the clone's own copy of it, or else from its URL. The inner error says why it is in neither.
    pub(super) fn submodule(&self, path: &str, reading: Reading) -> Result<Result<Submodule, String>, Error> {
        let (root, (name, url)) = (&self.repository.root, self.declared(path)?.unwrap_or_default());
        let remote = reading.origin.map(str::to_owned).or(self.repository.remote_urls().into_iter().next());
        let url = absolute(&remote.unwrap_or(root.canonicalize()?.to_string_lossy().into_owned()), &url);
        let on_disk =
            Repository::open(&root.join(path)).ok().filter(|_| root.join(path).join(".git").exists());
        let commit = self.gitlinks.get(path).map_or("HEAD", String::as_str);
        let cure = "run `git submodule update --init --recursive`";
        if let Some(repository) = on_disk.as_ref().filter(|_| self.is_work_tree) {
            // `git pull` and `git checkout` leave a submodule behind, which would hide the very change.
            if repository.text(&["rev-list", "--count", &format!("HEAD..{commit}")]).ok().as_deref()
                != Some("0")
            {
                let why = format!(
                    "the submodule {path} is checked out without {commit:.12}, which the repository names"
                );
                return Ok(Err(format!("{why}; {cure}, or `git add {path}` if that is meant")));
            }
            return Ok(Ok(Submodule { tree: repository.tree(&Snapshot::work_tree())?, url }));
        }
        let stored =
            root.join(self.repository.text(&["rev-parse", "--git-common-dir"])?).join("modules").join(name);
        let beside = Some(Path::new(url.trim_start_matches("file://"))).filter(|it| it.is_absolute());
        let local = [Some(stored.as_path()), beside]
            .into_iter()
            .flatten()
            .filter_map(|dir| Repository::open(dir).ok());
        let at_commit = |repository: Repository| Some((repository.find(commit)?, repository));
        let found = on_disk.into_iter().chain(local).find_map(at_commit).map_or_else(
            || {
                let clone =
                    Repository::open(&(reading.clone)(&url, commit)?).map_err(|error| error.to_string())?;
                at_commit(clone).ok_or("it has no such commit".to_owned())
            },
            Ok,
        );
        Ok(match found {
            Ok((snapshot, repository)) => Ok(Submodule { tree: repository.tree(&snapshot)?, url }),
            Err(cause) => Err(format!(
                "the submodule {path} at {commit:.12} cannot be had from {} ({cause}); {cure}",
                address::public(&url)
            )),
        })
    }
}
