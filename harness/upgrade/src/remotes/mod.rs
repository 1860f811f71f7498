//! Where a remote source's content comes from: a copy that the user names, or else its own server.

mod copies;
mod lack;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use upgauge_kube::address;
use upgauge_model::archive;
use upgauge_model::plan::{Assumption, Files, Topic};
use upgauge_sources::{Bucket, Fetcher, Helm, OciReference, Settings};

use self::copies::Copies;
pub use self::copies::split_refs;
pub use self::lack::Lack;
use crate::chart;
use crate::error::Error;
use crate::repository::{Reading, Repository, Snapshot, Tree};
use crate::request::{Options, Request, Subject};

pub struct Remotes {
    copies: Copies,
    /// Unset if nothing may be fetched.
    fetcher: Option<Fetcher>,
    pub helm: Arc<Helm>,
    /// The program that reads ignore rules. A chart alone needs none.
    pub flux: PathBuf,
    notes: Mutex<BTreeSet<String>>,
}

pub struct Found {
    pub files: Files,
    /// A chart as its publisher packed it, to which Helm and Flux add nothing.
    pub is_packed: bool,
}

/// What is wanted of a git repository.
#[derive(Clone, Copy, Default)]
pub struct Checkout<'a> {
    /// The field of a source's `ref` that counts, and its value.
    pub reference: Option<(&'a str, &'a str)>,
    pub submodules: bool,
    /// Which of a copy's two refs: 0 for the old one.
    pub side: usize,
}

impl Remotes {
    pub fn new(request: &Request, options: &Options) -> Result<Self, Error> {
        let helm = Arc::new(Helm::new(options.host.install_helm.clone()));
        let settings = Settings {
            offline: options.offline,
            loopback_only: options.loopback_only,
            mirrors: options.mirrors.clone(),
            progress: options.host.progress.clone(),
            variables: None,
        };
        let fetcher = request.cache.clone().map(|cache| Fetcher::new(cache, settings, helm.clone()));
        let mirror = |(from, to): &(String, String)| {
            format!("{} is read from {}", address::public(from), address::public(to))
        };
        let notes = Mutex::new(options.mirrors.iter().map(mirror).collect());
        let flux =
            if let Subject::Path { flux, .. } = &request.subject { flux.clone() } else { PathBuf::new() };
        Ok(Self { copies: Copies::new(&request.sources)?, fetcher, helm, flux, notes })
    }

    pub fn take_notes(&self) -> Vec<Assumption> {
        let notes = std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner));
        notes.into_iter().map(|text| Assumption { topic: Topic::Assumed, text }).collect()
    }

    pub fn note(&self, text: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    pub fn names(&self, url: &str) -> bool {
        self.copies.get(url).is_some()
    }

    /// Whether its copy has an old and a new ref.
    pub fn moves(&self, url: &str) -> bool {
        self.copies.get(url).is_some_and(|copy| copy.refs.is_some())
    }

    fn fetcher(&self) -> Result<&Fetcher, Lack> {
        self.fetcher.as_ref().ok_or(Lack::NoCopy)
    }

    /// The commit that a source's reference means.
    pub fn commit(&self, repository: &Repository, reference: Option<(&str, &str)>) -> Result<Snapshot, Lack> {
        let name = match reference {
            Some(("semver", range)) => {
                self.helm.highest(range, &repository.tags().iter().map(String::as_str).collect::<Vec<_>>())?
            }
            Some((_, name)) => name.trim_start_matches("refs/heads/").to_owned(),
            None => "HEAD".to_owned(),
        };
        repository.find(&name).ok_or_else(|| Lack::Absent(format!("the repository has no {name}")))
    }

    /// The files below a folder of the user's repository, with its submodules.
    pub fn folder(&self, tree: &Tree, dir: &str) -> Result<Files, Error> {
        tree.read_folder(dir, Reading { clone: &|url, commit| self.submodule(url, commit), ..Reading::LOCAL })
    }

    /// All that Flux could use of a repository. `origin` is the URL of one that was fetched.
    pub fn checkout(&self, tree: &Tree, origin: Option<&str>, submodules: bool) -> Result<Files, Error> {
        let clone = &|url: &str, commit: &str| self.submodule(url, commit);
        tree.read_folder("", Reading { clone, origin, submodules, as_flux: true })
    }

    fn submodule(&self, url: &str, commit: &str) -> Result<PathBuf, String> {
        self.clone_of(url, Some(commit))
            .map_err(|lack| lack.cause().unwrap_or("nothing is fetched".to_owned()))
    }

    fn clone_of(&self, url: &str, also: Option<&str>) -> Result<PathBuf, Lack> {
        match self.copies.get(url) {
            Some(copy) => Ok(copy.path.clone()),
            None => Ok(self.fetcher()?.git(url, also)?),
        }
    }

    /// The files of a git repository, or of any source's copy.
    pub fn git(&self, url: &str, wanted: Checkout) -> Result<Files, Lack> {
        let also = wanted.reference.filter(|(field, _)| matches!(*field, "commit" | "name"));
        let (path, public) = (self.clone_of(url, also.map(|(_, name)| name))?, address::public(url));
        let Some(repository) = Repository::open(&path).ok().filter(Repository::is_top) else {
            self.note(format!("{public} is a local folder as it stands, whatever ref is asked of it"));
            return Ok(archive::read_folder(&path).map_err(Error::from)?);
        };
        let snapshot = match self.copies.get(url).and_then(|copy| copy.refs.as_ref()) {
            Some(refs) => refs[wanted.side].clone(),
            None => self.commit(&repository, wanted.reference)?,
        };
        let commit = snapshot.commit.as_deref().unwrap_or("the files on disk");
        self.note(format!("{public} at {} is {commit:.12}", snapshot.name));
        Ok(self.checkout(&repository.tree(&snapshot)?, Some(url), wanted.submodules)?)
    }

    /// The highest version in the range, from a Helm repository.
    pub fn chart(&self, url: &str, name: &str, range: &str) -> Result<Found, Lack> {
        if let Some(copy) = self
            .copies
            .get(&format!("{}/{name}", address::public(url).trim_end_matches('/')))
            .or(self.copies.get(url))
        {
            return self.copied_chart(url, name, range, copy.charts(name, false)?);
        }
        let artifact = self.fetcher()?.chart(url, name, range)?;
        let (range, url) = (if range.is_empty() { "*" } else { range }, address::public(url));
        self.note(format!(
            "chart {name} {range} of {url} is locked to {}, {:.19}",
            artifact.version, artifact.digest
        ));
        Ok(Found { files: chart_as_packed(artifact.files, name)?, is_packed: true })
    }

    fn copied_chart(&self, url: &str, name: &str, range: &str, charts: Vec<Files>) -> Result<Found, Lack> {
        let versions: Vec<String> = charts.iter().map(|files| chart::field(files, "version")).collect();
        let chosen = self.helm.highest(range, &versions.iter().map(String::as_str).collect::<Vec<_>>());
        let version = chosen.map_err(|error| match error {
            upgauge_sources::Error::Absent(why) => Lack::Absent(format!("in its --source, {why}")),
            other => other.into(),
        })?;
        let (range, url) = (if range.is_empty() { "*" } else { range }, address::public(url));
        self.note(format!("chart {name} {range} of {url} is locked to {version}, a local copy"));
        let files = charts.into_iter().zip(versions).rfind(|(_, it)| *it == version).unwrap_or_default().0;
        Ok(Found { files, is_packed: false })
    }

    /// What an OCIRepository names. `copy` says what to take from a local clone that stands for it.
    pub fn artifact(&self, url: &str, wanted: OciReference, copy: Checkout) -> Result<Found, Lack> {
        match self.copies.get(url) {
            Some(local) if local.refs.is_none() && local.has_charts() => {
                let name = url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                let range = [wanted.semver, wanted.tag].into_iter().find(|it| !matches!(*it, "" | "latest"));
                self.copied_chart(
                    url,
                    name,
                    &range.unwrap_or_default().replace('_', "+"),
                    local.charts(name, true)?,
                )
            }
            Some(_) => Ok(Found { files: self.git(url, copy)?, is_packed: false }),
            None => {
                let artifact = self.fetcher()?.artifact(url, wanted)?;
                let url = address::public(url);
                self.note(format!("{url} is locked to {:.32}, {:.19}", artifact.version, artifact.digest));
                let files =
                    if artifact.is_chart { chart_as_packed(artifact.files, &url)? } else { artifact.files };
                Ok(Found { files, is_packed: artifact.is_chart })
            }
        }
    }

    pub fn bucket(&self, bucket: Bucket, side: usize) -> Result<Files, Lack> {
        match self.names(bucket.url) {
            true => {
                let files = self.git(bucket.url, Checkout { side, ..Checkout::default() })?;
                Ok(files.into_iter().filter(|(key, _)| key.starts_with(bucket.prefix)).collect())
            }
            false => Ok(self.fetcher()?.bucket(bucket)?),
        }
    }

    pub fn file(&self, url: &str) -> Result<Vec<u8>, Lack> {
        match self.copies.get(url).filter(|copy| copy.path.is_file()) {
            Some(copy) => Ok(std::fs::read(&copy.path).map_err(Error::from)?),
            None => Ok(self.fetcher()?.file(url)?),
        }
    }
}

fn chart_as_packed(mut files: Files, origin: &str) -> Result<Files, Error> {
    unpack_dependencies(&mut files, origin)?;
    Ok(files)
}

/// Unpacked, a dependency compares by its content and can be searched. `origin` is for messages.
pub fn unpack_dependencies(files: &mut Files, origin: &str) -> Result<(), Error> {
    let is_packed =
        |path: &str| path.starts_with("charts/") && path.ends_with(".tgz") && path.matches('/').count() == 1;
    for (path, content) in files.extract_if(.., |path, _| is_packed(path)).collect::<Vec<_>>() {
        let inner = archive::unpack_chart(&content.0)
            .map_err(|error| Error::Input(format!("{origin}/{path}: {error}")))?;
        files.extend(
            inner
                .into_iter()
                .map(|(name, content)| (format!("{}/{name}", path.trim_end_matches(".tgz")), content)),
        );
    }
    chart::validate(files, origin)
}
