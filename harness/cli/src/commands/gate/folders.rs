//! Finds run folders, and judges their recordings again. No `result.json` is opened.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use upgauge_model::plan::RunPlan;
use upgauge_model::recording;
use upgauge_report::gate::{Category, Cause, Evidence, Found, Recorded, Shard};

struct Search {
    evidence: Evidence,
    /// Canonical, so that no link makes a loop or counts a shard twice.
    visited: BTreeSet<PathBuf>,
    excluded: Option<PathBuf>,
}

/// Every run at or under the roots. If `excluded` lies under one of them, it is left out.
pub fn read(roots: &[PathBuf], excluded: Option<&Path>) -> Evidence {
    let excluded = excluded.and_then(|dir| dir.canonicalize().ok());
    let mut search = Search { evidence: Evidence::default(), visited: BTreeSet::new(), excluded };
    for root in roots {
        let (category, message) = match search.visit(root, false) {
            Ok(true) => continue,
            Ok(false) => (Category::NotMeasured, format!("it holds no run: there is no {}", RunPlan::FILE)),
            // This is how a shard that never delivered looks.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                (Category::NotMeasured, "there is no such folder".to_owned())
            }
            Err(error) => (Category::InvalidInput, format!("cannot be read as a folder: {error}")),
        };
        search.note(category, root, message);
    }
    search.evidence
}

impl Search {
    /// Whether anything in the folder is accounted for.
    fn visit(&mut self, dir: &Path, in_run: bool) -> io::Result<bool> {
        let mut paths: Vec<PathBuf> =
            fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        paths.sort();
        if !self.visited.insert(dir.canonicalize()?) {
            return Ok(true);
        }
        let plan = dir.join(RunPlan::FILE);
        let is_run = paths.contains(&plan);
        if paths.contains(&dir.join(recording::FILE)) && !is_run {
            if !in_run {
                let message = format!("it has a recording, but no {} says what run it is of", RunPlan::FILE);
                self.note(Category::NotMeasured, dir, message);
            }
            // A case's folder may hold copies of a user's files, whatever their names.
            return Ok(true);
        }
        if is_run {
            match read_plan(&plan) {
                Ok(plan) => self.evidence.shards.push(shard(dir, plan)),
                Err(cause) => self.note(Category::InvalidInput, &plan, cause.to_string()),
            }
        }
        let mut found = is_run;
        for path in paths.iter().filter(|path| path.is_dir()) {
            if self.excluded.is_some() && path.canonicalize().ok() == self.excluded {
                continue;
            }
            match self.visit(path, in_run || is_run) {
                Ok(below) => found |= below,
                Err(error) => self.note(Category::InvalidInput, path, format!("cannot be read: {error}")),
            }
        }
        Ok(found)
    }

    fn note(&mut self, category: Category, path: &Path, message: String) {
        self.evidence.problems.push(Cause::general(category, path.display(), message));
    }
}

#[derive(Debug, thiserror::Error)]
enum PlanError {
    #[error("cannot be read: {0}")]
    Read(#[from] io::Error),
    #[error("not a run's plan: {0}")]
    Parse(#[from] serde_json::Error),
    #[error("the format is {0}, and this upgauge reads {own}", own = RunPlan::FORMAT)]
    Format(u32),
    #[error("there is no shard {stray} among {shards}")]
    Shard { stray: u32, shards: u32 },
    #[error("`{0}` cannot be the name of a scenario or a case")]
    Name(String),
}

fn read_plan(path: &Path) -> Result<RunPlan, PlanError> {
    let plan: RunPlan = serde_json::from_slice(&fs::read(path)?)?;
    if plan.format != RunPlan::FORMAT {
        return Err(PlanError::Format(plan.format));
    }
    let mut numbers = plan.cases.iter().map(|case| case.shard).chain([plan.shard]);
    if let Some(stray) = numbers.find(|shard| !(1..=plan.shards).contains(shard)) {
        return Err(PlanError::Shard { stray, shards: plan.shards });
    }
    let is_path = |name: &&String| Path::new(name).file_name() != Some(name.as_ref());
    let unfit = plan.cases.iter().flat_map(|case| [&case.scenario, &case.case]).find(is_path);
    match unfit {
        Some(name) => Err(PlanError::Name(name.clone())),
        None => Ok(plan),
    }
}

fn shard(dir: &Path, plan: RunPlan) -> Shard {
    let own = plan.cases.iter().enumerate().filter(|(_, case)| case.shard == plan.shard);
    let recordings = own.map(|(planned, case)| {
        let folder = dir.join(&case.scenario).join(&case.case);
        Recorded {
            planned,
            found: judge(&folder.join(recording::FILE)),
            folder: folder.display().to_string(),
        }
    });
    Shard { recordings: recordings.collect(), plan }
}

fn judge(path: &Path) -> Found {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Found::Missing,
        // A run that was killed at once leaves an empty file.
        Ok(file) if file.metadata().is_ok_and(|metadata| metadata.len() == 0) => return Found::Missing,
        opened => opened.map_err(recording::Error::from),
    };
    match file.and_then(upgauge_check::judge_file) {
        Ok(result) => Found::Judged(Box::new(result)),
        Err(error) => Found::Corrupt(format!("{}: {error}", path.display())),
    }
}
