//! Where a remote source's content comes from: a copy that the user names, or upgauge's cache.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use upgauge_kube::address;
use upgauge_model::archive;
use upgauge_model::plan::{Assumption, Files, Topic};

use crate::error::Error;
use crate::repository::{self, Repository, Snapshot};
use crate::{chart, range};

pub struct Remotes {
    /// By normal URL.
    named: BTreeMap<String, PathBuf>,
    cache: Option<PathBuf>,
    /// Each remote is asked once, so that both refs see the same versions.
    fetched: RefCell<BTreeMap<String, Option<PathBuf>>>,
    notes: RefCell<Vec<String>>,
}

/// The commit that a source's reference means.
pub fn commit(repository: &Repository, reference: Option<(&str, &str)>) -> Option<Snapshot> {
    match reference {
        Some(("semver", wanted)) => {
            repository.find(&range::highest(wanted, repository.tags().into_iter().map(|tag| (tag, ())))?.0)
        }
        Some((_, name)) => repository.find(name.trim_start_matches("refs/heads/")),
        None => repository.find("HEAD"),
    }
}

impl Remotes {
    pub fn new(sources: &[(String, PathBuf)], cache: Option<PathBuf>) -> Result<Self, Error> {
        if let Some((url, path)) = sources.iter().find(|(_, path)| !path.exists()) {
            return Err(Error::Input(format!(
                "--source {}: {} does not exist",
                address::public(url),
                path.display()
            )));
        }
        let named = sources.iter().map(|(url, path)| (address::normal(url), path.clone())).collect();
        Ok(Self { named, cache, fetched: RefCell::default(), notes: RefCell::default() })
    }

    pub fn take_notes(&self) -> Vec<Assumption> {
        self.notes.take().into_iter().map(|text| Assumption { topic: Topic::Assumed, text }).collect()
    }

    pub fn names(&self, url: &str) -> bool {
        self.named.contains_key(&address::normal(url))
    }

    fn note(&self, text: String) {
        self.notes.borrow_mut().push(text);
    }

    /// The files of a git repository, or of an OCI artifact that holds manifests.
    pub fn files(&self, url: &str, reference: Option<(&str, &str)>) -> Result<Option<Files>, Error> {
        let Some(path) = self.named.get(&address::normal(url)).cloned().or_else(|| self.mirror(url)) else {
            return Ok(None);
        };
        let url = address::public(url);
        let Some(repository) = Repository::open(&path).ok().filter(Repository::is_top) else {
            self.note(format!("{url} is a local folder as it stands, whatever ref is asked of it"));
            return Ok(Some(archive::read_folder(&path)?));
        };
        let Some(snapshot) = commit(&repository, reference) else { return Ok(None) };
        self.note(format!(
            "{url} at {} is {:.12}",
            snapshot.name,
            snapshot.commit.as_deref().unwrap_or_default()
        ));
        repository.tree(&snapshot)?.folder("").map(Some)
    }

    /// The highest version in the range. With no name, `url` is that of the chart itself.
    pub fn chart(&self, url: &str, name: Option<&str>, wanted: &str) -> Result<Option<Files>, Error> {
        let own = name.map(|name| format!("{}/{name}", address::normal(url)));
        let Some(path) = own.iter().chain([&address::normal(url)]).find_map(|url| self.named.get(url)) else {
            return Ok(None);
        };
        let (name, mut charts) =
            (name.unwrap_or_else(|| url.rsplit('/').next().unwrap_or_default()), Vec::new());
        for candidate in candidates(path) {
            let unreadable = |error| Error::Input(format!("{}: {error}", candidate.display()));
            let file_name = candidate.file_name().unwrap_or_default().to_string_lossy();
            let files = if candidate.join("Chart.yaml").is_file() {
                archive::read_folder(&candidate)
            } else if file_name.ends_with(".tgz") && (file_name.starts_with(name) || candidate == *path) {
                std::fs::read(&candidate).and_then(|bytes| archive::unpack_chart(&bytes))
            } else {
                continue;
            };
            let files = files.map_err(unreadable)?;
            chart::validate(&files, &candidate.to_string_lossy())?;
            charts.push((candidate == *path, files));
        }
        let called =
            |(named, files): &(bool, Files)| (*named && own.is_none()) || chart::field(files, "name") == name;
        let versions =
            charts.into_iter().filter(called).map(|(_, files)| (chart::field(&files, "version"), files));
        Ok(range::highest(wanted, versions).map(|(version, files)| {
            let wanted = if wanted.is_empty() { "*" } else { wanted };
            self.note(format!(
                "chart {name} {wanted} of {} is locked to {version}, a local copy",
                address::public(url)
            ));
            files
        }))
    }

    /// Whether the copy of this URL holds charts.
    pub fn has_charts(&self, url: &str) -> bool {
        let is_chart = |path: &PathBuf| {
            path.join("Chart.yaml").is_file() || path.extension().is_some_and(|it| it == "tgz")
        };
        self.named.get(&address::normal(url)).is_some_and(|path| candidates(path).iter().any(is_chart))
    }

    /// Clones or updates a git repository with the user's own git and credentials.
    fn mirror(&self, url: &str) -> Option<PathBuf> {
        let cache = self
            .cache
            .as_ref()
            .filter(|_| ["https://", "http://", "ssh://"].iter().any(|it| url.starts_with(it)))?;
        let fetch = || {
            let dir = cache.join(&archive::digest(address::normal(url).as_bytes())[..24]);
            std::fs::create_dir_all(&dir).ok()?;
            repository::git(&dir, &["init", "--bare", "--quiet"], Stdio::null()).ok()?;
            let refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/upgauge/head"];
            let args =
                [&["fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", url], &refs[..]].concat();
            if repository::git(&dir, &args, Stdio::null()).is_err() {
                self.note(format!(
                    "{} cannot be fetched; what the cache has of it is used",
                    address::public(url)
                ));
            }
            repository::git(&dir, &["symbolic-ref", "HEAD", "refs/upgauge/head"], Stdio::null()).ok()?;
            Some(dir)
        };
        self.fetched.borrow_mut().entry(address::normal(url)).or_insert_with(fetch).clone()
    }
}

/// A chart may be the path itself, or be in it or in its `charts` folder.
fn candidates(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() || path.join("Chart.yaml").is_file() {
        return vec![path.to_owned()];
    }
    let entries = [path.to_owned(), path.join("charts")].into_iter().filter_map(|dir| dir.read_dir().ok());
    let mut found: Vec<PathBuf> = entries.flatten().filter_map(|entry| Some(entry.ok()?.path())).collect();
    found.sort();
    found
}
