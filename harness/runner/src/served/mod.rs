//! The folder from which the cluster gets its charts, git repositories and disk images.

pub mod crds;
pub mod git;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use upgauge_model::plan::{Response, SourceKind};
use upgauge_server::{RULES_FILE, Rule};

/// The first segments of the server's paths.
pub const CHARTS: &str = "charts";
pub const GIT: &str = "git";
pub const ORIGIN: &str = "origin";

/// Its clones share their rules.
#[derive(Clone)]
pub struct Served {
    root: PathBuf,
    pub url: String,
    rules: Arc<Mutex<Rules>>,
}

#[derive(Default)]
struct Rules {
    origin: Vec<Rule>,
    faults: Vec<Rule>,
}

impl Served {
    pub fn new(root: PathBuf, url: String) -> Self {
        Self { root, url, rules: Arc::default() }
    }

    /// The server never sees half a file.
    pub fn put(&self, path: impl AsRef<Path>, content: &[u8]) -> std::io::Result<()> {
        let (target, draft) = (self.root.join(path), self.root.join(".draft"));
        target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(&draft, content)?;
        std::fs::rename(draft, target)
    }

    pub fn get(&self, path: &str) -> std::io::Result<Vec<u8>> {
        if path.split('/').any(|part| matches!(part, "" | "..")) {
            return Err(std::io::ErrorKind::NotFound.into());
        }
        std::fs::read(self.root.join(path))
    }

    pub fn set_origin(&mut self, path: &str, response: Response) -> std::io::Result<()> {
        let path = format!("/{ORIGIN}/{}", path.trim_start_matches('/'));
        self.change_rules(|rules| rules.origin.push(Rule { path, response }))
    }

    /// A client of an OCI registry first asks for `/v2/`, which as a file would be a folder.
    pub fn answer_registry_ping(&mut self) -> std::io::Result<()> {
        let response = Response::Answer { status: Some(200), delay: 0.0 };
        self.change_rules(|rules| rules.origin.push(Rule { path: "/v2/".to_owned(), response }))
    }

    pub fn add_fault(&mut self, kind: SourceKind, name: &str, response: Response) -> std::io::Result<()> {
        let path = match kind {
            SourceKind::Charts if name.contains('/') => format!("/{CHARTS}/{name}/*"),
            SourceKind::Charts => format!("/{CHARTS}/*/{name}/*"),
            SourceKind::Git => format!("/{GIT}/{name}/*"),
        };
        self.change_rules(|rules| rules.faults.push(Rule { path, response }))
    }

    pub fn clear_faults(&mut self) -> std::io::Result<()> {
        self.change_rules(|rules| rules.faults.clear())
    }

    fn change_rules(&self, change: impl FnOnce(&mut Rules)) -> std::io::Result<()> {
        let mut rules = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut rules);
        self.put(
            RULES_FILE,
            &serde_json::to_vec(&rules.origin.iter().chain(&rules.faults).collect::<Vec<_>>())?,
        )
    }
}
