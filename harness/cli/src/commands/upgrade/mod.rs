//! `upgauge upgrade`: tests the upgrade of the user's own repository, with no scenario.

mod arguments;
mod lacking;
mod planning;
mod request;
mod words;

use upgauge_model::result::Exit;
use upgauge_report::format::{command, plain};
use upgauge_upgrade::Error;

pub use self::arguments::{Arguments, EXAMPLES};
use self::lacking::{failure, found_missing};
use self::words::absolute;
use crate::console;
use crate::failure::Failure;
use crate::run::{self, Case, Inputs};

pub async fn run(mut arguments: Arguments) -> Result<Exit, Failure> {
    let out = run::out_dir(arguments.execution.out.as_deref())?;
    arguments.execution.out = Some(out.clone());
    let request = arguments.request().await?;
    let upgrade = match planning::plan(
        &request,
        arguments.options(),
        &arguments.execution.environment,
        arguments.dry_run,
    )
    .await?
    {
        Ok(upgrade) => upgrade,
        Err(error) => return Err(failure(error, &out)),
    };
    console::note(&plain(&upgrade.plan.spec.description));
    if let Some(dir) = &arguments.save {
        upgrade.save(dir).map_err(|error| failure(error, &out))?;
        console::note(&format!("Saved as a scenario: upgauge run {}", command(&[absolute(dir)])));
    }
    if arguments.dry_run {
        planning::listed(&upgrade.assumptions).iter().for_each(|line| console::print(line));
        console::print("Nothing ran, so there is no verdict.");
        return Ok(Exit::Inconclusive);
    }
    let words = arguments.words(&request, [&upgrade.from, &upgrade.to]);
    let command = [vec!["upgauge".to_owned()], words.clone()].concat();
    let case_dir = out.join(&upgrade.plan.spec.scenario).join(&upgrade.plan.spec.case);
    let digests = upgauge_upgrade::fingerprint::of_inputs(&request, [&upgrade.from, &upgrade.to])?;
    let case = Case { plan: upgrade.plan, command, inputs: Inputs::Command { words, digests } };
    let exit = run::execute(vec![case], (1, 1), &arguments.execution).await?;
    match found_missing(&case_dir) {
        missing if missing.is_empty() || exit == Exit::Interrupted => Ok(exit),
        missing => Err(failure(Error::Missing(missing), &out)),
    }
}
