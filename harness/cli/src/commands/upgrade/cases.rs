//! Which upgrades a command line asks for, with what it leaves out filled in from `upgauge.yaml` and the repository.

use std::path::{Path, PathBuf};

use upgauge_cluster::ClusterKind;
use upgauge_model::policy::FindingWaiver;
use upgauge_model::scenario::configuration::{self, Configuration, Settings};
use upgauge_report::format::{command, plain};
use upgauge_upgrade::discovery::{self, Found};
use upgauge_upgrade::is_url;
use upgauge_upgrade::repository::{Repository, WORKTREE};

use super::Arguments;
use crate::failure::Failure;
use crate::library;

pub struct Case {
    /// The command line, with the case's name, subject and configuration file. It selects this case alone.
    pub own: Arguments,
    /// The same, with all that the configuration adds.
    pub whole: Arguments,
    /// Those of the configuration.
    pub waivers: Vec<FindingWaiver>,
}

/// There is at least one, and each has a path or a chart.
pub fn of(mut arguments: Arguments) -> Result<Vec<Case>, Failure> {
    // As with Helm, a published chart may be named by its repository and its name.
    if let Some(url) = arguments.repo.to_str().filter(|it| is_url(it)) {
        let chart = arguments.chart.as_ref().ok_or_else(|| {
            Failure::input("--repo takes a URL only for a Helm repository, with --chart NAME; clone a git repository first")
        })?;
        arguments.chart = Some(format!("{}/{chart}", url.trim_end_matches('/')));
        arguments.repo = ".".into();
    }
    let top = Repository::open(&arguments.repo).map_or(arguments.repo.clone(), |it| it.top().to_owned());
    let usual = Some(top.join(configuration::FILE))
        .filter(|it| !arguments.no_config && configuration::is_configuration(it));
    arguments.config = arguments.config.or(usual);
    let file = arguments.config.as_deref().map(library::configuration).transpose()?.unwrap_or_default();
    let environment = &mut arguments.execution.environment;
    environment.flux = environment.flux.take().or(file.flux.clone());
    environment.kubernetes = environment.kubernetes.take().or(file.kubernetes.clone());

    let selected = select(&arguments, &file, &top)?.into_iter();
    selected
        .map(|(own, settings)| {
            Ok(Case { whole: fill(own.clone(), settings.clone())?, own, waivers: settings.waivers.clone() })
        })
        .collect()
}

fn select<'a>(
    given: &Arguments,
    file: &'a Configuration,
    top: &Path,
) -> Result<Vec<(Arguments, &'a Settings)>, Failure> {
    let mut cases =
        file.cases.iter().filter(|(name, _)| given.name.as_ref().is_none_or(|it| it == name)).peekable();
    if given.path.is_some() || given.chart.is_some() {
        let named = cases.next().filter(|_| given.name.is_some());
        return Ok(vec![(given.clone(), named.map_or(&file.defaults, |(_, settings)| settings))]);
    }
    if file.cases.is_empty() {
        let to = given.to.as_ref().or(file.defaults.to.as_ref()).map_or(WORKTREE, String::as_str);
        let found = discover(given, to, given.changed || file.defaults.changed)?;
        return Ok(found.into_iter().map(|own| (own, &file.defaults)).collect());
    }
    if let (Some(name), None) = (&given.name, cases.peek()) {
        let names: Vec<&str> = file.cases.iter().map(|(name, _)| name.as_str()).collect();
        let cause =
            format!("--name {name}: {} has no such case; it has {}", configuration::FILE, names.join(", "));
        return Err(Failure::input(plain(&cause)));
    }
    let own = |(name, settings): &'a (String, Settings)| {
        let (path, chart) = (settings.path.clone(), settings.chart.clone());
        (Arguments { repo: top.to_owned(), name: Some(name.clone()), path, chart, ..given.clone() }, settings)
    };
    Ok(cases.map(own).collect())
}

/// Of several clusters, `--changed` takes all, since only those that the change touches are run.
fn discover(given: &Arguments, to: &str, changed: bool) -> Result<Vec<Arguments>, Failure> {
    let repository = Repository::open(&given.repo)?;
    let Found { mut paths, mut charts } = discovery::subjects(&repository, &repository.resolve(to, None)?)?;
    if !given.values.is_empty() || given.namespace.is_some() {
        paths.clear();
    } else if !paths.is_empty() || !given.only.is_empty() {
        charts.clear();
    }
    let of_path = |path: &String, name| Arguments { path: Some(path.clone()), name, ..given.clone() };
    match (paths.as_slice(), charts.as_slice()) {
        ([], []) => Err(Failure::input(plain(&format!(
            "{}: found no folder that Flux syncs and no chart; name one with --path or --chart",
            given.repo.display()
        )))),
        ([path], _) => Ok(vec![of_path(path, given.name.clone())]),
        (_, [chart]) => Ok(vec![Arguments { chart: Some(chart.clone()), ..given.clone() }]),
        (_, []) if changed && given.name.is_none() => {
            let name =
                |path: &str| path.replace(|c: char| !c.is_alphanumeric(), "-").trim_matches('-').to_owned();
            Ok(paths.iter().map(|path| of_path(path, Some(name(path)))).collect())
        }
        _ => {
            let choices =
                paths.iter().map(|dir| ("--path", dir)).chain(charts.iter().map(|dir| ("--chart", dir)));
            let choices = choices
                .map(|(flag, dir)| format!("\n  {}", plain(&command(&[flag.to_owned(), dir.clone()]))));
            Err(Failure::input(format!(
                "the repository has several things to test. Name one, or list them as cases in {}:{}",
                configuration::FILE,
                choices.collect::<String>()
            )))
        }
    }
}

/// The command line wins. Its files come after the configuration's, since later values, stubs and sources count.
fn fill(given: Arguments, file: Settings) -> Result<Arguments, Failure> {
    let after = |first: Vec<PathBuf>, then: Vec<PathBuf>| [first, then].concat();
    let whole = Arguments {
        only: if given.only.is_empty() { file.only } else { given.only },
        values: after(file.values, given.values),
        // One file serves runs on either cluster.
        real: if given.real.is_empty() && given.execution.environment.cluster == ClusterKind::Kind {
            file.real
        } else {
            given.real
        },
        namespace: given.namespace.or(file.namespace),
        from: given.from.or(file.from),
        to: given.to.or(file.to),
        time_scale: given.time_scale.or(file.time_scale),
        stubs: after(file.stubs, given.stubs),
        source: file.sources.into_iter().chain(given.source).collect(),
        mirror: file
            .mirrors
            .into_iter()
            .filter(|(from, _)| given.mirror.iter().all(|it| it.0 != *from))
            .chain(given.mirror.clone())
            .collect(),
        offline: given.offline || file.offline,
        auto_stubs: given.auto_stubs || file.auto_stubs,
        changed: given.changed || file.changed,
        no_canary: given.no_canary || file.no_canary,
        no_second_render: given.no_second_render || file.no_second_render,
        no_fresh_install: given.no_fresh_install || file.no_fresh_install,
        rollback: given.rollback || file.rollback,
        nodes: given.nodes.or(file.nodes),
        fail_on_warning: given.fail_on_warning || file.fail_on_warning,
        stuck_imports: given.stuck_imports || file.stuck_imports,
        slow_source: given.slow_source.or(file.slow_source),
        kill_controller: given.kill_controller || file.kill_controller,
        ..given
    };
    let cause = match (&whole.path, &whole.chart) {
        (Some(path), _) if !whole.values.is_empty() || whole.namespace.is_some() => {
            format!("values and a namespace are for a chart, and {path} is a folder that Flux syncs")
        }
        (_, Some(_)) if !whole.only.is_empty() => {
            "--only is for a folder that Flux syncs, and not for a chart".to_owned()
        }
        _ => return Ok(whole),
    };
    Err(Failure::input(plain(&format!("{cause}; choose the case with --name"))))
}
