//! Going through a program's sources until one gives it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use upgauge_model::component::{Component, Fidelity};

use crate::cache::{self, Cache, Installed, Lookup, Staging};
use crate::error::Attempt;
use crate::recipe::{Method, Recipe, Source};
use crate::{Environment, Error, Options, Program, Progress, command, conda, flux, given, go, options, pins};

/// A program that is ready to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    /// Absolute.
    pub path: PathBuf,
    pub component: Component,
}

/// Why one source did not give a program.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("micromamba, mamba and conda are not on PATH")]
    NoConda,
    #[error("go is not on PATH")]
    NoGo,
    #[error(transparent)]
    Cache(#[from] cache::Error),
    #[error(transparent)]
    Conda(#[from] conda::Error),
    #[error(transparent)]
    Go(#[from] go::Error),
    #[error("the binary does not run here: {0}")]
    DoesNotRun(command::Error),
    #[error("the binary says that it is {stated}, not {expected}")]
    WrongVersion { stated: String, expected: String },
    #[error("the binary changed as soon as it was installed")]
    Unstable,
}

#[derive(Clone, Debug)]
pub struct Toolbox {
    pub(crate) options: Options,
    pub(crate) environment: Environment,
    pub(crate) cache: Cache,
    flux: String,
    kubernetes: String,
}

impl Toolbox {
    /// Checks the options. It installs and writes nothing.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_environment(options, Environment::of_process()?)
    }

    pub fn with_environment(options: Options, environment: Environment) -> Result<Self, Error> {
        for program in Program::ALL {
            if let Some(path) = options.path(program) {
                given::check(program.name(), path)?;
            }
        }
        Ok(Self {
            flux: options::version("Flux", options.flux.as_deref(), pins::FLUX)?,
            kubernetes: options::version("Kubernetes", options.kubernetes.as_deref(), pins::KUBERNETES)?,
            cache: Cache::new(&environment.cache_dir),
            options,
            environment,
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether release images and downloads may be used.
    pub fn uses_registries(&self) -> bool {
        self.environment.registries
    }

    /// Gives a program, installing it if need be. Dropping the future stops the install and removes its files.
    pub async fn ensure(&self, program: Program, progress: &(dyn Fn(&str) + Sync)) -> Result<Tool, Error> {
        if let Some(path) = self.options.path(program) {
            return given::tool(program, path, &self.cache).await;
        }
        let sources = self.sources(program);
        let mut attempts = Vec::new();
        for (index, &source) in sources.iter().enumerate() {
            match self.install(program, &self.recipe(program, source), progress).await {
                Ok(tool) => {
                    if source.is_substitute() {
                        self.report_substitute(program, &tool, progress).await;
                    }
                    return Ok(tool);
                }
                Err(Failure::Cache(error)) => return Err(error.into()),
                Err(failure) => {
                    let cause = failure.to_string();
                    if index + 1 < sources.len() {
                        let line = cause.lines().next().unwrap_or_default();
                        progress(&format!("{program}: {} failed: {line}", source.label()));
                    }
                    attempts.push(Attempt { source: source.label(), cause });
                }
            }
        }
        Err(Error::Unobtainable { program, attempts, cure: self.cure(program) })
    }

    pub(crate) fn sources(&self, program: Program) -> &'static [Source] {
        Source::of(program, &self.options.helm_controller)
    }

    pub(crate) fn recipe(&self, program: Program, source: Source) -> Recipe {
        let version = match program {
            Program::Etcd => pins::ETCD,
            Program::Flux => &self.flux,
            Program::Kind => pins::KIND,
            _ => &self.kubernetes,
        };
        match source {
            Source::Conda => Recipe::conda(program, version),
            Source::GoTool => Recipe::go_tool(program),
            Source::StandIn => Recipe::stand_in(),
        }
    }

    pub(crate) async fn cached(&self, program: Program, recipe: &Recipe) -> Option<Tool> {
        match self.cache.look_up(&recipe.key, program).await {
            Lookup::Found(installed) => Some(tool(recipe, installed)),
            Lookup::Absent | Lookup::Damaged => None,
        }
    }

    async fn install(
        &self,
        program: Program,
        recipe: &Recipe,
        progress: Progress<'_>,
    ) -> Result<Tool, Failure> {
        if let Some(tool) = self.cached(program, recipe).await {
            return Ok(tool);
        }
        let staging = self.cache.stage(&recipe.key, progress).await?;
        match self.cache.look_up(&recipe.key, program).await {
            Lookup::Found(installed) => return Ok(tool(recipe, installed)),
            Lookup::Damaged => progress(&format!("{program}: the cached copy is damaged")),
            Lookup::Absent => {}
        }
        self.fill(program, recipe, &staging, progress).await?;
        let stated = given::stated_version(program, &staging.output().join(program.name())).await;
        if let Some(stated) = stated.map_err(Failure::DoesNotRun)?
            && stated != recipe.component.version
        {
            return Err(Failure::WrongVersion { stated, expected: recipe.component.version.clone() });
        }
        staging.commit(recipe.programs.clone(), None).await?;
        self.cached(program, recipe).await.ok_or(Failure::Unstable)
    }

    async fn fill(
        &self,
        program: Program,
        recipe: &Recipe,
        staging: &Staging,
        progress: Progress<'_>,
    ) -> Result<(), Failure> {
        match &recipe.method {
            Method::Conda { spec } => {
                let client = conda::client(&self.environment).ok_or(Failure::NoConda)?;
                progress(&recipe.announcement());
                conda::install(&client, spec, &recipe.programs, &self.cache.conda_index(), staging).await?;
            }
            Method::Go { module, package } => {
                let go = self.environment.find("go").ok_or(Failure::NoGo)?;
                progress(&recipe.announcement());
                go::build(&go, module, package, program, staging).await?;
            }
        }
        Ok(())
    }

    /// Somebody who chose a Flux must hear that its own controller is not the one that runs.
    async fn report_substitute(&self, program: Program, tool: &Tool, progress: Progress<'_>) {
        if self.options.flux.is_none() {
            return;
        }
        let Ok(flux) = Box::pin(self.ensure(Program::Flux, progress)).await else { return };
        let Ok(release) = flux::release(program, &flux, &self.cache).await else { return };
        let used = match tool.component.fidelity {
            Fidelity::StandIn => "the stand-in",
            _ => &tool.component.version,
        };
        if used != release.tag {
            progress(&format!(
                "Flux {} has {}:{}, but this run uses {used}",
                flux.component.version, release.repository, release.tag
            ));
        }
    }
}

fn tool(recipe: &Recipe, Installed { path, digest }: Installed) -> Tool {
    Tool { path, component: Component { digest: Some(digest), ..recipe.component.clone() } }
}
