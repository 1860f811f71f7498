//! Plans on a thread of its own, which reports progress, installs what it needs and can be interrupted.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use upgauge_model::component::Component;
use upgauge_model::plan::{Assumption, Topic};
use upgauge_report::format::plain;
use upgauge_tools::{Program, Tool, Toolbox, pins};
use upgauge_upgrade::{Error, Host, Options, Request, Upgrade};

use crate::args::Environment;
use crate::console;
use crate::failure::Failure;
use crate::run::signals::Signals;

/// Between two lines of progress, and before the first.
const PAUSE: Duration = Duration::from_secs(2);
/// How many objects a dry run names where it says the same of more.
const NAMED: usize = 3;
const CONTROLLERS: [Program; 3] =
    [Program::SourceController, Program::KustomizeController, Program::HelmController];

pub async fn plan(
    request: &Request,
    mut options: Options,
    environment: &Environment,
    dry_run: bool,
) -> Result<Result<Upgrade, Error>, Failure> {
    options.flux = environment.flux.clone();
    options.host = host(environment, dry_run);
    let (request, stop) = (request.clone(), options.host.stop.clone());
    let mut signals = Signals::listen()?;
    let planning = tokio::task::spawn_blocking(move || upgauge_upgrade::plan_with(&request, &options));
    tokio::select! {
        // The signal also ends the programs that planning runs, which must not pass for a build that fails.
        biased;
        () = signals.next() => {
            tokio::task::block_in_place(|| stop.stop());
            Err(Failure::interrupted())
        }
        planned = planning => planned.map_err(Failure::broke),
    }
}

fn host(environment: &Environment, dry_run: bool) -> Host {
    let (runtime, own) = (Handle::current(), environment.tool_options());
    let install =
        Arc::new(move |flux: Option<&str>, program: Program| -> Result<Tool, upgauge_tools::Error> {
            let flux = flux.map(str::to_owned).or(own.flux.clone());
            let toolbox = Toolbox::new(upgauge_tools::Options { flux, ..own.clone() })?;
            runtime.block_on(toolbox.ensure(program, &console::note))
        });
    let install_too = install.clone();
    let install_helm = move || {
        let told = |error: &upgauge_tools::Error| {
            console::note(&format!("charts are not rendered beforehand: {error}"))
        };
        install_too(None, Program::Helm).inspect_err(told).ok().map(|tool| tool.path)
    };
    let install_flux = move |version: Option<&str>| -> Option<Vec<Component>> {
        install(version, Program::Flux).ok()?;
        // Building a controller can take minutes, which a dry run should not.
        let controllers = CONTROLLERS.into_iter().filter(|_| !dry_run);
        controllers.map(|program| Some(install(version, program).ok()?.component)).collect()
    };
    let last = Mutex::new(Instant::now());
    let progress = move |text: &str| {
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.elapsed() >= PAUSE {
            *last = Instant::now();
            console::note(&plain(text));
        }
    };
    Host {
        progress: Some(Arc::new(progress)),
        install_helm: Some(Arc::new(install_helm)),
        install_flux: Some(Arc::new(install_flux)),
        kubernetes: Some(environment.kubernetes.clone().unwrap_or(pins::KUBERNETES.to_owned())),
        ..Host::default()
    }
}

/// One line for each, except that many objects of which the same is said share a line.
pub fn listed(assumptions: &[Assumption]) -> Vec<String> {
    let mut groups: Vec<(Topic, Vec<&str>, &str)> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::new();
    for Assumption { topic, text } in assumptions {
        let end = text.find([' ', ':']).filter(|end| text[..*end].contains('/'));
        let (object, said) = text.split_at(end.unwrap_or(0));
        let place = *places.entry(said).or_insert(groups.len());
        groups.extend((place == groups.len()).then(|| (*topic, Vec::new(), said)));
        groups[place].1.push(object);
    }
    let lines = |(topic, objects, said): (Topic, Vec<&str>, &str)| match objects.split_at_checked(NAMED) {
        Some((named, rest)) if !rest.is_empty() => {
            vec![format!("{topic}: each of {} and {} more{said}", named.join(", "), rest.len())]
        }
        _ => objects.iter().map(|object| format!("{topic}: {object}{said}")).collect(),
    };
    groups.into_iter().flat_map(lines).map(|line| plain(&line)).collect()
}
