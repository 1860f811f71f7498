//! Where each program can come from, and what each source would put in the cache.

use std::path::PathBuf;

use include_dir::Dir;
use upgauge_model::component::{Component, Fidelity};

use crate::flux::Release;
use crate::image::{Image, Mirror, Platform};
use crate::{HelmController, Program, fingerprint, go, pins};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Conda,
    Image,
    Download,
    /// The very release, built with Go.
    GoRelease,
    GoTool,
    StandIn,
}

impl Source {
    /// A program's sources, best first.
    pub fn of(program: Program, choice: &HelmController) -> &'static [Self] {
        match (program, choice) {
            (Program::HelmController, HelmController::Upstream) => &[Self::Image],
            (Program::HelmController, HelmController::StandIn) => &[Self::StandIn],
            (Program::HelmController, _) => &[Self::Image, Self::StandIn],
            (Program::SourceController | Program::KustomizeController, _) => &[Self::Image, Self::GoTool],
            (Program::Kind, _) => &[Self::Conda, Self::Download, Self::GoRelease],
            (Program::Helm, _) => &[Self::Conda, Self::Download],
            _ => &[Self::Conda, Self::Image],
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Conda => "conda-forge",
            Self::Image => "release image",
            Self::Download => "release download",
            Self::GoRelease | Self::GoTool => "built from source",
            Self::StandIn => "stand-in",
        }
    }

    pub fn needs_registry(self) -> bool {
        matches!(self, Self::Image | Self::Download)
    }

    /// Whether it gives something other than the release that was asked for.
    pub fn is_substitute(self) -> bool {
        matches!(self, Self::GoTool | Self::StandIn)
    }
}

pub enum Method {
    Conda {
        spec: String,
        programs: Vec<Program>,
    },
    Image(Image),
    /// `member` is the binary's path, if the download is an archive.
    Download {
        url: String,
        member: Option<PathBuf>,
    },
    Go {
        module: &'static Dir<'static>,
        package: String,
    },
}

/// One way to fill one entry of the cache.
pub struct Recipe {
    pub program: Program,
    pub key: String,
    /// Its digest is known once it is installed.
    pub component: Component,
    pub method: Method,
}

impl Recipe {
    pub fn conda(program: Program, version: &str) -> Self {
        let (package, programs) = match program {
            Program::KubeApiserver | Program::KubeControllerManager => {
                ("kubernetes-server", vec![Program::KubeApiserver, Program::KubeControllerManager])
            }
            Program::KubeScheduler => ("kubernetes-server", vec![program]),
            Program::Kind => ("kubernetes-kind", vec![program]),
            Program::Helm => ("kubernetes-helm", vec![program]),
            _ => (program.name(), vec![program]),
        };
        // Earlier releases of upgauge share the cache, and know the package's entry without the scheduler.
        let entry = if program == Program::KubeScheduler { program.name() } else { package };
        Self {
            program,
            key: format!("{entry}-{version}-conda"),
            component: upstream(program, version, Source::Conda),
            method: Method::Conda { spec: format!("{package}=={version}"), programs },
        }
    }

    /// The image of etcd, of a part of Kubernetes, or of flux.
    pub fn image(program: Program, version: &str, mirror: Option<&Mirror>) -> Self {
        let (name, tag) = match program {
            Program::Etcd => ("registry.k8s.io/etcd".to_owned(), format!("{version}-0")),
            Program::Flux => ("ghcr.io/fluxcd/flux-cli".to_owned(), format!("v{version}")),
            _ => (format!("registry.k8s.io/{program}"), format!("v{version}")),
        };
        Self::pull(program, version, Image::new(&name, &tag, mirror))
    }

    pub fn controller_image(program: Program, release: &Release, mirror: Option<&Mirror>) -> Self {
        let image = Image::new(&release.repository, &release.tag, mirror);
        Self::pull(program, release.tag.trim_start_matches('v'), image)
    }

    fn pull(program: Program, version: &str, image: Image) -> Self {
        Self {
            program,
            // The key covers the registry, because a mirror may hold something else under the same tag.
            key: format!("{program}-image-{}", fingerprint::key([image.to_string().as_bytes()])),
            component: upstream(program, version, Source::Image),
            method: Method::Image(image),
        }
    }

    /// The release of helm or of kind.
    pub fn download(program: Program, version: &str) -> Self {
        let Platform { os, architecture } = Platform::current();
        let platform = format!("{os}-{architecture}");
        let method = match program {
            Program::Helm => Method::Download {
                url: format!("https://get.helm.sh/helm-v{version}-{platform}.tar.gz"),
                member: Some(format!("{platform}/helm").into()),
            },
            _ => Method::Download {
                url: format!(
                    "https://github.com/kubernetes-sigs/kind/releases/download/v{version}/kind-{platform}"
                ),
                member: None,
            },
        };
        let component = upstream(program, version, Source::Download);
        Self { program, key: format!("{program}-{version}-download"), component, method }
    }

    pub fn go_tool(program: Program) -> Self {
        Self {
            program,
            key: format!("{program}-{}-{}", pins::FLUX_TOOLS, go::content_key(&go::FLUX_TOOLS)),
            component: upstream(program, pins::FLUX_TOOLS, Source::GoTool),
            method: Method::Go { module: &go::FLUX_TOOLS, package: go::upstream_module(program) },
        }
    }

    pub fn kind_from_source() -> Self {
        let program = Program::Kind;
        Self {
            program,
            key: format!("{program}-{}-{}", pins::KIND, go::content_key(&go::KIND_TOOL)),
            component: upstream(program, pins::KIND, Source::GoRelease),
            method: Method::Go { module: &go::KIND_TOOL, package: "sigs.k8s.io/kind".to_owned() },
        }
    }

    pub fn stand_in() -> Self {
        let program = Program::HelmController;
        Self {
            program,
            key: format!("helm-stand-in-{}", go::content_key(&go::STAND_IN)),
            component: Component::built_in(program.name(), Fidelity::StandIn),
            method: Method::Go { module: &go::STAND_IN, package: ".".to_owned() },
        }
    }

    /// Every program in the entry.
    pub fn programs(&self) -> Vec<Program> {
        match &self.method {
            Method::Conda { programs, .. } => programs.clone(),
            _ => vec![self.program],
        }
    }

    /// What is about to happen, for somebody who waits.
    pub fn announcement(&self) -> String {
        const SLOW: &str = "with Go; the first build takes several minutes";
        let Component { name, version, fidelity, .. } = &self.component;
        match &self.method {
            Method::Conda { .. } => format!("installing {name} {version} from conda-forge"),
            Method::Image(image) => format!("pulling {image}"),
            Method::Download { url, .. } => format!("downloading {url}"),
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
