//! The folder from which the cluster gets its charts, git repositories and disk images.

pub mod crds;
pub mod git;

use std::path::{Path, PathBuf};

use upgauge_model::plan::{Response, SourceKind};
use upgauge_server::{RULES_FILE, Rule};

/// The first segments of the server's paths.
pub const CHARTS: &str = "charts";
pub const GIT: &str = "git";
pub const ORIGIN: &str = "origin";

pub struct Served {
    root: PathBuf,
    pub url: String,
    origin: Vec<Rule>,
    faults: Vec<Rule>,
}

impl Served {
    pub fn new(root: PathBuf, url: String) -> Self {
        Self { root, url, origin: Vec::new(), faults: Vec::new() }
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
        self.origin.push(Rule { path: format!("/{ORIGIN}/{}", path.trim_start_matches('/')), response });
        self.write_rules()
    }

    /// A client of an OCI registry first asks for `/v2/`, which as a file would be a folder.
    pub fn answer_registry_ping(&mut self) -> std::io::Result<()> {
        let response = Response::Answer { status: Some(200), delay: 0.0 };
        self.origin.push(Rule { path: "/v2/".to_owned(), response });
        self.write_rules()
    }

    pub fn add_fault(&mut self, kind: SourceKind, name: &str, response: Response) -> std::io::Result<()> {
        let path = match kind {
            SourceKind::Charts if name.contains('/') => format!("/{CHARTS}/{name}/*"),
            SourceKind::Charts => format!("/{CHARTS}/*/{name}/*"),
            SourceKind::Git => format!("/{GIT}/{name}/*"),
        };
        self.faults.push(Rule { path, response });
        self.write_rules()
    }

    pub fn clear_faults(&mut self) -> std::io::Result<()> {
        self.faults.clear();
        self.write_rules()
    }

    fn write_rules(&self) -> std::io::Result<()> {
        self.put(
            RULES_FILE,
            &serde_json::to_vec(&self.origin.iter().chain(&self.faults).collect::<Vec<_>>())?,
        )
    }
}
