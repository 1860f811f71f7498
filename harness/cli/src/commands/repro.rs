//! `upgauge repro`: runs a case again from its folder alone.

use std::path::{Path, PathBuf};

use upgauge_model::component::{Component, Fidelity};
use upgauge_model::result::{CaseResult, Exit, Verdict};
use upgauge_report::format::{command, plain};
use upgauge_tools::Program;

use super::check::judge;
use crate::args::{self, Command};
use crate::console;
use crate::failure::Failure;
use crate::files::read_json;
use crate::run::inputs::{self, Recipe, Stored};
use crate::run::{self, Case, Inputs};

#[derive(clap::Args)]
pub struct Arguments {
    case_dir: PathBuf,
    /// [default: what the case ran on]
    #[arg(long, value_name = "local|kind")]
    cluster: Option<String>,
    /// [default: what the case ran with]
    #[arg(long, value_name = "auto|upstream|stand-in|PATH")]
    helm_controller: Option<String>,
    /// The folder for the new results [default: upgauge-out/DATE-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave the cluster up, and print its kubeconfig
    #[arg(long)]
    keep: bool,
}

/// It exits as the new run does.
pub async fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let before = judge(&arguments.case_dir)?;
    let path = arguments.case_dir.join(inputs::FILE);
    let stored: Stored = read_json(&path)?;
    if stored.format > inputs::FORMAT {
        return Err(Failure::input(format!(
            "{}: the format is {}; use a newer upgauge",
            path.display(),
            stored.format
        )));
    }
    if !stored.withheld.is_empty() {
        let secrets: Vec<&str> = stored.withheld.iter().map(String::as_str).collect();
        console::note(&plain(&format!(
            "note: these have placeholders for values, which are never stored: {}",
            secrets.join(", ")
        )));
    }
    let out = run::out_dir(arguments.out.as_deref())?;
    let flags = flags(arguments, &stored.flags, &before.components, &out);
    let exit = match &stored.recipe {
        Recipe::Command(words) => {
            console::note(&format!("running: upgauge {}", command(words)));
            crate::run_words(&[words.clone(), flags].concat()).await?
        }
        Recipe::Plan(plan) => {
            if [&plan.spec.scenario, &plan.spec.case]
                .iter()
                .any(|name| Path::new(name).file_name() != Some(name.as_ref()))
            {
                return Err(Failure::input(format!(
                    "{}: the names of the scenario and the case must be folder names",
                    path.display()
                )));
            }
            let Command::Run(parsed) =
                args::Arguments::from_words(&[vec!["run".to_owned()], flags].concat())?.command
            else {
                unreachable!("the words start with `run`");
            };
            // The flags of the environment are added again to the command that the case first had.
            let command = before.command[..before.command.len().saturating_sub(stored.flags.len())].to_vec();
            run::execute(
                vec![Case { plan: (**plan).clone(), command, inputs: Inputs::Plan }],
                (1, 1),
                &parsed.execution,
            )
            .await?
        }
    };
    let case_dir = out.join(&before.scenario).join(&before.case);
    if let (Ok(after), false) = (judge(&case_dir), exit == Exit::Interrupted) {
        conclusion(&before, &after).iter().for_each(|line| console::print(&plain(line)));
        for input in stored.changed_in(&read_json(&case_dir.join(inputs::FILE))?) {
            console::print(&plain(&format!("  an input differs from the first run's: {input}")));
        }
    }
    Ok(exit)
}

/// The stored flags, with the versions pinned to those that were recorded, since defaults move on.
fn flags(arguments: &Arguments, stored: &[String], components: &[Component], out: &Path) -> Vec<String> {
    let recorded = |program: Program| components.iter().find(|component| component.name == program.name());
    let given = |flag: &str| stored.chunks_exact(2).find(|pair| pair[0] == flag).map(|pair| pair[1].clone());
    let version = |program: Program| {
        recorded(program).filter(|it| it.fidelity == Fidelity::Upstream).map(|it| it.version.clone())
    };
    // A path from another machine is of no use here.
    let helm_controller = match recorded(Program::HelmController).map(|component| component.fidelity) {
        Some(Fidelity::StandIn) => Some("stand-in".to_owned()),
        Some(Fidelity::Upstream) => given("--helm-controller")
            .filter(|path| Path::new(path).is_file())
            .or(Some("upstream".to_owned())),
        _ => given("--helm-controller"),
    };
    let chosen = [
        ("--cluster", arguments.cluster.clone().or(given("--cluster"))),
        ("--helm-controller", arguments.helm_controller.clone().or(helm_controller)),
        ("--flux", given("--flux").or(version(Program::Flux))),
        ("--kubernetes", given("--kubernetes").or(version(Program::KubeApiserver))),
        ("--out", Some(out.display().to_string())),
    ];
    let others = stored
        .chunks_exact(2)
        .filter(|pair| !chosen.iter().any(|(flag, _)| pair[0] == *flag))
        .flatten()
        .cloned();
    let chosen =
        chosen.iter().filter_map(|(flag, value)| Some([(*flag).to_owned(), value.clone()?])).flatten();
    others.chain(chosen).chain(arguments.keep.then(|| "--keep".to_owned())).collect()
}

fn conclusion(before: &CaseResult, after: &CaseResult) -> Vec<String> {
    let now = |name: &str| {
        after
            .checks
            .iter()
            .find(|check| check.name == name)
            .map_or(Verdict::Inconclusive, |check| check.verdict)
    };
    let changed = before.checks.iter().filter(|check| now(&check.name) != check.verdict);
    let changed: Vec<String> = changed
        .map(|check| format!("  {}: {} then, {} now", check.name, check.verdict, now(&check.name)))
        .collect();
    let headline = if changed.is_empty() && before.verdict == after.verdict {
        format!("The verdict recurred: {}, with every check as before.", after.verdict)
    } else {
        format!("The verdict did not recur: {} then, {} now.", before.verdict, after.verdict)
    };
    let identity = |it: &Component| {
        format!("{} ({}) {:.19}", it.version, it.fidelity, it.digest.as_deref().unwrap_or_default())
    };
    let parts = before.components.iter().filter_map(|old| {
        let mut named = after.components.iter().filter(|new| new.name == old.name).map(identity).peekable();
        let first = named.peek()?.clone();
        named
            .all(|new| new != identity(old))
            .then(|| format!("  {} differs: {} then, {first} now", old.name, identity(old)))
    });
    std::iter::once(headline).chain(changed).chain(parts).collect()
}

#[cfg(test)]
mod tests {
    use upgauge_model::result::CheckResult;

    use super::*;

    fn failed(check: &str, fidelity: Fidelity) -> CaseResult {
        let verdict = |name: &str| if name == check { Verdict::Fail } else { Verdict::Pass };
        let checks = ["a", "b"].map(|name| CheckResult {
            name: name.into(),
            verdict: verdict(name),
            ..CheckResult::default()
        });
        let components = vec![Component::built_in("helm-controller", fidelity)];
        CaseResult { verdict: Verdict::Fail, checks: checks.into(), components, ..CaseResult::default() }
    }

    #[test]
    fn failing_another_check_is_no_recurrence_and_another_program_is_named() {
        let before = failed("a", Fidelity::Upstream);
        assert_eq!(conclusion(&before, &before), ["The verdict recurred: fail, with every check as before."]);
        let lines = conclusion(&before, &failed("b", Fidelity::StandIn));
        assert!(lines[0].contains("did not recur") && lines[1] == "  a: fail then, pass now", "{lines:?}");
        assert!(lines[3].starts_with("  helm-controller differs"), "{lines:?}");
    }
}
