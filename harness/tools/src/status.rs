//! What is there, what is missing, and how to get it.

use serde::Serialize;

use crate::recipe::Source;
use crate::{HelmController, Program, Tool, Toolbox, conda, flux, given};

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub program: Program,
    pub found: Option<Tool>,
    /// Whether it is there, or has a source that can be tried. The network is not probed.
    pub obtainable: bool,
    /// How it would be got, or what to install.
    pub advice: String,
}

impl Toolbox {
    /// The state of each of these programs. It installs nothing.
    pub async fn statuses(&self, programs: &[Program]) -> Vec<Status> {
        let flux = self.status(Program::Flux, None).await.found;
        futures::future::join_all(programs.iter().map(|&program| self.status(program, flux.as_ref()))).await
    }

    async fn status(&self, program: Program, flux: Option<&Tool>) -> Status {
        let found = |tool, advice: &str| Status {
            program,
            found: Some(tool),
            obtainable: true,
            advice: advice.into(),
        };
        let missing = |obtainable, advice| Status { program, found: None, obtainable, advice };
        if let Some(path) = self.options.path(program) {
            return match given::tool(program, path, &self.cache).await {
                Ok(tool) => found(tool, "given by path"),
                Err(error) => missing(false, error.to_string()),
            };
        }
        let release = match flux {
            Some(flux) if program.is_flux_controller() && self.uses_registries() => {
                flux::release(program, flux, &self.cache).await.ok()
            }
            _ => None,
        };
        if let Some(tool) = self.cached_release(program, release.as_ref()).await {
            return found(tool, "in the cache");
        }
        let sources = self.sources(program);
        if let Some(&substitute) = sources.iter().find(|source| source.is_substitute())
            && let Some(tool) = self.recipe(program, substitute).cached(&self.cache).await
        {
            let pulls_first = sources.contains(&Source::Image) && self.uses_registries();
            return found(
                tool,
                if pulls_first {
                    "in the cache; a run tries the release image first"
                } else {
                    "in the cache"
                },
            );
        }
        let ways: Vec<_> =
            sources.iter().filter(|&&source| self.can_try(source)).map(|&source| way(source)).collect();
        if ways.is_empty() {
            missing(false, self.cure(program))
        } else {
            missing(true, format!("when a run needs it, upgauge will {}", ways.join(", or else ")))
        }
    }

    fn can_try(&self, source: Source) -> bool {
        match source {
            Source::Conda => conda::client(&self.environment).is_some(),
            Source::Image => self.uses_registries() && cfg!(target_os = "linux"),
            Source::Download => self.uses_registries(),
            Source::GoRelease | Source::GoTool | Source::StandIn => self.environment.find("go").is_some(),
        }
    }

    /// What the user can do when no source gives a program.
    pub(crate) fn cure(&self, program: Program) -> String {
        let mut cures: Vec<_> = self.sources(program).iter().map(|&source| self.cure_for(source)).collect();
        if program == Program::HelmController && self.options.helm_controller == HelmController::Upstream {
            cures.push("accept the stand-in with --helm-controller auto");
        }
        format!("To get it, {}, or use your own with --tool {program}=PATH.", cures.join(", or "))
    }

    fn cure_for(&self, source: Source) -> &'static str {
        match (source, self.can_try(source)) {
            (Source::Conda, false) => "install micromamba",
            (Source::Conda, true) => "check that conda-forge can be reached and has this version",
            (Source::Image | Source::Download, _) if !self.uses_registries() => "unset UPGAUGE_NO_REGISTRY",
            (Source::Image, false) => "run on Linux",
            (Source::Image, true) => "name a registry that has the image with --registry-mirror",
            (Source::Download, _) => "check that its release can be downloaded from here",
            (Source::GoRelease | Source::GoTool | Source::StandIn, false) => "install Go 1.26 or later",
            (Source::GoRelease | Source::GoTool | Source::StandIn, true) => {
                "check that Go is 1.26 or later and reaches its module proxy"
            }
        }
    }
}

fn way(source: Source) -> &'static str {
    match source {
        Source::Conda => "install it from conda-forge",
        Source::Image => "pull its release image",
        Source::Download => "download its release",
        Source::GoRelease | Source::GoTool => "build it with Go",
        Source::StandIn => "build the stand-in with Go",
    }
}
