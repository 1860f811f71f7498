//! `make soak`: runs the same cases again and again, and counts the verdicts that are wrong or missing.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use clap::Parser;
use support::Workspace;
use support::load::Load;
use upgauge_model::plan::RunPlan;
use upgauge_model::result::{self, CaseResult, Exit};

#[derive(Parser)]
struct Arguments {
    /// A new folder for every run's results
    #[arg(long)]
    out: PathBuf,
    /// Runs of worker-hold, of which the second half is beside a busy core
    #[arg(long, default_value_t = 50)]
    runs: usize,
    /// Runs of all scenarios
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Default)]
struct Tally {
    as_expected: usize,
    wrong: usize,
    /// Inconclusive, broken, or without a result.
    undecided: usize,
}

fn main() -> ExitCode {
    let Arguments { out, runs, rounds, .. } = Arguments::parse();
    let repeat = |scenarios: &str, name: &str, times: usize| {
        let mut tally = Tally::default();
        (1..=times).for_each(|number| run(scenarios, &out.join(format!("{name}-{number}")), &mut tally));
        let Tally { as_expected, wrong, undecided } = tally;
        println!(
            "{name}: {times} runs; {as_expected} cases as expected, {wrong} wrong, {undecided} undecided"
        );
        tally
    };
    let all = repeat("", "all", rounds);
    let idle = repeat("worker-hold", "idle", runs / 2);
    let load = Load::of(1);
    let busy = repeat("worker-hold", "busy", runs - runs / 2);
    drop(load);
    let sound =
        idle.wrong + busy.wrong + all.wrong + all.undecided == 0 && idle.undecided + busy.undecided <= 1;
    if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(scenarios: &str, out: &Path, tally: &mut Tally) {
    let workspace = Workspace::new();
    let output =
        workspace.command(&format!("run {scenarios} --out")).arg(out).stdout(Stdio::null()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 1 | 3 | 4)), "{}: {said}", output.status);
    let plan =
        std::fs::read(out.join(RunPlan::FILE)).unwrap_or_else(|_| panic!("nothing was planned: {said}"));
    for case in serde_json::from_slice::<RunPlan>(&plan).unwrap().cases {
        let dir = out.join(case.scenario).join(case.case);
        let stored = std::fs::read(dir.join(result::FILE)).unwrap_or_default();
        let result: CaseResult = serde_json::from_slice(&stored).unwrap_or_default();
        match result.exit() {
            Exit::AsExpected => tally.as_expected += 1,
            Exit::Failed => tally.wrong += 1,
            _ => tally.undecided += 1,
        }
        if !result.as_expected {
            println!("{}: {}", dir.display(), result.reason.as_deref().unwrap_or("it has no result"));
        }
    }
    eprintln!("{}: {}", out.display(), output.status);
}
