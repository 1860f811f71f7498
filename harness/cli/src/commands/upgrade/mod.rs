//! `upgauge upgrade`: tests the upgrade of the user's own repository, with no scenario.

mod arguments;
mod cases;
mod lacking;
mod planning;
mod reports;
mod request;
mod words;

use std::path::Path;

use upgauge_model::result::Exit;
use upgauge_report::format::{command, plain};
use upgauge_upgrade::{Request, Upgrade, fingerprint};

pub use self::arguments::{Arguments, EXAMPLES};
use self::cases::Case;
use self::lacking::{failure, found_missing, lacking};
use self::reports::Reports;
use self::words::absolute;
use crate::args::Execution;
use crate::console;
use crate::failure::Failure;
use crate::run::{self, Inputs};

struct Planned {
    case: Case,
    request: Request,
    upgrade: Upgrade,
}

pub async fn run(mut arguments: Arguments) -> Result<Exit, Failure> {
    let out = run::out_dir(arguments.execution.out.as_deref())?;
    let mut reports = Reports::new(&out, arguments.execution.out.is_some());
    arguments.execution.out = Some(out.clone());
    let outcome = test(arguments, &out, &mut reports).await;
    reports.write(outcome)
}

async fn test(arguments: Arguments, out: &Path, reports: &mut Reports) -> Result<Exit, Failure> {
    let cases = cases::of(arguments)?;
    let (Arguments { execution, dry_run, .. }, several) = (cases[0].own.clone(), cases.len() > 1);
    let mut planned = plan_all(cases, out).await?;
    planned.iter().try_for_each(|it| it.announce(several, out))?;
    if dry_run {
        reports.say("Nothing ran, so there is no verdict.");
        return Ok(Exit::Inconclusive);
    }
    planned.retain(|it| it.is_worth_running(several, reports));
    if planned.is_empty() {
        reports.say("Nothing ran, so there is no verdict. To compare with another ref, give --from.");
        return Ok(Exit::Inconclusive);
    }
    let stubbed = planned.iter().all(|it| it.case.whole.auto_stubs);
    let cases: Vec<run::Case> = planned.into_iter().map(Planned::into_case).collect::<Result<_, _>>()?;
    let dirs: Vec<_> =
        cases.iter().map(|it| out.join(&it.plan.spec.scenario).join(&it.plan.spec.case)).collect();
    reports.expect(&dirs);
    let exit = run::execute(cases, (1, 1), &execution).await?;
    match dirs.iter().flat_map(|dir| found_missing(dir)).collect::<Vec<_>>() {
        missing if missing.is_empty() || exit == Exit::Interrupted => Ok(exit),
        missing => Err(lacking(&missing, stubbed, out)),
    }
}

/// Writes the one upgrade that the arguments select as a scenario, and returns how it is to be run.
pub async fn save_one(arguments: Arguments, dir: &Path, out: &Path) -> Result<Execution, Failure> {
    let mut cases = cases::of(arguments)?;
    if cases.len() > 1 {
        let names: Vec<&str> = cases.iter().filter_map(|it| it.own.name.as_deref()).collect();
        let cause =
            format!("there are several upgrades; choose one with --name or --path: {}", names.join(", "));
        return Err(Failure::input(plain(&cause)));
    }
    let planned = plan(cases.remove(0), out).await?;
    planned.announce(false, out)?;
    planned.upgrade.save(dir).map_err(|error| failure(error, out))?;
    Ok(planned.case.own.execution)
}

/// The failure has the problems of every case, so that one round mends them all.
async fn plan_all(cases: Vec<Case>, out: &Path) -> Result<Vec<Planned>, Failure> {
    let (several, mut planned, mut failures) = (cases.len() > 1, Vec::new(), Vec::<Failure>::new());
    for case in cases {
        let label =
            case.own.name.as_ref().filter(|_| several).map(|name| format!("{name}: ")).unwrap_or_default();
        match plan(case, out).await {
            Ok(one) => planned.push(one),
            Err(failure) if failure.exit == Exit::Interrupted => return Err(failure),
            Err(Failure { exit, message }) => failures.push(Failure { exit, message: label + &message }),
        }
    }
    let join = |all: Failure, next: Failure| Failure {
        exit: all.exit.max(next.exit),
        message: format!("{}\n{next}", all.message),
    };
    failures.into_iter().reduce(join).map_or(Ok(planned), Err)
}

async fn plan(case: Case, out: &Path) -> Result<Planned, Failure> {
    let arguments = &case.whole;
    let request = arguments.request().await?;
    let planned =
        planning::plan(&request, arguments.options(), &arguments.execution.environment, arguments.dry_run);
    let mut upgrade = planned.await?.map_err(|error| failure(error, out))?;
    upgrade.accept(case.waivers.clone());
    arguments.waivers.iter().try_for_each(|path| upgrade.waive(path))?;
    Ok(Planned { case, request, upgrade })
}

impl Planned {
    /// Says what the case is, and does what `--save` and `--dry-run` ask for.
    fn announce(&self, several: bool, out: &Path) -> Result<(), Failure> {
        let (Arguments { save, dry_run, .. }, spec) = (&self.case.whole, &self.upgrade.plan.spec);
        let label = if several { format!("{}: ", spec.case) } else { String::new() };
        console::note(&plain(&format!("{label}{}", spec.description)));
        if let Some(dir) = save {
            let dir = if several { dir.join(&spec.case) } else { dir.clone() };
            self.upgrade.save(&dir).map_err(|error| failure(error, out))?;
            console::note(&format!("Saved as a scenario: upgauge run {}", command(&[absolute(&dir)])));
        }
        if *dry_run {
            planning::listed(&self.upgrade.assumptions)
                .iter()
                .for_each(|line| console::print(&format!("{label}{line}")));
        }
        Ok(())
    }

    /// An upgrade that the user has spelt out always runs, so that Flux itself says whether anything changes.
    fn is_worth_running(&self, several: bool, reports: &mut Reports) -> bool {
        let Arguments { from, changed, .. } = &self.case.whole;
        let runs = self.upgrade.changes_anything() || (from.is_some() && !(several && *changed));
        if !runs {
            let (name, from, to) =
                (&self.upgrade.plan.spec.case, &self.upgrade.from.name, &self.upgrade.to.name);
            reports
                .say(&format!("upgrade/{name} is left out: Flux would change nothing from {from} to {to}."));
        }
        runs
    }

    fn into_case(self) -> Result<run::Case, Failure> {
        let Self { case, request, upgrade } = self;
        let refs = [&upgrade.from, &upgrade.to];
        let words = case.own.words(refs);
        let command = [vec!["upgauge".to_owned()], words.clone()].concat();
        let mut digests = fingerprint::of_inputs(&request, refs)?;
        let waivers = serde_json::json!(upgrade.plan.spec.waivers).to_string();
        digests.extend(
            case.own.waivers.iter().map(|path| (format!("--waivers {}", absolute(path)), waivers.clone())),
        );
        if let Some(path) = &case.own.config {
            digests.insert(format!("--config {}", absolute(path)), fingerprint::of_path(path)?);
        }
        Ok(run::Case { plan: upgrade.plan, command, inputs: Inputs::Command { words, digests } })
    }
}
