//! The upgrade that the user asks for.

use std::path::PathBuf;

use serde_json::Value;
use upgauge_model::Seconds;

use crate::host::Host;

#[derive(Clone, Debug)]
pub struct Request {
    pub repo: PathBuf,
    pub subject: Subject,
    pub from: String,
    pub to: String,
    pub time_scale: f64,
    pub stubs: Vec<PathBuf>,
    /// Local copies, by the URL that they stand for.
    pub sources: Vec<(String, PathBuf)>,
    /// Where other sources are fetched to. Unset if nothing may be fetched.
    pub cache: Option<PathBuf>,
    pub canary: bool,
    pub second_render: bool,
    pub faults: Faults,
}

/// Folders are relative to the repository.
#[derive(Clone, Debug)]
pub enum Subject {
    /// `dir` may be the URL of a published chart. The refs are then its versions, and no git repository is read.
    Chart { dir: String, values: Vec<PathBuf>, namespace: String },
    /// `only` names Kustomizations, and `flux` is the program that renders them for planning.
    Path { dir: String, only: Vec<String>, flux: PathBuf },
}

impl Subject {
    pub(crate) fn is_published(&self) -> bool {
        matches!(self, Self::Chart { dir, .. } if is_url(dir))
    }
}

/// Tells a published chart, or a Helm repository, from a folder.
pub fn is_url(place: &str) -> bool {
    place.contains("://")
}

#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The fake CDI's CRD and its importer.
    pub stuck_imports: Option<(Vec<Value>, Vec<Value>)>,
    /// In production time.
    pub slow_source: Option<Seconds>,
    pub kill_controller: bool,
}

/// What is tested besides the upgrade itself, how strictly, and with what help.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The case's name, which is `default` when unset.
    pub name: Option<String>,
    pub rollback: bool,
    pub no_fresh_install: bool,
    /// Unset to add a node whenever a pod has none.
    pub nodes: Option<u32>,
    pub fail_on_warning: bool,
    /// Sources come from the cache and from nowhere else.
    pub offline: bool,
    /// Sources come from this machine alone.
    pub loopback_only: bool,
    /// The start of a URL, and what takes its place.
    pub mirrors: Vec<(String, String)>,
    /// What both refs lack gets a placeholder.
    pub auto_stubs: bool,
    /// Only what differs between the refs is run, with what it needs and what refers to it.
    pub changed: bool,
    /// The Flux release that the user chose, which wins over the repository's own.
    pub flux: Option<String>,
    /// On kind, the HelmReleases and Kustomizations that get their real images, by `NAME` or `NAMESPACE/NAME`.
    pub real: Vec<String>,
    /// Find the file that writes each object, for findings to point to. A saved scenario does not keep that.
    pub places: bool,
    pub host: Host,
}
