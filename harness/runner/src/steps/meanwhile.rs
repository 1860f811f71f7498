//! The `meanwhile` step, whose own steps run beside those that follow it.

use std::sync::Mutex;

use futures::TryStreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::task::JoinSet;
use upgauge_model::plan::Step;

use super::faults::ActiveFaults;
use super::narration::within;
use super::simulate::Statuses;
use super::{CaseRun, Error, disarm, values};

impl<'a> CaseRun<'a> {
    /// It shares the cluster and the server, and remembers only the controllers that it has stopped itself.
    pub(super) fn beside(&self) -> CaseRun<'a> {
        CaseRun {
            report: self.report.clone(),
            served: self.served.clone(),
            statuses: Statuses::start(self.cluster.client(), self.recorder),
            ahead: None,
            issuer: JoinSet::new(),
            flux: self.flux.clone(),
            faults: ActiveFaults::default(),
            rules: disarm::Rules::default(),
            releases: values::Releases::new(),
            assume: self.assume.clone(),
            outlook: Mutex::default(),
            waiting_for: watch::Sender::default(),
            ..*self
        }
    }

    pub(super) async fn meanwhile(mut self, index: usize, steps: &[Step]) -> Result<(), Error> {
        for step in steps {
            let action = self.with_urls(&step.action)?;
            let done = within(step.deadline, self.narration(), self.act(index, &action)).await;
            done.map_err(|error| {
                error.within(&format!("meanwhile, from step {} ({})", index + 1, step.title))
            })?;
        }
        Ok(())
    }
}

pub async fn finish(
    beside: &mut FuturesUnordered<impl Future<Output = Result<(), Error>>>,
) -> Result<(), Error> {
    beside.try_collect().await
}

/// A failure beside the step ends it too.
pub async fn during(
    beside: &mut FuturesUnordered<impl Future<Output = Result<(), Error>>>,
    step: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    tokio::select! {
        biased;
        Err(error) = finish(beside) => Err(error),
        done = step => done,
    }
}
