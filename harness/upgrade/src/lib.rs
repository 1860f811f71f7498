//! Compiles the upgrade of a user's repository, from one ref to another, to an ordinary scenario. Nothing here
//! talks to a cluster, and the repository is only read.

mod chart;
mod context;
pub mod discovery;
mod draft;
mod error;
pub mod fingerprint;
mod flux;
mod host;
mod kinds;
mod loader;
mod migrate;
pub mod missing;
mod objects;
mod placeholder;
mod places;
mod promises;
mod published;
mod released;
mod remotes;
pub mod repository;
mod request;
mod scenario;
mod single;
mod sops;
mod stubs;
mod template;
mod values;

use std::path::Path;

use serde_json::Value;
use upgauge_model::plan::{Action, Assumption, CasePlan, Step, Topic};
use upgauge_model::policy::{FindingWaiver, finding_waivers};
use upgauge_model::{disarm, versions};

use crate::context::Context;
use crate::draft::Draft;
pub use crate::error::Error;
pub use crate::host::{Host, Stop};
pub use crate::released::*;
use crate::remotes::Remotes;
pub use crate::remotes::split_refs;
use crate::repository::Repository;
pub use crate::repository::Snapshot;
pub use crate::request::{Faults, Options, Request, Subject, is_url};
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
    let repository =
        if request.subject.is_published() { Repository::absent() } else { Repository::open(&request.repo)? };
    if let Subject::Chart { namespace, .. } = &request.subject
        && let Some(name) = options
            .real
            .iter()
            .find(|it| it.strip_prefix(&format!("{namespace}/")).unwrap_or(it) != single::RELEASE)
    {
        return Err(Error::Input(format!(
            "--real {name}: a chart's one release is named {}",
            single::RELEASE
        )));
    }
    let mut stubs = Stubs::read(&request.stubs)?;
    stubs.objects.extend(request.faults.stuck_imports.iter().flat_map(|(crd, _)| crd.clone()));
    let remotes = Remotes::new(request, options)?;
    let mut context = Context {
        options: options.clone(),
        repository,
        remotes,
        stubs,
        migration: Default::default(),
        notes: Vec::new(),
        has_importer: request.faults.stuck_imports.is_some(),
        places: Default::default(),
    };
    let ([from, to], mut draft) = match &request.subject {
        Subject::Chart { dir, values, namespace } if request.subject.is_published() => {
            published::draft(&mut context, request, dir, values, namespace)
        }
        Subject::Chart { dir, values, namespace } => {
            between_refs(&mut context, request, Some(dir), |context, refs| {
                single::draft(context, refs, dir, values, namespace)
            })
        }
        Subject::Path { dir, only, flux } => between_refs(&mut context, request, None, |context, refs| {
            flux::draft(context, refs, dir, only, flux)
        }),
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
    let mut plan = scenario.plan()?;
    plan.spec.files_url =
        (!context.places.is_empty()).then(|| places::address(&context.repository, &to)).flatten();
    plan.spec.places = context.places;
    Ok(Upgrade { plan, assumptions, from, to, scenario })
}

/// `chart` is the folder of the chart by whose tags the refs go.
fn between_refs(
    context: &mut Context,
    request: &Request,
    chart: Option<&str>,
    draft: impl FnOnce(&mut Context, [&Snapshot; 2]) -> Result<Draft, Error>,
) -> Result<([Snapshot; 2], Draft), Error> {
    let repository = context.repository.clone();
    let chart = chart.map(|dir| repository.locate(dir)).transpose()?;
    let to = repository.resolve_for(chart.as_deref(), &request.to, None)?;
    let from = repository.resolve_for(chart.as_deref(), &request.from, Some(&to))?;
    if request.from.parse::<versions::Name>().is_ok() && repository.is_shallow() {
        context
            .assume(format!("{} is {}, among the tags that this shallow clone has", request.from, from.name));
    }
    let draft = draft(context, [&from, &to]).map_err(|error| repository.explain(error, [&from, &to]))?;
    Ok(([from, to], draft))
}

impl Upgrade {
    /// Whether planning found anything that Flux would apply differently at the new ref, be it testable or not.
    pub fn changes_anything(&self) -> bool {
        let is_idle = |step: &Step| matches!(&step.action, Action::Serve(serve) if !serve.changed);
        !self.plan.steps.iter().any(is_idle) || self.assumptions.iter().any(|it| it.topic == Topic::Untested)
    }

    /// Accepts the findings that this file lists.
    pub fn waive(&mut self, path: &Path) -> Result<(), Error> {
        let checks = Vec::from_iter(upgauge_check::default_checks().iter().map(|check| check.name));
        self.accept(finding_waivers(path, &stubs::read(path)?, &checks)?);
        Ok(())
    }

    /// Adds to the waivers that it has.
    pub fn accept(&mut self, waivers: Vec<FindingWaiver>) {
        self.plan.spec.waivers.extend(waivers);
        if !self.plan.spec.waivers.is_empty() {
            self.scenario.set_waivers(&serde_json::json!(self.plan.spec.waivers));
        }
    }

    /// Writes the scenario into a folder that is new or empty.
    pub fn save(&self, dir: &Path) -> Result<(), Error> {
        self.scenario.save(dir)
    }
}
