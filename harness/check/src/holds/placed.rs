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

#[cfg(test)]
mod tests {
    use super::*;

    /// The starts of a hold of 2 s from 1 s, and of one of 0.5 s after it.
    fn separated(first_ends: (Seconds, Seconds), second_start: Seconds, finished: bool) -> [Seconds; 2] {
        let hold = |start, seconds, (earliest, latest), finished| {
            let (starts, ends) = (Interval::new(start, start), Interval::new(earliest, latest));
            Placed { release: String::new(), start, seconds, finished, starts, ends, lines: Vec::new() }
        };
        let mut holds = [hold(1.0, 2.0, first_ends, true), hold(second_start, 0.5, (2.0, 6.0), finished)];
        separate(&mut holds);
        holds.map(|hold| hold.start)
    }

    #[test]
    fn the_earlier_hold_gives_way_first_and_one_that_is_clear_or_open_stays() {
        assert_eq!(separated((2.0, 4.0), 2.5, true), [0.5, 2.5]);
        assert_eq!(separated((3.0, 3.0), 2.5, true), [1.0, 3.0]);
        assert_eq!(separated((2.0, 4.0), 5.0, true), [1.0, 5.0]);
        assert_eq!(separated((3.0, 3.0), 2.5, false), [1.0, 2.5]);
    }
}
