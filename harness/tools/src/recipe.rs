//! Where each program can come from, and what each source would put in the cache.

use include_dir::Dir;
use upgauge_model::component::{Component, Fidelity};

use crate::{HelmController, Program, go, pins};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Conda,
    GoTool,
    StandIn,
}

impl Source {
    /// A program's sources, best first.
    pub fn of(program: Program, choice: &HelmController) -> &'static [Self] {
        match (program, choice) {
            (Program::HelmController, HelmController::Upstream) => &[],
            (Program::HelmController, _) => &[Self::StandIn],
            (Program::SourceController | Program::KustomizeController, _) => &[Self::GoTool],
            _ => &[Self::Conda],
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Conda => "conda-forge",
            Self::GoTool => "built from source",
            Self::StandIn => "stand-in",
        }
    }

    /// Whether it gives something other than the release that was asked for.
    pub fn is_substitute(self) -> bool {
        matches!(self, Self::GoTool | Self::StandIn)
    }
}

pub enum Method {
    Conda { spec: String },
    Go { module: &'static Dir<'static>, package: String },
}

/// One way to fill one entry of the cache.
pub struct Recipe {
    pub key: String,
    /// Every program in the entry.
    pub programs: Vec<Program>,
    /// The program that was asked for. Its digest is known once it is installed.
    pub component: Component,
    pub method: Method,
}

impl Recipe {
    pub fn conda(program: Program, version: &str) -> Self {
        let (package, programs) = match program {
            Program::KubeApiserver | Program::KubeControllerManager => {
                ("kubernetes-server", vec![Program::KubeApiserver, Program::KubeControllerManager])
            }
            Program::Kind => ("kubernetes-kind", vec![program]),
            _ => (program.name(), vec![program]),
        };
        Self {
            key: format!("{package}-{version}-conda"),
            programs,
            component: upstream(program, version, Source::Conda),
            method: Method::Conda { spec: format!("{package}=={version}") },
        }
    }

    pub fn go_tool(program: Program) -> Self {
        Self {
            key: format!("{program}-{}-{}", pins::FLUX_TOOLS, go::content_key(&go::FLUX_TOOLS)),
            programs: vec![program],
            component: upstream(program, pins::FLUX_TOOLS, Source::GoTool),
            method: Method::Go { module: &go::FLUX_TOOLS, package: go::upstream_module(program) },
        }
    }

    pub fn stand_in() -> Self {
        Self {
            key: format!("helm-stand-in-{}", go::content_key(&go::STAND_IN)),
            programs: vec![Program::HelmController],
            component: Component::built_in(Program::HelmController.name(), Fidelity::StandIn),
            method: Method::Go { module: &go::STAND_IN, package: ".".to_owned() },
        }
    }

    /// What is about to happen, for somebody who waits.
    pub fn announcement(&self) -> String {
        let Component { name, version, fidelity, .. } = &self.component;
        const SLOW: &str = "with Go; the first build takes several minutes";
        match &self.method {
            Method::Conda { .. } => format!("installing {name} {version} from conda-forge"),
            Method::Go { .. } if *fidelity == Fidelity::StandIn => {
                format!("building the {name} stand-in {SLOW}")
            }
            Method::Go { .. } => format!("building {name} {version} {SLOW}"),
        }
    }
}

fn upstream(program: Program, version: &str, source: Source) -> Component {
    Component {
        name: program.name().to_owned(),
        version: format!("v{version}"),
        fidelity: Fidelity::Upstream,
        source: Some(source.label().to_owned()),
        digest: None,
    }
}
