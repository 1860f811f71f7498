//! Takes a case from Flux's start through its steps, and marks each in the recording.

use std::sync::Mutex;

use futures::stream::FuturesUnordered;
use tracing::Instrument;
use upgauge_cluster::Image;
use upgauge_cluster::flux::Install;
use upgauge_model::Seconds;
use upgauge_model::plan::{Action, Phase, Settle, Step};
use upgauge_model::recording::Event;

use super::fresh_install::SecondCluster;
use super::narration::within;
use super::restore::Restored;
use super::{CaseRun, Error, Outlook, meanwhile};
use crate::job::Progress;

/// It covers pulling Flux's images.
const FLUX_DEADLINE: Seconds = 240.0;

pub enum Beginning {
    New(Install),
    Restored(Restored),
}

impl CaseRun<'_> {
    pub async fn perform(mut self, beginning: Beginning) -> Result<(), Error> {
        let is_installed = matches!(&beginning, Beginning::Restored(Restored { objects: Some(_), .. }));
        let doing = if is_installed { "restoring the old version" } else { "installing Flux" };
        (self.report)(Progress::Doing(doing.to_owned()));
        let flux_images = within(FLUX_DEADLINE, self.narration(), self.begin(beginning))
            .await
            .map_err(|error| Error::Harness(format!("{doing}: {error}")))?;
        self.shelf.trust();
        tracing::info!(at = self.recorder.now(), "the steps begin");
        let done = if is_installed { self.shelf.steps } else { 0 };
        if is_installed {
            self.finish(done - 1);
        }
        self.ahead = self.second_cluster_ahead();
        let ahead = SecondCluster::drive(self.ahead.clone());
        tokio::select! {
            outcome = self.steps(done, &flux_images) => outcome,
            () = ahead => unreachable!("it never returns"),
        }
    }

    /// Returns the programs behind Flux's images.
    async fn begin(&mut self, beginning: Beginning) -> Result<Vec<Image>, Error> {
        match beginning {
            Beginning::Restored(restored) => self.restore(&restored).await.map(|()| restored.flux_images),
            Beginning::New(mut install) => {
                self.install_flux(&self.job.plan.flux, &mut install, true).await?;
                self.keep_started(&install.images);
                (self.report)(Progress::Started);
                Ok(install.images)
            }
        }
    }

    async fn steps(&mut self, done: usize, flux_images: &[Image]) -> Result<(), Error> {
        let steps = &self.job.plan.steps;
        let mut beside = FuturesUnordered::new();
        for (index, step) in steps.iter().enumerate().skip(done) {
            self.make_room_for(index).await?;
            match &step.action {
                Action::Meanwhile(steps) => beside.push(self.beside().meanwhile(index, steps)),
                Action::Settle(_) => meanwhile::finish(&mut beside).await?,
                _ => {}
            }
            (self.report)(Progress::Doing(format!("step {}/{}: {}", index + 1, steps.len(), step.title)));
            meanwhile::during(&mut beside, self.step(index, step))
                .instrument(tracing::info_span!("step", number = index + 1, title = step.title))
                .await
                .map_err(|error| error.within(&format!("step {} ({})", index + 1, step.title)))?;
            // This comes before the step's moments, which a restored run marks once its controllers are at rest.
            if index + 1 == self.shelf.steps {
                self.keep_installed(flux_images).await;
            }
            self.finish(index);
        }
        meanwhile::finish(&mut beside).await?;
        self.settle().await
    }

    async fn step(&mut self, index: usize, step: &Step) -> Result<(), Error> {
        self.recorder.record(Event::StepStarted { index, title: step.title.clone() });
        if !is_named_by_its_end(step) {
            self.mark(step, "");
        }
        // A second render changes no inputs, so what was foregone before it still is.
        if waits_for_new_inputs(step) {
            self.outlook = Mutex::new(Outlook::for_step(self.job, index));
        }
        let action = self.with_urls(&step.action)?;
        within(step.deadline, self.narration(), self.act(index, &action)).await
    }

    fn finish(&self, index: usize) {
        let step = &self.job.plan.steps[index];
        if is_named_by_its_end(step) {
            self.mark(step, "");
        }
        self.mark(step, ".done");
        self.recorder.record(Event::StepFinished { index });
        tracing::info!(at = self.recorder.now(), step = step.title, "finished");
    }

    fn mark(&self, step: &Step, suffix: &str) {
        if let Some(name) = &step.moment {
            self.recorder.record(Event::Moment { name: format!("{name}{suffix}") });
        }
    }
}

fn waits_for_new_inputs(step: &Step) -> bool {
    matches!(step.action, Action::Settle(Settle { phase: Phase::Install | Phase::Upgrade { .. }, .. }))
}

fn is_named_by_its_end(step: &Step) -> bool {
    matches!(step.action, Action::Wait { .. }) || waits_for_new_inputs(step)
}
