//! What is there, what is missing, and how to get it.

use serde::Serialize;

use crate::recipe::Source;
use crate::{Program, Tool, Toolbox, conda, given};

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
    /// The state of every program. It installs nothing.
    pub async fn survey(&self) -> Vec<Status> {
        futures::future::join_all(Program::ALL.map(|program| self.status(program))).await
    }

    async fn status(&self, program: Program) -> Status {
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
        for &source in self.sources(program) {
            if let Some(tool) = self.cached(program, &self.recipe(program, source)).await {
                return found(tool, "in the cache");
            }
        }
        match self.sources(program).iter().find(|&&source| self.can_try(source)) {
            Some(source) => missing(true, format!("will be got when first needed: {}", source.label())),
            None => missing(false, self.cure(program)),
        }
    }

    fn can_try(&self, source: Source) -> bool {
        match source {
            Source::Conda => conda::client(&self.environment).is_some(),
            Source::GoTool | Source::StandIn => self.environment.find("go").is_some(),
        }
    }

    pub(crate) fn cure(&self, program: Program) -> String {
        let needed = if program.is_flux_controller() { "Go" } else { "micromamba" };
        format!("Install {needed}, or give the path of a {program} binary.")
    }
}
