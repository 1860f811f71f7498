//! Plans the upgrade of a user's repository from one ref to another. Nothing here talks to a cluster.
//!
//! The repository is only read. What the test cluster may not have as it is written is changed on its way in,
//! by [`guard::admit`], and every such change is an [`Assumption`] in the report.

mod address;
pub mod archive;
mod chart;
mod copies;
mod flux;
pub mod guard;
mod kinds;
pub mod missing;
mod objects;
pub mod policy;
mod range;
mod repository;
mod save;
mod scale;
mod single;
mod sops;
mod steps;
mod stubs;

use std::path::{Path, PathBuf};

use serde_json::Value;
use upgauge_model::Seconds;
use upgauge_model::plan::{Artifact, Assumption, CasePlan, FluxSetup, Guard, Serve, Topic};

pub use crate::address::public as public_url;
use crate::copies::Copies;
use crate::missing::Missing;
use crate::repository::Repository;
pub use crate::repository::Snapshot;
use crate::stubs::Stubs;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    /// Something that planning needs does not work on this machine.
    #[error("{0}")]
    Environment(String),
    #[error("{} things are missing", .0.len())]
    Missing(Vec<Missing>),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Environment(error.to_string())
    }
}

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
    Chart {
        dir: String,
        values: Vec<PathBuf>,
        namespace: String,
    },
    /// `only` names Kustomizations, and `flux` is the program that renders them for planning.
    Path {
        dir: String,
        only: Vec<String>,
        flux: PathBuf,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The fake CDI's CRD and its importer.
    pub stuck_imports: Option<(Vec<Value>, Vec<Value>)>,
    /// In production time.
    pub slow_source: Option<Seconds>,
    pub kill_controller: bool,
}

pub struct Upgrade {
    pub plan: CasePlan,
    pub assumptions: Vec<Assumption>,
    pub from: Snapshot,
    pub to: Snapshot,
    draft: Draft,
    request: Request,
}

/// What either kind of subject comes to.
struct Draft {
    sides: [Side; 2],
    flux: FluxSetup,
    guard: Guard,
    /// What is applied before the old ref.
    prerequisites: Vec<Value>,
}

#[derive(Default)]
struct Side {
    serve: Serve,
    /// Everything that will be applied, as far as that is known before Helm renders, and not yet scaled.
    rendered: Vec<Value>,
    /// Each release's chart, under the release's name.
    charts: Vec<Artifact>,
}

/// What planning reads from, and what it has to tell.
struct Context {
    repository: Repository,
    copies: Copies,
    stubs: Stubs,
    migration: flux::migrate::Migration,
    notes: Vec<Assumption>,
}

impl Context {
    fn assume(&mut self, text: String) {
        self.notes.push(Assumption { topic: Topic::Assumed, text });
    }

    /// What only the new ref lacks may be the very fault that is looked for, so that does not stop the run.
    fn require(&mut self, [old, new]: [Vec<Missing>; 2]) -> Result<(), Error> {
        if !old.is_empty() || new.iter().any(Missing::is_source) {
            return Err(Error::Missing(missing::distinct([old, new].concat())));
        }
        for missing in missing::distinct(new) {
            self.assume(format!("the new ref needs {missing}; if your cluster has it, give it with --stubs"));
        }
        Ok(())
    }
}

pub fn plan(request: &Request) -> Result<Upgrade, Error> {
    let repository = Repository::open(&request.repo)?;
    let to = repository.resolve(&request.to, None)?;
    let from = repository.resolve(&request.from, Some(&to))?;
    let mut stubs = Stubs::read(&request.stubs)?;
    stubs.objects.extend(request.faults.stuck_imports.iter().flat_map(|(crd, _)| crd.clone()));
    let copies = Copies::new(&request.sources, request.cache.clone())?;
    let mut context = Context { repository, copies, stubs, migration: Default::default(), notes: Vec::new() };
    let mut draft = match &request.subject {
        Subject::Chart { dir, values, namespace } => {
            single::draft(&mut context, [&from, &to], dir, values, namespace)
        }
        Subject::Path { dir, only, flux } => flux::draft(&mut context, [&from, &to], dir, only, flux),
    }?;
    let mut assumptions = context.notes;
    assumptions.extend(context.copies.take_notes());
    draft.guard.time_scale = request.time_scale;
    draft.guard.nowhere = format!("{}/missing", upgauge_model::plan::GIT_URL);
    for object in draft.sides.iter().flat_map(|side| &side.rendered).chain(&draft.prerequisites) {
        assumptions.extend(guard::admit(&draft.guard, &mut object.clone(), &Value::Null));
        draft.guard.secrets.extend((object["kind"] == "Secret").then(|| object.clone()));
    }
    assumptions.sort();
    assumptions.dedup();
    draft.guard.assumptions = assumptions.clone();
    let plan = steps::plan(request, &draft, [&from, &to])?;
    Ok(Upgrade { plan, assumptions, from, to, draft, request: request.clone() })
}

impl Upgrade {
    /// Writes a scenario into a folder that is new or empty.
    pub fn save(&self, dir: &Path) -> Result<(), Error> {
        save::write(self, dir)
    }
}
