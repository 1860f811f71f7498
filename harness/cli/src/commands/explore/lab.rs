//! Runs variants, each from a scenario file of its own and as `upgauge run` would.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio::sync::OnceCell;
use upgauge_explore::{Base, Variant};
use upgauge_model::component::Component;
use upgauge_model::plan::{PlannedCase, RunPlan};
use upgauge_model::recording::{Event, Source};
use upgauge_model::result::{CaseResult, Verdict};
use upgauge_model::scenario::Options;

use super::folder::Folder;
use crate::args::Execution;
use crate::commands::check;
use crate::failure::Failure;
use crate::files::write_json;
use crate::library;
use crate::run::{Case, Inputs, Pool};

pub const VARIANTS: &str = "variants";
pub const RUNS: &str = "runs";

pub struct Ran {
    pub result: CaseResult,
    /// The folder of its recording.
    pub dir: PathBuf,
    /// The machine was too busy for some check to be decided.
    pub starved: bool,
}

pub struct Lab<'a> {
    pub pool: Pool<'a>,
    pub base: Base,
    pub folder: Folder,
    pub out: &'a Path,
    pub clusters: Cell<usize>,
    pub components: RefCell<Vec<Component>>,
    cluster: &'static str,
    /// Where the variants' files are written.
    home: PathBuf,
    /// By the text of the scenario, without its name.
    known: RefCell<HashMap<String, Rc<OnceCell<Rc<Ran>>>>>,
}

impl<'a> Lab<'a> {
    pub fn new(
        pool: Pool<'a>,
        base: Base,
        folder: Folder,
        execution: &Execution,
        out: &'a Path,
    ) -> Result<Self, Failure> {
        let (home, cluster) = (folder.copy_to(&out.join(VARIANTS))?, execution.environment.cluster.name());
        let (clusters, components, known) = Default::default();
        Ok(Self { pool, base, folder, out, clusters, components, cluster, home, known })
    }

    /// The name of the scenario that plays this part in the search.
    pub fn name(&self, part: &str) -> String {
        format!("{}-{part}", self.base.plan().spec.scenario)
    }

    pub async fn plain(&self, part: &str) -> Result<Ran, Failure> {
        self.run_text(part, self.base.plain(&self.name(part))).await
    }

    /// A variant that has run already, under whatever name, does not run again.
    pub async fn variant(&self, part: &str, variant: &Variant) -> Result<Rc<Ran>, Failure> {
        let once = self.known.borrow_mut().entry(self.base.variant("", variant)).or_default().clone();
        let run =
            async || self.run_text(part, self.base.variant(&self.name(part), variant)).await.map(Rc::new);
        once.get_or_try_init(run).await.cloned()
    }

    async fn run_text(&self, part: &str, text: String) -> Result<Ran, Failure> {
        let file = self.home.join(format!("{}.yaml", self.name(part)));
        std::fs::write(&file, text).map_err(Failure::io(format!("write {}", file.display())))?;
        self.run_file(&file, &self.out.join(RUNS)).await
    }

    /// Its recording goes where `upgauge run FILE --out OUT` would put it.
    pub async fn run_file(&self, file: &Path, out: &Path) -> Result<Ran, Failure> {
        let argument = file.display().to_string();
        let mut plan = library::load(std::slice::from_ref(&argument), &Options::default())?
            .remove(0)
            .scenario
            .plans
            .remove(0);
        // A program is built once, in the folder of the scenario itself.
        plan.images = self.base.plan().images.clone();
        let dir = out.join(&plan.spec.scenario).join(&plan.spec.case);
        let command = vec!["upgauge".to_owned(), "run".to_owned(), argument];
        let once = async || {
            let case = Case { plan: plan.clone(), command: command.clone(), inputs: Inputs::Plan };
            let result = self.pool.run(case, dir.clone()).await?;
            self.clusters.update(|count| count + 1);
            let is_open = result.checks.iter().any(|check| check.verdict == Verdict::Inconclusive);
            Ok::<_, Failure>((is_open && was_starved(&dir)?, result))
        };
        let (mut starved, mut result) = once().await?;
        if starved {
            self.pool.note(&format!("{} met a starved machine, and runs once more", plan.spec.scenario));
            let aside = dir.with_file_name(format!("{}.starved", plan.spec.case));
            std::fs::rename(&dir, aside).map_err(Failure::io(format!("move {}", dir.display())))?;
            (starved, result) = once().await?;
        }
        let mut components = self.components.borrow_mut();
        for component in &result.components {
            if !components.contains(component) {
                components.push(component.clone());
            }
        }
        Ok(Ran { result, dir, starved })
    }

    /// Makes a folder a run that the gate reads, with one of these parts for each shard.
    pub fn declare(&self, out: &Path, parts: &[String], shard: u32) -> Result<(), Failure> {
        let spec = &self.base.plan().spec;
        let planned = |(part, shard): (&String, u32)| PlannedCase {
            scenario: self.name(part),
            case: spec.case.clone(),
            shard,
            control: false,
            parameters: spec.parameters.clone(),
        };
        let (cases, shards) = (parts.iter().zip(1..).map(planned).collect(), parts.len() as u32);
        let plan =
            RunPlan { format: RunPlan::FORMAT, cluster: self.cluster.to_owned(), shard, shards, cases };
        write_json(&out.join(RunPlan::FILE), &plan)
    }
}

fn was_starved(dir: &Path) -> Result<bool, Failure> {
    check::has_event(dir, |event| matches!(event, Event::Gap { source: Source::Recorder, .. }))
}
