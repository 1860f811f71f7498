//! The `meanwhile` step, whose own steps run beside those that follow it.

use futures::TryStreamExt;
use futures::stream::FuturesUnordered;

use upgauge_model::plan::Step;

use super::narration::within;
use super::{CaseRun, Error, Venue};

impl<'a> CaseRun<'a> {
    /// It shares the cluster and the server, and remembers only the controllers that it has stopped itself.
    pub(super) fn beside(&self) -> CaseRun<'a> {
        let Self { job, dir, snapshots, recorder, .. } = *self;
        let new = Self::new(
            Venue { job, dir, snapshots, recorder },
            self.shelf,
            self.cluster,
            self.report.clone(),
            self.served.clone(),
        );
        Self { flux: self.flux.clone(), assume: self.assume.clone(), ..new }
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
