//! Carrying out a recipe.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use upgauge_model::component::Component;

use crate::cache::{self, Cache, Installed, Lookup, Progress, Staging};
use crate::recipe::{Method, Recipe};
use crate::{Environment, Tool, command, conda, download, flux, given, go, image};

/// Why one source did not give a program.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("micromamba, mamba and conda are not on PATH")]
    NoConda,
    #[error("go is not on PATH")]
    NoGo,
    #[error("UPGAUGE_NO_REGISTRY is set")]
    NoRegistry,
    #[error("only flux can name the image, and upgauge {0}")]
    NoFlux(Box<crate::Error>),
    #[error(transparent)]
    Cache(#[from] cache::Error),
    #[error(transparent)]
    Conda(#[from] conda::Error),
    #[error(transparent)]
    Download(#[from] download::Error),
    #[error(transparent)]
    Flux(#[from] flux::Error),
    #[error(transparent)]
    Go(#[from] go::Error),
    #[error(transparent)]
    Image(#[from] image::Error),
    #[error("cannot make {name} executable: {cause}")]
    Mode { name: &'static str, cause: io::Error },
    #[error("the binary does not run here: {0}")]
    DoesNotRun(command::Error),
    #[error("the binary says that it is {stated}, not {expected}")]
    WrongVersion { stated: String, expected: String },
    #[error("the binary changed as soon as it was installed")]
    Unstable,
}

impl Recipe {
    /// The program, if it is installed and whole.
    pub async fn cached(&self, cache: &Cache) -> Option<Tool> {
        match cache.look_up(&self.key, self.program).await {
            Lookup::Found(installed) => Some(self.tool(installed)),
            Lookup::Absent | Lookup::Damaged => None,
        }
    }

    pub async fn install(
        &self,
        cache: &Cache,
        environment: &Environment,
        progress: Progress<'_>,
    ) -> Result<Tool, Error> {
        if let Some(tool) = self.cached(cache).await {
            return Ok(tool);
        }
        let staging = cache.stage(&self.key, progress).await?;
        match cache.look_up(&self.key, self.program).await {
            // Another run installed it while we waited for the lock.
            Lookup::Found(installed) => return Ok(self.tool(installed)),
            Lookup::Damaged => progress(&format!("{}: the cached copy is damaged", self.program)),
            Lookup::Absent => {}
        }
        let image_digest = match self.fill(&staging, cache, environment, progress).await {
            // The error shows a command to paste, which needs the sources.
            Err(error @ Error::Go(go::Error::Build(_))) => {
                staging.keep();
                return Err(error);
            }
            other => other?,
        };
        self.check(&staging).await?;
        staging.commit(self.programs(), image_digest).await?;
        self.cached(cache).await.ok_or(Error::Unstable)
    }

    /// Gives the image's digest, if there was an image.
    async fn fill(
        &self,
        staging: &Staging,
        cache: &Cache,
        environment: &Environment,
        progress: Progress<'_>,
    ) -> Result<Option<String>, Error> {
        let announce = || progress(&self.announcement());
        match &self.method {
            Method::Conda { spec, programs } => {
                let client = conda::client(environment).ok_or(Error::NoConda)?;
                announce();
                conda::install(&client, spec, programs, &cache.conda_index(), staging).await?;
            }
            Method::Image(image) => {
                announce();
                return Ok(Some(image.extract(self.program, staging).await?));
            }
            Method::Download { url, member } => {
                announce();
                let binary = staging.output().join(self.program.name());
                match member {
                    None => download::fetch(url, &binary).await?,
                    Some(member) => download::fetch_member(url, member, &staging.scratch(), &binary).await?,
                }
            }
            Method::Go { module, package } => {
                let go = environment.find("go").ok_or(Error::NoGo)?;
                announce();
                go::build(&go, module, package, self.program, staging).await?;
            }
        }
        Ok(None)
    }

    /// A result names the version that ran, so a binary that can state its version must state that one.
    async fn check(&self, staging: &Staging) -> Result<(), Error> {
        for program in self.programs() {
            let name = program.name();
            let path = staging.output().join(name);
            fs::set_permissions(&path, Permissions::from_mode(0o755))
                .map_err(|cause| Error::Mode { name, cause })?;
            // A packager may add its own name after a `+`.
            if let Some(stated) = given::stated_version(program, &path).await.map_err(Error::DoesNotRun)?
                && stated.split('+').next() != Some(&self.component.version)
            {
                return Err(Error::WrongVersion { stated, expected: self.component.version.clone() });
            }
        }
        Ok(())
    }

    fn tool(&self, Installed { path, digest }: Installed) -> Tool {
        Tool { path, component: Component { digest: Some(digest), ..self.component.clone() } }
    }
}
