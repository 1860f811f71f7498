//! A hold on the recording's clock, with how far off that place may be.

use upgauge_model::Seconds;
use upgauge_model::recording::LogLine;

use crate::interval::Interval;

pub struct Placed<'a> {
    pub release: String,
    pub start: Seconds,
    pub seconds: Seconds,
    pub finished: bool,
    /// When it can have started.
    pub starts: Interval,
    /// When it can have ended.
    pub ends: Interval,
    pub lines: Vec<&'a LogLine>,
}

impl Placed<'_> {
    pub fn end(&self) -> Seconds {
        self.start + self.seconds
    }

    pub fn interval(&self) -> Interval {
        Interval::new(self.start, self.end())
    }
}

/// A release never has two workers of one process, so estimates that overlap are moved apart as far as
/// the evidence allows. The holds are one release's, in order.
pub fn separate(holds: &mut [Placed]) {
    for later in (1..holds.len()).rev() {
        let (next, hold) = (holds[later].start, &mut holds[later - 1]);
        if hold.end() > next {
            hold.start = hold.ends.nearest(next) - hold.seconds;
        }
    }
    for later in 1..holds.len() {
        let (previous, hold) = (holds[later - 1].end(), &mut holds[later]);
        if hold.start < previous && hold.finished {
            hold.start = hold.ends.nearest(previous + hold.seconds) - hold.seconds;
        }
    }
}
