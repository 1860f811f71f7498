//! Runs planned cases, several at once, each under a supervisor of its own.

mod case;
pub mod cluster_dir;
pub mod inputs;
mod pool;
pub mod prepare;
mod progress;
pub mod signals;
pub mod supervisor;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use futures::StreamExt;
use tokio::sync::watch;
use upgauge_cluster::ClusterKind;
use upgauge_model::component::Fidelity;
use upgauge_model::plan::{Action, CasePlan, PlannedCase, RunPlan};
use upgauge_model::result::{CaseResult, Exit};
use upgauge_report::{format, terminal};
use upgauge_runner::turns::Turns;
use upgauge_runner::{Job, Snapshots};
use upgauge_tools::Toolbox;

use self::case::Finished;
pub use self::inputs::Inputs;
use self::inputs::Stored;
pub use self::pool::Pool;
use self::prepare::Preparer;
use self::progress::Board;
use self::signals::Signals;
use self::supervisor::Order;
use crate::args::Execution;
use crate::console;
use crate::failure::Failure;
use crate::files::write_json;

pub struct Case {
    pub plan: CasePlan,
    /// The words that run it again, without the flags of the environment.
    pub command: Vec<String>,
    pub inputs: Inputs,
}

struct Ran {
    exit: Exit,
    results: Vec<CaseResult>,
}

/// Runs those of the cases that fall to this shard, and prints their results.
pub async fn execute(
    cases: Vec<Case>,
    (shard, shards): (u32, u32),
    execution: &Execution,
) -> Result<Exit, Failure> {
    let mut signals = Signals::listen()?;
    Toolbox::new(execution.environment.tool_options())?;
    let upgauge = std::env::current_exe().map_err(Failure::io("find this program"))?;
    let out = out_dir(execution.out.as_deref())?;
    let planned: Vec<PlannedCase> =
        cases.iter().zip((1..=shards).cycle()).map(|(case, shard)| planned(&case.plan, shard)).collect();
    let own: Vec<Case> =
        cases.into_iter().zip(&planned).filter(|(_, it)| it.shard == shard).map(|(case, _)| case).collect();

    let prepare = async {
        let mut preparer = Preparer::new(&execution.environment, &upgauge);
        let mut jobs: Vec<(Job, Stored)> = Vec::new();
        for case in own {
            let dir = out.join(&case.plan.spec.scenario).join(&case.plan.spec.case);
            let stored = Stored::new(&case, execution.environment.flags());
            jobs.push((preparer.job(case, dir).await?, stored));
        }
        Ok::<_, Failure>(jobs)
    };
    let jobs = tokio::select! {
        jobs = prepare => jobs?,
        () = signals.next() => return Err(Failure::interrupted()),
    };
    let snapshots = prepare::snapshots(execution, &upgauge)?;
    let cluster = execution.environment.cluster.name().to_owned();
    write_json(
        &out.join(RunPlan::FILE),
        &RunPlan { format: RunPlan::FORMAT, cluster, shard, shards, cases: planned },
    )?;
    if jobs
        .iter()
        .flat_map(|(job, _)| job.tools.0.values())
        .any(|tool| tool.component.fidelity == Fidelity::StandIn)
    {
        console::note(
            "note: helm-controller is upgauge's STAND-IN, not upstream's program; --helm-controller PATH runs that.",
        );
    }

    let interrupted: watch::Sender<bool> = watch::Sender::default();
    let listen = async {
        signals.next().await;
        interrupted.send_replace(true);
        std::future::pending().await
    };
    let mut ran = tokio::select! {
        ran = run_all(jobs, execution, snapshots, &upgauge, interrupted.subscribe()) => ran,
        never = listen => never,
    };
    if *interrupted.borrow() {
        ran.exit = Exit::Interrupted;
    }
    console::print(terminal::summary(&ran.results, console::colour()).trim_end());
    console::print(&format!("Results are in {}", out.display()));
    Ok(ran.exit)
}

async fn run_all(
    jobs: Vec<(Job, Stored)>,
    execution: &Execution,
    snapshots: Option<Snapshots>,
    upgauge: &Path,
    interrupted: watch::Receiver<bool>,
) -> Ran {
    let board = Board::default();
    let mut ran = Ran {
        exit: if jobs.is_empty() { Exit::Inconclusive } else { Exit::AsExpected },
        results: Vec::new(),
    };
    let (turns, most) = (Turns::new(at_once(execution)), most_at_once(execution, &jobs));
    let run_one = async |(job, stored): (Job, Stored)| {
        let _turn = turns.take().await;
        let order = Order { job, keep: execution.keep, snapshots: snapshots.clone() };
        case::run(upgauge, order, stored, execution.setup_retries, &board, interrupted.clone())
            .await
            .transpose()
    };
    let mut outcomes = futures::stream::iter(jobs).map(run_one).buffer_unordered(most);
    while let Some(outcome) = outcomes.next().await {
        match outcome {
            None => {}
            Some(Err(failure)) => {
                board.note(&failure.to_string());
                ran.exit = ran.exit.max(failure.exit);
            }
            Some(Ok(Finished { result, kept })) => {
                board.print(&format!("\n{}\n", terminal::case(&result, console::colour()).trim_end()));
                if let Some(kubeconfig) = kept {
                    let path = format::command(&[kubeconfig.display().to_string()]);
                    board.print(&format!(
                        "Its cluster is still up; `upgauge clean` removes it.\n  export KUBECONFIG={path}\n"
                    ));
                }
                ran.exit = ran.exit.max(result.exit());
                ran.results.push(result);
            }
        }
    }
    ran.results.sort_by(|a, b| (&a.scenario, &a.case).cmp(&(&b.scenario, &b.case)));
    ran
}

fn at_once(execution: &Execution) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    // A case mostly waits, but on a slow machine, holds grow by seconds with more of them than this.
    let usual = match execution.environment.cluster {
        ClusterKind::Local => (3 * cores).div_ceil(2),
        ClusterKind::Kind => cores.div_ceil(2),
    };
    execution.jobs.map_or(usual, NonZeroUsize::get)
}

/// How many may run while the machine has room. Cases with two clusters would run out of memory first.
fn most_at_once(execution: &Execution, jobs: &[(Job, Stored)]) -> usize {
    let mut steps = jobs.iter().flat_map(|(job, _)| &job.plan.steps);
    let is_light = execution.jobs.is_none()
        && execution.environment.cluster == ClusterKind::Local
        && !steps.any(|step| matches!(step.action, Action::FreshInstall(_)));
    if is_light { at_once(execution) * 5 / 3 } else { at_once(execution) }
}

fn planned(plan: &CasePlan, shard: u32) -> PlannedCase {
    let spec = &plan.spec;
    PlannedCase {
        scenario: spec.scenario.clone(),
        case: spec.case.clone(),
        shard,
        control: !spec.fails.is_empty(),
        parameters: spec.parameters.clone(),
    }
}

/// Nothing that is there is ever overwritten.
pub fn out_dir(given: Option<&Path>) -> Result<PathBuf, Failure> {
    let Some(dir) = given else {
        let stamp = jiff::Zoned::now().strftime("%Y%m%d-%H%M%S");
        return Ok(Path::new("upgauge-out").join(format!("{stamp}-{}", std::process::id())));
    };
    let refuse =
        |why: String| Err(Failure::input(format!("--out {}: {why}; name another folder", dir.display())));
    match std::fs::read_dir(dir).map(|mut entries| entries.next()) {
        Ok(Some(_)) if dir.join(RunPlan::FILE).exists() => refuse("it holds a run already".to_owned()),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => refuse(error.to_string()),
        _ => Ok(dir.to_owned()),
    }
}
