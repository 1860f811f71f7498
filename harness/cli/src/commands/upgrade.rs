//! `upgauge upgrade`: tests the upgrade of the user's own repository, with no scenario.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde_json::Value;
use upgauge_cluster::ClusterKind;
use upgauge_kube::duration;
use upgauge_kube::object::Key;
use upgauge_model::check::defaults;
use upgauge_model::plan::ORIGIN_URL;
use upgauge_model::recording::{self, Ending, Event, Recording};
use upgauge_model::result::Exit;
use upgauge_model::{Seconds, yaml};
use upgauge_report::format::{command, plain};
use upgauge_tools::{Program, Toolbox};
use upgauge_upgrade::missing::{self, Missing};
use upgauge_upgrade::{Error, Faults, Options, Request, Snapshot, Subject};

use crate::args::{self, Execution};
use crate::console;
use crate::failure::Failure;
use crate::run::{self, Case, Inputs};

pub const EXAMPLES: &str = "\
Examples:
  upgauge upgrade --repo . --path clusters/staging --from previous-minor --to HEAD
  upgauge upgrade --repo . --chart charts/app --values ci.yaml --from v1.4.0 --to WORKTREE";

const CDI_CRD: &str = include_str!("../../../../fixtures/cdi/manifests/crd.yaml");
const CDI_IMPORTER: &str = include_str!("../../../../fixtures/cdi/manifests/importer.yaml");
const CDI_BACK_OFF: Seconds = 10.0;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Arguments {
    /// The git repository, which is only read
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// The folder in it that Flux syncs
    #[arg(long, value_name = "DIR", group = "subject")]
    path: Option<String>,
    /// Test only this Kustomization, with those below it and those that it needs; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "chart")]
    only: Vec<String>,
    /// The folder in it of a Helm chart
    #[arg(long, value_name = "DIR", group = "subject")]
    chart: Option<String>,
    /// The chart's values for both refs; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "path")]
    values: Vec<PathBuf>,
    /// The chart's namespace [default: default]
    #[arg(long, value_name = "NS", conflicts_with = "path", value_parser = namespace)]
    namespace: Option<String>,
    /// A git ref, WORKTREE, previous-minor or previous-patch
    #[arg(long, value_name = "REF")]
    from: String,
    /// Likewise
    #[arg(long, value_name = "REF")]
    to: String,
    /// Divide Flux's timeouts and retry intervals by this
    #[arg(long, value_name = "N", default_value = "1", value_parser = args::time_scale)]
    time_scale: f64,
    /// Objects that your cluster has and the repository does not; may be repeated
    #[arg(long, value_name = "FILE")]
    stubs: Vec<PathBuf>,
    /// A local copy of a remote source; may be repeated
    #[arg(long, value_name = "URL=PATH", value_parser = args::pair::<String, PathBuf>)]
    source: Vec<(String, PathBuf)>,
    /// Findings that are accepted, each by check and object
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// Add no canary release
    #[arg(long)]
    no_canary: bool,
    /// Do not force an upgrade of every release at the end
    #[arg(long)]
    no_second_render: bool,
    /// Do not compare with a fresh install of the new ref on a second cluster
    #[arg(long)]
    no_fresh_install: bool,
    /// Afterwards move back to the old ref, and judge that too
    #[arg(long)]
    rollback: bool,
    /// Give the local cluster exactly this many nodes [default: one more whenever a pod has none]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    nodes: Option<u32>,
    /// Exit with 1 if a check warns
    #[arg(long)]
    fail_on_warning: bool,
    /// Also write the upgrade as a scenario, into this new folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Say what is missing and what would be assumed, and start no cluster
    #[arg(long)]
    dry_run: bool,
    /// Run the fake CDI, and answer every HTTP import with a 404
    #[arg(long, help_heading = "Faults")]
    stuck_imports: bool,
    /// During the upgrade, answer each request for a chart or a git repository this late
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, help_heading = "Faults")]
    slow_source: Option<Seconds>,
    /// Kill helm-controller in the upgrade's first Helm action
    #[arg(long, help_heading = "Faults")]
    kill_controller: bool,
    #[command(flatten)]
    execution: Execution,
}

pub async fn run(mut arguments: Arguments) -> Result<Exit, Failure> {
    let out = run::out_dir(arguments.execution.out.as_deref())?;
    arguments.execution.out = Some(out.clone());
    let request = arguments.request().await?;
    let mut upgrade = match upgauge_upgrade::plan_with(&request, &arguments.options()) {
        Ok(upgrade) => upgrade,
        Err(error) => return Err(failure(error, &out)),
    };
    arguments.waivers.iter().try_for_each(|path| upgrade.waive(path))?;
    console::note(&plain(&upgrade.plan.spec.description));
    if let Some(dir) = &arguments.save {
        upgrade.save(dir).map_err(|error| failure(error, &out))?;
        console::note(&format!("Saved as a scenario: upgauge run {}", command(&[absolute(dir)])));
    }
    if arguments.dry_run {
        upgrade
            .assumptions
            .iter()
            .for_each(|it| console::print(&plain(&format!("{}: {}", it.topic, it.text))));
        console::print("Nothing ran, so there is no verdict.");
        return Ok(Exit::Inconclusive);
    }
    let words = arguments.words(&request, [&upgrade.from, &upgrade.to]);
    let command = [vec!["upgauge".to_owned()], words.clone()].concat();
    let case_dir = out.join(&upgrade.plan.spec.scenario).join(&upgrade.plan.spec.case);
    let mut digests = upgauge_upgrade::fingerprint::of_inputs(&request, [&upgrade.from, &upgrade.to])?;
    let waivers = serde_json::json!(upgrade.plan.spec.waivers).to_string();
    digests.extend(
        arguments.waivers.iter().map(|path| (format!("--waivers {}", absolute(path)), waivers.clone())),
    );
    let case = Case { plan: upgrade.plan, command, inputs: Inputs::Command { words, digests } };
    let exit = run::execute(vec![case], (1, 1), &arguments.execution).await?;
    match found_missing(&case_dir) {
        missing if missing.is_empty() || exit == Exit::Interrupted => Ok(exit),
        missing => Err(failure(Error::Missing(missing), &out)),
    }
}

impl Arguments {
    fn options(&self) -> Options {
        let Self { rollback, no_fresh_install, nodes, fail_on_warning, .. } = *self;
        Options { rollback, no_fresh_install, nodes, fail_on_warning }
    }

    async fn request(&self) -> Result<Request, Failure> {
        let environment = &self.execution.environment;
        let toolbox = Toolbox::new(environment.tool_options())?;
        let subject = match (&self.path, &self.chart) {
            (Some(_), _) if environment.cluster != ClusterKind::Local => {
                return Err(Failure::input(
                    "--path needs --cluster local: only there can its sources be kept off the network",
                ));
            }
            (Some(dir), _) => {
                let flux = toolbox.ensure(Program::Flux, &console::note).await?.path;
                Subject::Path { dir: dir.clone(), only: self.only.clone(), flux }
            }
            (None, dir) => {
                // With `--repo` elsewhere, a file may be named from there, as the chart is.
                let locate =
                    |path: &PathBuf| Some(self.repo.join(path)).filter(|it| !path.exists() && it.exists());
                let values = self.values.iter().map(|path| locate(path).unwrap_or(path.clone())).collect();
                let namespace = self.namespace.clone().unwrap_or("default".to_owned());
                Subject::Chart { dir: dir.clone().unwrap_or_default(), values, namespace }
            }
        };
        let manifests = |text: &str| {
            let text = text.replace("${delay:10s}", &duration::format(CDI_BACK_OFF / self.time_scale));
            debug_assert!(!text.replace(ORIGIN_URL, "").contains("${"), "the importer has a new placeholder");
            yaml::documents(&text).expect("the fake CDI's manifests are YAML")
        };
        Ok(Request {
            repo: self.repo.clone(),
            subject,
            from: self.from.clone(),
            to: self.to.clone(),
            time_scale: self.time_scale,
            stubs: self.stubs.clone(),
            sources: self.source.clone(),
            cache: toolbox
                .uses_registries()
                .then(upgauge_tools::cache_dir)
                .transpose()?
                .map(|dir| dir.join("sources")),
            canary: !self.no_canary,
            second_render: !self.no_second_render,
            faults: Faults {
                stuck_imports: self.stuck_imports.then(|| (manifests(CDI_CRD), manifests(CDI_IMPORTER))),
                slow_source: self.slow_source,
                kill_controller: self.kill_controller,
            },
        })
    }

    /// What follows `upgauge` to run the same upgrade from any folder, wherever the refs have moved to.
    fn words(&self, request: &Request, refs: [&Snapshot; 2]) -> Vec<String> {
        let mut pairs = vec![("--repo", absolute(&self.repo))];
        match &request.subject {
            Subject::Path { dir, only, .. } => {
                pairs.push(("--path", dir.clone()));
                pairs.extend(only.iter().map(|name| ("--only", name.clone())));
            }
            Subject::Chart { dir, values, namespace } => {
                pairs.extend([("--chart", dir.clone()), ("--namespace", namespace.clone())]);
                pairs.extend(values.iter().map(|path| ("--values", absolute(path))));
            }
        }
        pairs.extend(
            ["--from", "--to"].into_iter().zip(refs.map(|it| it.commit.clone().unwrap_or(it.name.clone()))),
        );
        pairs.extend((self.time_scale != 1.0).then(|| ("--time-scale", self.time_scale.to_string())));
        pairs.extend(self.stubs.iter().map(|path| ("--stubs", absolute(path))));
        pairs.extend(self.waivers.iter().map(|path| ("--waivers", absolute(path))));
        let source = |(url, path): &(String, PathBuf)| {
            format!("{}={}", upgauge_kube::address::public(url), absolute(path))
        };
        pairs.extend(self.source.iter().map(|it| ("--source", source(it))));
        pairs.extend(self.slow_source.map(|delay| ("--slow-source", duration::format(delay))));
        pairs.extend(self.nodes.map(|nodes| ("--nodes", nodes.to_string())));
        let switches = [
            ("--no-fresh-install", self.no_fresh_install),
            ("--rollback", self.rollback),
            ("--fail-on-warning", self.fail_on_warning),
            ("--no-canary", self.no_canary),
            ("--no-second-render", self.no_second_render),
            ("--stuck-imports", self.stuck_imports),
            ("--kill-controller", self.kill_controller),
        ];
        let switches = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned());
        let pairs = pairs.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]);
        std::iter::once("upgrade".to_owned()).chain(pairs).chain(switches).collect()
    }
}

fn absolute(path: &Path) -> String {
    path.canonicalize().unwrap_or_else(|_| path.to_owned()).display().to_string()
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let fits = plain && (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    fits.then(|| text.to_owned()).ok_or("expected lower-case letters, digits and inner dashes")
}

/// What the old ref turned out to lack once Helm had rendered it.
fn found_missing(case_dir: &Path) -> Vec<Missing> {
    let file = std::fs::File::open(case_dir.join(recording::FILE)).ok();
    let entries = file.and_then(|file| Recording::read(BufReader::new(file)).ok()).map(|it| it.entries);
    let mut objects: BTreeMap<Key, Value> = BTreeMap::new();
    for entry in entries.unwrap_or_default() {
        match entry.event {
            Event::Object(object) => drop(objects.insert(Key::of(&object), object)),
            Event::Deleted(object) => drop(objects.remove(&Key::of(&object))),
            Event::Moment { name } if name == defaults::SETTLED => break,
            Event::End(Ending::StepFailed(_)) => {
                return missing::in_cluster(&objects.values().collect::<Vec<_>>());
            }
            _ => {}
        }
    }
    Vec::new()
}

fn failure(error: Error, out: &Path) -> Failure {
    let missing = match error {
        Error::Input(why) => return Failure::input(why.lines().map(plain).collect::<Vec<_>>().join("\n")),
        Error::Environment(why) => return Failure::broke(plain(&why)),
        Error::Missing(missing) => missing,
    };
    let mut lines = vec!["the upgrade needs what the repository does not have:".to_owned()];
    lines.extend(missing.iter().map(|it| format!("  {}", plain(&it.to_string()))));
    if missing.iter().any(Missing::is_source) {
        lines.push(
            "Name a local copy of each source with --source URL=PATH. What is in them may need more."
                .to_owned(),
        );
    }
    if !missing.iter().all(Missing::is_source) {
        // An earlier file may have been edited already.
        let name =
            |number| if number == 1 { "stubs.yaml".to_owned() } else { format!("stubs-{number}.yaml") };
        let path = (1..).map(|number| out.join(name(number))).find(|path| !path.exists()).unwrap_or_default();
        if let Err(error) =
            std::fs::create_dir_all(out).and_then(|()| std::fs::write(&path, missing::stub_file(&missing)))
        {
            return Failure::io(format!("write {}", path.display()))(error);
        }
        let path = command(&[path.display().to_string()]);
        lines.push(format!("Stubs are written. Edit them where values matter, and add: --stubs {path}"));
    }
    Failure::input(lines.join("\n"))
}
