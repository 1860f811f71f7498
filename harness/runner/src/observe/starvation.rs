//! Notices a machine that is too busy for anything to be timed on it.
//!
//! A heartbeat cannot: the scheduler wakes a thread that mostly sleeps on time, however long others wait. So
//! this does a little work now and then, and sees how long that takes. That also covers a container's quota.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use nix::time::ClockId;
use upgauge_model::Seconds;
use upgauge_model::recording::{Event, Source};

use super::finish::Finish;
use crate::recorder::Recorder;

/// Several of the scheduler's slices.
const WORK: Duration = Duration::from_millis(15);
/// The rest after a probe, and after one that found the machine past the acute limit.
const REST: (Duration, Duration) = (Duration::from_millis(1500), Duration::from_millis(100));
/// Three cases on two cores reach 8 while a cluster starts.
const ACUTE: Limit = Limit { slowdown: 12.0, lasting: 2.0 };
const CHRONIC: Limit = Limit { slowdown: 6.0, lasting: 10.0 };
/// Half-way to starved. The two clusters of an upgrade alone stay below it.
const BUSY: Limit = Limit { slowdown: 3.0, lasting: 1.0 };
/// From this slowdown on a probe is recorded, so that judging can allow for it.
const SLOW: f64 = 1.5;
/// One probe may be lucky, so a squeeze goes by the mean of its last few.
const AVERAGED: usize = 4;

/// A machine is starved if work takes this many times as long as on an idle one, for this long.
struct Limit {
    slowdown: f64,
    lasting: Seconds,
}

/// The probes since the last at which the machine was within a limit.
struct Squeeze {
    limit: Limit,
    last_well: Seconds,
    /// When each began, and its slowdown.
    probes: Vec<(Seconds, f64)>,
}

pub async fn observe(recorder: Arc<Recorder>, finish: Finish) {
    let last_well = recorder.now();
    let [mut acute, mut chronic, mut busy] =
        [ACUTE, CHRONIC, BUSY].map(|limit| Squeeze { limit, last_well, probes: Vec::new() });
    loop {
        let began = recorder.now();
        let Ok(slowdown) = tokio::task::spawn_blocking(probe).await else {
            return recorder.lose(Source::Recorder, began, "the machine's speed cannot be probed");
        };
        if slowdown >= SLOW {
            recorder.record(Event::Slow { slowdown });
        }
        let is_busy = busy.add(began, recorder.now(), slowdown).is_some();
        recorder.machine_is_busy.store(is_busy, Ordering::Relaxed);
        // Starting a second cluster is upgauge's own load, and no default check times anything meanwhile.
        let slowdown = if recorder.awaits_second_cluster.load(Ordering::Relaxed) { 1.0 } else { slowdown };
        let found = [&mut chronic, &mut acute].map(|squeeze| squeeze.add(began, recorder.now(), slowdown));
        match found.into_iter().flatten().next() {
            Some((from, slowdown)) => {
                let reason = format!("the machine is starved: work took {slowdown:.0} times as long");
                recorder.lose(Source::Recorder, from, &reason);
            }
            None => recorder.regain(&Source::Recorder),
        }
        if finish.is_asked_within(if acute.probes.is_empty() { REST.0 } else { REST.1 }).await {
            return;
        }
    }
}

impl Squeeze {
    /// Says since when the machine has been starved, and by what slowdown, if it is.
    fn add(&mut self, began: Seconds, ended: Seconds, slowdown: f64) -> Option<(Seconds, f64)> {
        self.probes.push((began, slowdown));
        let last = &self.probes[self.probes.len().saturating_sub(AVERAGED)..];
        let mean = last.iter().map(|(_, slowdown)| slowdown).sum::<f64>() / last.len() as f64;
        if mean < self.limit.slowdown {
            self.probes.clear();
            self.last_well = began;
        }
        let (first_slow, _) = self.probes.first()?;
        (ended - first_slow > self.limit.lasting).then_some((self.last_well, mean))
    }
}

/// Keeps a core busy for a moment, and gives the time that took over the time for which it had the core.
pub fn probe() -> f64 {
    let (started, until) = (Instant::now(), thread_time() + WORK);
    while thread_time() < until {}
    started.elapsed().div_duration_f64(WORK)
}

/// For how long this thread has had a core.
pub fn thread_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().expect("every thread has this clock").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With one probe a second, from when the machine is starved at the last.
    fn starved_since(slowdowns: &[f64]) -> Option<Seconds> {
        let mut squeeze =
            Squeeze { limit: Limit { slowdown: 6.0, lasting: 2.0 }, last_well: 0.0, probes: Vec::new() };
        let probes = (1..).map(f64::from).zip(slowdowns);
        let found: Vec<_> = probes.map(|(t, slowdown)| squeeze.add(t, t + 0.1, *slowdown)).collect();
        found[found.len() - 1].map(|(from, _)| from)
    }

    #[test]
    fn only_a_squeeze_that_lasts_starves_and_one_lucky_probe_does_not_end_it() {
        assert_eq!(starved_since(&[1.0, 50.0, 50.0]), None);
        assert_eq!(starved_since(&[5.0, 5.0, 5.0, 5.0]), None);
        assert_eq!(starved_since(&[1.0, 7.0, 7.0, 7.0]), Some(1.0));
        assert_eq!(starved_since(&[1.0, 9.0, 9.0, 1.0, 9.0]), Some(1.0));
        assert_eq!(starved_since(&[1.0, 9.0, 9.0, 9.0, 1.0, 1.0]), None);
    }
}
