//! Going through a program's sources until one gives it.

use futures::future::BoxFuture;
use upgauge_model::component::Fidelity;

use crate::cache::{Cache, Progress};
use crate::error::Attempt;
use crate::flux::{self, Release};
use crate::image::Mirror;
use crate::recipe::{Recipe, Source};
use crate::{Environment, Error, Options, Program, Tool, given, install, options, pins};

#[derive(Clone, Debug)]
pub struct Toolbox {
    pub(crate) options: Options,
    pub(crate) environment: Environment,
    pub(crate) cache: Cache,
    mirror: Option<Mirror>,
    flux: String,
    kubernetes: String,
}

impl Toolbox {
    /// Checks the options. It installs and writes nothing.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_environment(options, Environment::of_process()?)
    }

    pub fn with_environment(options: Options, environment: Environment) -> Result<Self, Error> {
        for &program in Program::KNOWN {
            if let Some(path) = options.path(program) {
                given::check(program.name(), path)?;
            }
        }
        Ok(Self {
            mirror: options.registry_mirror.as_deref().map(str::parse).transpose()?,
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
        // A release that is already here beats one from an earlier source, which may have failed to give it.
        if let Some(tool) = self.cached_release(program, None).await {
            return Ok(tool);
        }
        let sources = self.sources(program);
        let mut attempts = Vec::new();
        for (index, &source) in sources.iter().enumerate() {
            let failure = match self.install(program, source, progress).await {
                Ok(tool) if source.is_substitute() => {
                    self.report_substitute(program, &tool, progress).await;
                    return Ok(tool);
                }
                Ok(tool) => return Ok(tool),
                Err(install::Error::Cache(error)) => return Err(error.into()),
                Err(failure) => failure,
            };
            let cause = failure.to_string();
            if self.allows(source) && sources[index + 1..].iter().any(|&next| self.allows(next)) {
                progress(&format!(
                    "{program}: {} failed: {}",
                    source.label(),
                    cause.lines().next().unwrap_or_default()
                ));
            }
            attempts.push(Attempt { source: source.label(), cause });
        }
        Err(Error::Unobtainable { program, attempts, cure: self.cure(program) })
    }

    pub(crate) fn sources(&self, program: Program) -> &'static [Source] {
        Source::of(program, &self.options.helm_controller)
    }

    pub(crate) fn allows(&self, source: Source) -> bool {
        self.uses_registries() || !source.needs_registry()
    }

    /// The release that was asked for, from any source. A controller's can be looked for only once `release` is known.
    pub(crate) async fn cached_release(&self, program: Program, release: Option<&Release>) -> Option<Tool> {
        for &source in self.sources(program) {
            let recipe = match release {
                _ if source.is_substitute() || !self.allows(source) => continue,
                Some(release) => Recipe::controller_image(program, release, self.mirror.as_ref()),
                None if program.is_flux_controller() => continue,
                None => self.recipe(program, source),
            };
            if let Some(tool) = recipe.cached(&self.cache).await {
                return Some(tool);
            }
        }
        None
    }

    /// The recipe for anything but a controller's image.
    pub(crate) fn recipe(&self, program: Program, source: Source) -> Recipe {
        let version = match program {
            Program::Etcd if source == Source::Image => pins::ETCD_IMAGE,
            Program::Etcd => pins::ETCD,
            Program::Flux => &self.flux,
            Program::Kind => pins::KIND,
            Program::Helm => pins::HELM,
            _ => &self.kubernetes,
        };
        match source {
            Source::Conda => Recipe::conda(program, version),
            Source::Image => Recipe::image(program, version, self.mirror.as_ref()),
            Source::Download => Recipe::download(program, version),
            Source::GoRelease => Recipe::kind_from_source(),
            Source::GoTool => Recipe::go_tool(program),
            Source::StandIn => Recipe::stand_in(),
        }
    }

    async fn install(
        &self,
        program: Program,
        source: Source,
        progress: Progress<'_>,
    ) -> Result<Tool, install::Error> {
        if !self.allows(source) {
            return Err(install::Error::NoRegistry);
        }
        let recipe = if source == Source::Image && program.is_flux_controller() {
            Recipe::controller_image(program, &self.release(program, progress).await?, self.mirror.as_ref())
        } else {
            self.recipe(program, source)
        };
        recipe.install(&self.cache, &self.environment, progress).await
    }

    /// The chosen Flux's own release of a controller. It is boxed because it calls `ensure`, which calls it.
    fn release<'a>(
        &'a self,
        controller: Program,
        progress: Progress<'a>,
    ) -> BoxFuture<'a, Result<Release, install::Error>> {
        Box::pin(async move {
            let flux = self
                .ensure(Program::Flux, progress)
                .await
                .map_err(|error| install::Error::NoFlux(error.into()))?;
            Ok(flux::release(controller, &flux, &self.cache).await?)
        })
    }

    /// Somebody who chose a Flux must hear that its own controller is not the one that runs.
    async fn report_substitute(&self, program: Program, tool: &Tool, progress: Progress<'_>) {
        if self.options.flux.is_none() && self.options.path(Program::Flux).is_none() {
            return;
        }
        let used = match tool.component.fidelity {
            Fidelity::StandIn => "the stand-in",
            _ => &tool.component.version,
        };
        match self.release(program, progress).await {
            Ok(release) if release.tag == used => {}
            Ok(release) => {
                progress(&format!("{program}: the chosen Flux has {}, but this run uses {used}", release.tag))
            }
            Err(_) => progress(&format!("{program}: this run uses {used}, whatever the chosen Flux has")),
        }
    }
}
