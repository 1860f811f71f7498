//! Notices a machine that is too busy for anything to be timed on it.
//!
//! A heartbeat cannot: the scheduler wakes a thread that mostly sleeps on time, however long others wait. So
//! this does a little work now and then, and sees how long that takes. That also covers a container's quota.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::time::ClockId;
use upgauge_model::Seconds;
use upgauge_model::recording::Source;

use super::Finish;
use crate::recorder::Recorder;

/// Several of the scheduler's slices.
const WORK: Duration = Duration::from_millis(15);
/// The rest after a probe that found the machine well, and after one that did not.
const REST: (Duration, Duration) = (Duration::from_millis(1500), Duration::from_millis(100));
/// Work that takes this many times as long as on an idle machine is starved. Three cases on two cores
/// reach 8 while a cluster starts, and their verdicts hold.
const SLOWDOWN: f64 = 12.0;
/// A shorter squeeze is only another cluster starting.
const LASTING: Seconds = 2.0;

/// The probes since the last at which the machine was well.
struct Squeeze {
    last_well: Seconds,
    first_slow: Seconds,
    slowdowns: Vec<f64>,
}

pub async fn observe(recorder: Arc<Recorder>, finish: Finish) {
    let mut last_well = recorder.now();
    let mut squeeze: Option<Squeeze> = None;
    loop {
        let began = recorder.now();
        let Ok(slowdown) = tokio::task::spawn_blocking(probe).await else { return };
        tracing::trace!(slowdown, "probed the machine");
        let present = squeeze.get_or_insert(Squeeze { last_well, first_slow: began, slowdowns: Vec::new() });
        present.slowdowns.push(slowdown);
        if present.slowdown() < SLOWDOWN {
            (squeeze, last_well) = (None, began);
            recorder.regain(&Source::Recorder);
        } else if recorder.now() - present.first_slow > LASTING {
            let reason = format!("the machine is starved: work took {:.0} times as long", present.slowdown());
            recorder.lose(Source::Recorder, present.last_well, &reason);
        }
        if finish.is_asked_within(if squeeze.is_some() { REST.1 } else { REST.0 }).await {
            return;
        }
    }
}

impl Squeeze {
    /// The mean of the last few, since one probe may be lucky.
    fn slowdown(&self) -> f64 {
        let last = &self.slowdowns[self.slowdowns.len().saturating_sub(4)..];
        last.iter().sum::<f64>() / last.len() as f64
    }
}

/// Keeps a core busy for a moment, and gives the time that took over the time for which it had the core.
fn probe() -> f64 {
    let (started, until) = (Instant::now(), thread_time() + WORK);
    while thread_time() < until {}
    started.elapsed().div_duration_f64(WORK)
}

/// For how long this thread has had a core.
pub fn thread_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().expect("every thread has this clock").into()
}
