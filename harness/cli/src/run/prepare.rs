//! Gets every program that a case needs, before any cluster starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::process::Command;
use upgauge_cluster::process::Process;
use upgauge_cluster::{ClusterKind, Image, Tools, flux, kind};
use upgauge_model::plan::{Action, Executable, FluxSetup, ImageMapping};
use upgauge_runner::{Job, Snapshots, fixtures};
use upgauge_tools::{HelmController, Options, Program, Tool, Toolbox};

use super::Case;
use crate::args::{Environment, Execution};
use crate::console;
use crate::failure::Failure;

pub struct Preparer<'a> {
    environment: &'a Environment,
    upgauge: &'a Path,
    /// By Flux version, which is unset for the run's own.
    tools: BTreeMap<(Option<String>, Program), Tool>,
    images: Vec<Image>,
    kind_options: Option<kind::Options>,
}

impl<'a> Preparer<'a> {
    pub fn new(environment: &'a Environment, upgauge: &'a Path) -> Self {
        Self { environment, upgauge, tools: BTreeMap::new(), images: Vec::new(), kind_options: None }
    }

    pub async fn job(&mut self, Case { plan, mut command, .. }: Case, out: PathBuf) -> Result<Job, Failure> {
        let kind_options = self.kind_options().await?;
        let toolbox = Toolbox::new(self.environment.tool_options())?;
        let cluster = self.environment.cluster;
        let mut tools = Tools::default();
        let mut flux_versions: BTreeMap<String, Tools> = BTreeMap::new();
        for &program in cluster.programs().iter().filter(|&&it| needs_binary(cluster, &toolbox, it)) {
            tools.0.insert(program, self.tool(None, program).await?);
        }
        // Most runs render nothing, so one that cannot get helm goes on, and its check says what it did not test.
        if plan.steps.iter().any(|step| step.action == Action::RecordValues) {
            match self.tool(None, Program::Helm).await {
                Ok(helm) => drop(tools.0.insert(Program::Helm, helm)),
                Err(failure) => console::note(&format!("note: {}", failure.message)),
            }
        }
        let later = plan.steps.iter().filter_map(|step| match &step.action {
            Action::DeployFlux { setup, .. } => Some(setup),
            _ => None,
        });
        for setup in later.chain([&plan.flux]).collect::<Vec<&FluxSetup>>() {
            let set = setup
                .version
                .as_ref()
                .map_or(&mut tools, |version| flux_versions.entry(version.clone()).or_default());
            for program in flux::controllers(setup)
                .into_iter()
                .chain([Program::Flux])
                .filter(|&it| needs_binary(cluster, &toolbox, it))
            {
                set.0.insert(program, self.tool(setup.version.clone(), program).await?);
            }
        }
        let mut images: Vec<Image> = Vec::new();
        for mapping in plan.images.iter().cloned().chain(fixtures::mappings()) {
            images.push(self.image(mapping).await?);
        }
        command.extend(self.environment.flags());
        Ok(Job { plan, out, cluster, kind_options, tools, flux_versions, images, command })
    }

    async fn kind_options(&mut self) -> Result<kind::Options, Failure> {
        if self.environment.cluster == ClusterKind::Kind && self.kind_options.is_none() {
            let toolbox = Toolbox::new(self.environment.tool_options())?;
            let image = self.environment.node_image.as_deref();
            let options = kind::Options::prepare(&toolbox, image, self.upgauge, console::note).await;
            self.kind_options = Some(options.map_err(Failure::broke)?);
        }
        Ok(self.kind_options.clone().unwrap_or_default())
    }

    async fn tool(&mut self, flux: Option<String>, program: Program) -> Result<Tool, Failure> {
        let key = (flux, program);
        if let Some(tool) = self.tools.get(&key) {
            return Ok(tool.clone());
        }
        let own = self.environment.tool_options();
        let toolbox = Toolbox::new(Options { flux: key.0.clone().or(own.flux.clone()), ..own })?;
        let tool = toolbox.ensure(program, &console::note).await?;
        Ok(self.tools.entry(key).or_insert(tool).clone())
    }

    async fn image(&mut self, mapping: ImageMapping) -> Result<Image, Failure> {
        if let Some(image) = self.images.iter().find(|image| image.mapping == mapping) {
            return Ok(image.clone());
        }
        let program = match &mapping.executable {
            Executable::Fixture(name) => return Ok(fixtures::image(&mapping, name, self.upgauge)),
            Executable::Path(path) => path.clone(),
            Executable::Build { command, dir, output } => {
                build(command, dir).await?;
                dir.join(output)
            }
        };
        let component = upgauge_tools::describe(&mapping.image, &program)?;
        let image = Image { mapping, program, leading_args: Vec::new(), component };
        self.images.push(image.clone());
        Ok(image)
    }
}

pub fn snapshots_dir() -> Result<PathBuf, Failure> {
    Ok(upgauge_tools::cache_dir()?.join("snapshots"))
}

pub fn snapshots(execution: &Execution, upgauge: &Path) -> Result<Option<Snapshots>, Failure> {
    if execution.no_snapshots || execution.environment.cluster != ClusterKind::Local {
        return Ok(None);
    }
    let (dir, digest) = (snapshots_dir()?, upgauge_tools::describe("upgauge", upgauge)?.digest);
    Ok(digest.map(|build| Snapshots { dir, build }))
}

/// On kind, a controller runs from its release image if the node can pull that and the user chose nothing else.
pub fn needs_binary(cluster: ClusterKind, toolbox: &Toolbox, program: Program) -> bool {
    let options = toolbox.options();
    // Somebody who brings a control plane with no scheduler may be unable to get one, or one of its version.
    if program == Program::KubeScheduler && options.paths.contains_key(&Program::KubeApiserver) {
        return options.paths.contains_key(&program);
    }
    let pulls = cluster == ClusterKind::Kind
        && toolbox.uses_registries()
        && options.registry_mirror.as_deref().is_none_or(kind::node_reaches);
    let has_image = match program {
        Program::HelmController => {
            matches!(options.helm_controller, HelmController::Auto | HelmController::Upstream)
        }
        _ => matches!(program, Program::SourceController | Program::KustomizeController),
    };
    !(pulls && has_image) || options.paths.contains_key(&program)
}

async fn build(words: &[String], dir: &Path) -> Result<(), Failure> {
    console::note(&format!("building: {}", upgauge_report::format::command(words)));
    let (program, args) = words.split_first().ok_or_else(|| Failure::input("a build has no command"))?;
    let log = tempfile::NamedTempFile::new().map_err(Failure::io("create a temporary file"))?;
    let mut command =
        if program.contains('/') { Command::new(dir.join(program)) } else { Command::new(program) };
    command.args(args).current_dir(dir);
    Process::start(command, log.path()).map_err(Failure::broke)?.succeed().await.map_err(Failure::broke)
}
