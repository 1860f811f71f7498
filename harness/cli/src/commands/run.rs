//! `upgauge run`: turns the command line into cases.

use upgauge_model::result::Exit;
use upgauge_model::scenario::{Options, Scenario};

use crate::args::Run;
use crate::failure::Failure;
use crate::library::{self, Loaded};
use crate::run::{self, Case, Inputs};

pub async fn run(arguments: Run) -> Result<Exit, Failure> {
    let options = Options {
        case: arguments.case.clone(),
        set: arguments.set.clone(),
        time_scale: arguments.time_scale,
    };
    let mut cases: Vec<Case> = Vec::new();
    for Loaded { argument, scenario, .. } in load(&arguments.scenarios, &options)? {
        for plan in scenario.plans {
            let mut command =
                ["upgauge", "run", &argument, "--case", &plan.spec.case].map(str::to_owned).to_vec();
            let set = arguments.set.iter().filter(|(key, _)| scenario.parameters.contains(key));
            command.extend(set.flat_map(|(key, value)| ["--set".to_owned(), format!("{key}={value}")]));
            command.extend(
                arguments
                    .time_scale
                    .into_iter()
                    .flat_map(|scale| ["--time-scale".to_owned(), scale.to_string()]),
            );
            cases.push(Case { plan, command, inputs: Inputs::Plan });
        }
    }
    run::execute(cases, arguments.shard, &arguments.execution).await
}

pub fn load(names: &[String], options: &Options) -> Result<Vec<Loaded>, Failure> {
    let loaded = library::load(names, options)?;
    all_known("--case", options.case.iter(), &loaded, |scenario| &scenario.case_names)?;
    all_known("--set", options.set.iter().map(|(key, _)| key), &loaded, |scenario| &scenario.parameters)?;
    Ok(loaded)
}

/// A misspelt name would otherwise run nothing, or the defaults, and look like a pass.
fn all_known<'a>(
    flag: &str,
    mut given: impl Iterator<Item = &'a String>,
    loaded: &[Loaded],
    names: fn(&Scenario) -> &Vec<String>,
) -> Result<(), Failure> {
    let mut known: Vec<&str> = loaded.iter().flat_map(|it| names(&it.scenario)).map(String::as_str).collect();
    known.sort_unstable();
    known.dedup();
    let Some(unknown) = given.find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
    let scenarios: Vec<&str> = loaded.iter().map(|it| it.argument.as_str()).collect();
    let known = if known.is_empty() {
        "there are none".to_owned()
    } else {
        format!("there are: {}", known.join(", "))
    };
    Err(Failure::input(format!("{flag} {unknown}: no such name in {}; {known}", scenarios.join(", "))))
}
