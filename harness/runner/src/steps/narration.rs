//! Holds a step to its deadline, and says meanwhile what it is waiting for.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use upgauge_model::Seconds;

use super::Error;
use super::waiting::acting;
use crate::job::{Progress, Reporter};
use crate::recorder::Recorder;

/// How many of the releases that hold a worker a progress line names.
const NAMED: usize = 3;

pub struct Narration {
    pub recorder: Arc<Recorder>,
    pub waiting_for: watch::Receiver<String>,
    pub report: Reporter,
}

pub async fn within<T>(
    deadline: Seconds,
    narration: Narration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::select! {
        outcome = work => outcome,
        _ = tokio::time::timeout(Duration::from_secs_f64(deadline), narration.every_second()) => {
            Err(Error::Step(format!("after {deadline:.0} s, still waiting for {}", *narration.waiting_for.borrow())))
        }
    }
}

impl Narration {
    /// Never returns.
    async fn every_second(&self) {
        let seen = self.recorder.subscribe();
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let mut holders: Vec<String> = acting(&seen.borrow()).collect();
            if holders.len() > NAMED {
                let more = holders.split_off(NAMED).len();
                holders.push(format!("{more} more"));
            }
            let held = if holders.is_empty() {
                String::new()
            } else {
                format!("; workers held by {}", holders.join(", "))
            };
            let line = format!("waiting for {}{held}", *self.waiting_for.borrow());
            (self.report)(Progress::Waiting(self.recorder.scrub(&line)));
        }
    }
}
