//! Digests of what an upgrade reads and no commit pins, by which a later run can tell that one has changed.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use upgauge_kube::address;
use upgauge_model::archive;
use upgauge_model::plan::{Files, RunPlan};

use crate::error::Error;
use crate::loader::Loader;
use crate::remotes::{Remotes, split_refs};
use crate::repository::{self, Reading, Repository, Snapshot};
use crate::request::{Options, Request, Subject};

/// By the input's name on the command line. They are quick to compute, so they must not be stored as they are.
pub fn of_inputs(request: &Request, refs: [&Snapshot; 2]) -> Result<BTreeMap<String, String>, Error> {
    let values = match &request.subject {
        Subject::Chart { values, .. } => values.as_slice(),
        Subject::Path { .. } => &[],
    };
    let mut digests = BTreeMap::new();
    for (flag, paths) in [("--values", values), ("--stubs", &request.stubs)] {
        // A pipe has been read already.
        for path in paths.iter().filter(|path| path.is_file()) {
            digests.insert(format!("{flag} {}", path.canonicalize()?.display()), of_path(path)?);
        }
    }
    for (url, path) in &request.sources {
        let path = split_refs(path).0;
        let name = format!("--source {}={}", address::public(url), path.canonicalize()?.display());
        digests.insert(name, of_path(path)?);
    }
    if let Some(work_tree) =
        refs.into_iter().find(|it| it.commit.is_none() && it.name == repository::WORKTREE)
    {
        digests.insert(work_tree.name.clone(), of_work_tree(request, work_tree)?);
    }
    Ok(digests)
}

pub fn of_path(path: &Path) -> Result<String, Error> {
    if path.is_file() {
        return Ok(archive::digest(&std::fs::read(path)?));
    }
    let is_repository = Repository::open(path).is_ok_and(|it| it.is_top());
    let refs = is_repository.then(|| repository::git(path, &["show-ref", "--head"], Stdio::null()).ok());
    Ok(of_files(&archive::read_folder(path)?) + &archive::digest(&refs.flatten().unwrap_or_default()))
}

fn of_work_tree(request: &Request, snapshot: &Snapshot) -> Result<String, Error> {
    let repository = Repository::open(&request.repo)?;
    let tree = repository.tree(snapshot)?;
    let mut files = match &request.subject {
        Subject::Chart { dir, .. } => {
            let remotes = &Remotes::new(
                &Request { sources: Vec::new(), cache: None, ..request.clone() },
                &Options::default(),
            )?;
            let mut loader = Loader { folder: &|dir| tree.folder(dir), remotes, missing: Vec::new() };
            loader.load(&repository.locate(dir)?, &Value::Null)?.unwrap_or_default()
        }
        _ => tree.read_folder("", Reading { as_flux: true, ..Reading::LOCAL })?,
    };
    // The results of the first run may lie in the work tree of the second.
    let runs =
        files.keys().filter_map(|path| path.strip_suffix(RunPlan::FILE).filter(|it| it.ends_with('/')));
    let runs: Vec<String> = runs.map(str::to_owned).collect();
    files.retain(|path, _| !runs.iter().any(|run| path.starts_with(run)));
    Ok(of_files(&files))
}

fn of_files(files: &Files) -> String {
    let lines = files.iter().map(|(path, content)| format!("{} {path}\0", archive::digest(&content.0)));
    archive::digest(lines.collect::<String>().as_bytes())
}
