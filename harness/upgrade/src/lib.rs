//! Compiles the upgrade of a user's repository, from one ref to another, to an ordinary scenario. Nothing here
//! talks to a cluster, and the repository is only read.

mod chart;
mod context;
mod draft;
mod error;
pub mod fingerprint;
mod flux;
mod kinds;
mod loader;
mod migrate;
pub mod missing;
mod objects;
mod range;
mod released;
mod remotes;
pub mod repository;
mod request;
mod scenario;
mod single;
mod sops;
mod stubs;

use std::path::Path;

use serde_json::Value;
use upgauge_model::disarm;
use upgauge_model::plan::{Assumption, CasePlan};

use crate::context::Context;
pub use crate::error::Error;
pub use crate::released::*;
use crate::remotes::Remotes;
use crate::repository::Repository;
pub use crate::repository::Snapshot;
pub use crate::request::{Faults, Options, Request, Subject};
use crate::scenario::Folder;
use crate::stubs::Stubs;

pub struct Upgrade {
    /// What the scenario's one case comes to.
    pub plan: CasePlan,
    /// Every way, known before the run, in which it differs from the user's own cluster.
    pub assumptions: Vec<Assumption>,
    pub from: Snapshot,
    pub to: Snapshot,
    scenario: Folder,
}

pub fn plan(request: &Request) -> Result<Upgrade, Error> {
    plan_with(request, &Options::default())
}

pub fn plan_with(request: &Request, options: &Options) -> Result<Upgrade, Error> {
    let repository = Repository::open(&request.repo)?;
    let to = repository.resolve(&request.to, None)?;
    let from = repository.resolve(&request.from, Some(&to))?;
    let mut stubs = Stubs::read(&request.stubs)?;
    stubs.objects.extend(request.faults.stuck_imports.iter().flat_map(|(crd, _)| crd.clone()));
    let remotes = Remotes::new(&request.sources, request.cache.clone())?;
    let mut context =
        Context { repository, remotes, stubs, migration: Default::default(), notes: Vec::new() };
    let mut draft = match &request.subject {
        Subject::Chart { dir, values, namespace } => {
            single::draft(&mut context, [&from, &to], dir, values, namespace)
        }
        Subject::Path { dir, only, flux } => flux::draft(&mut context, [&from, &to], dir, only, flux),
    }?;
    let mut assumptions = [context.notes, context.remotes.take_notes()].concat();
    for side in &mut draft.refs {
        side.disarm.time_scale = request.time_scale;
        for object in side.rendered.iter().chain(&draft.prerequisites) {
            assumptions.extend(disarm::admit(&side.disarm, &mut object.clone(), &Value::Null));
        }
    }
    assumptions.sort();
    assumptions.dedup();
    let scenario = scenario::write(request, options, draft, [&from, &to], &assumptions)?;
    Ok(Upgrade { plan: scenario.plan()?, assumptions, from, to, scenario })
}

impl Upgrade {
    /// Accepts the findings that this file lists. It is for one file, and so is called once.
    pub fn waive(&mut self, path: &Path) -> Result<(), Error> {
        let file = stubs::read(path)?;
        let checks = Vec::from_iter(upgauge_check::default_checks().iter().map(|check| check.name));
        self.plan.spec.waivers = upgauge_model::policy::finding_waivers(path, &file, &checks)?;
        self.scenario.add_waivers(file);
        Ok(())
    }

    /// Writes the scenario into a folder that is new or empty.
    pub fn save(&self, dir: &Path) -> Result<(), Error> {
        self.scenario.save(dir)
    }
}
