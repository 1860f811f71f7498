//! Runs cases that become known one by one, and hands back their results without printing them.

use std::path::{Path, PathBuf};

use tokio::sync::{Mutex, Semaphore, watch};
use upgauge_cluster::ClusterKind;
use upgauge_model::recording::Ending;
use upgauge_model::result::CaseResult;
use upgauge_runner::Snapshots;

use super::inputs::Stored;
use super::prepare::{self, Preparer};
use super::progress::Board;
use super::supervisor::Order;
use super::{Case, at_once, case};
use crate::args::Execution;
use crate::failure::Failure;

pub struct Pool<'a> {
    execution: &'a Execution,
    upgauge: &'a Path,
    snapshots: Option<Snapshots>,
    preparer: Mutex<Preparer<'a>>,
    turns: Semaphore,
    board: Board,
    interrupted: watch::Receiver<bool>,
}

impl<'a> Pool<'a> {
    pub fn new(
        execution: &'a Execution,
        upgauge: &'a Path,
        interrupted: watch::Receiver<bool>,
    ) -> Result<Self, Failure> {
        let snapshots = prepare::snapshots(execution, upgauge)?;
        let preparer = Mutex::new(Preparer::new(&execution.environment, upgauge));
        let turns = Semaphore::new(size(execution));
        Ok(Self { execution, upgauge, snapshots, preparer, turns, board: Board::quiet(), interrupted })
    }

    /// How many cases run at once.
    pub fn size(&self) -> usize {
        size(self.execution)
    }

    pub fn note(&self, text: &str) {
        self.board.note(text);
    }

    /// Cases get their turns in the order in which they ask.
    pub async fn run(&self, case: Case, dir: PathBuf) -> Result<CaseResult, Failure> {
        let _turn = self.turns.acquire().await.map_err(Failure::broke)?;
        let mut interrupted = self.interrupted.clone();
        let prepare = async {
            let stored = Stored::new(&case, self.execution.environment.flags());
            Ok::<_, Failure>((stored, self.preparer.lock().await.job(case, dir).await?))
        };
        let (stored, job) = tokio::select! {
            biased;
            _ = interrupted.wait_for(|interrupted| *interrupted) => return Err(Failure::interrupted()),
            prepared = prepare => prepared?,
        };
        let snapshots = self.snapshots.clone();
        let (order, retries) = (Order { job, keep: false, snapshots }, self.execution.setup_retries);
        let finished = case::run(self.upgauge, order, stored, retries, &self.board, interrupted).await?;
        let result = finished.map(|it| it.result).filter(|it| it.ending != Some(Ending::Interrupted));
        result.ok_or_else(Failure::interrupted)
    }
}

/// These cases start from one snapshot and have no second cluster, so four fit where three others do.
fn size(execution: &Execution) -> usize {
    let usual = at_once(execution);
    let is_light = execution.jobs.is_none()
        && !execution.no_snapshots
        && execution.environment.cluster == ClusterKind::Local;
    if is_light { usual * 4 / 3 } else { usual }
}
