//! Compares the holds with `active_workers`, which is measured independently of them.

use upgauge_model::Seconds;

use super::placed::Placed;
use crate::history::Process;
use crate::interval::Interval;

/// A worker is taken slightly before its reconcile's clock starts, and freed slightly after it stops.
const TOLERANCE: Seconds = 0.05;
/// A process that is not scraped for this long has nothing to compare its holds with.
const LONGEST_SILENCE: Seconds = 10.0;

/// A time for which the gauge does not bear out the holds.
pub struct Disagreement {
    pub controller: String,
    pub during: Interval,
    pub text: String,
}

/// One scrape, with the least and the most holds that can have been under way when it was read.
pub struct Reading {
    pub during: Interval,
    pub active: u32,
    pub least: u32,
    pub most: u32,
}

impl Reading {
    fn agrees(&self) -> bool {
        (self.least..=self.most).contains(&self.active)
    }
}

pub fn readings(process: &Process, holds: &[Placed]) -> Vec<Reading> {
    let mut readings: Vec<Reading> = (process.scrapes.iter())
        .map(|(during, scrape)| Reading { during: *during, active: scrape.active_workers, least: 0, most: 0 })
        .collect();
    for hold in holds {
        let first = readings.partition_point(|reading| reading.during.end < hold.starts.start - TOLERANCE);
        let near = |reading: &&mut Reading| reading.during.start <= hold.ends.end + TOLERANCE;
        for reading in readings[first..].iter_mut().take_while(near) {
            let begun = hold.starts.end + TOLERANCE <= reading.during.start;
            reading.least += u32::from(begun && reading.during.end + TOLERANCE <= hold.ends.start);
            reading.most += 1;
        }
    }
    readings
}

pub fn disagreements(process: &Process, until: Seconds, holds: &[Placed]) -> Vec<Disagreement> {
    let controller = process.controller;
    let readings = readings(process, holds);
    let mut found = Vec::new();
    let mut report =
        |during, text| found.push(Disagreement { controller: controller.to_owned(), during, text });

    // The gauge and the counters are not read at one instant, so one scrape alone proves nothing.
    for run in readings.chunk_by(|a, b| a.agrees() == b.agrees()) {
        let [first, .., last] = run else { continue };
        if !first.agrees() {
            let during = first.during.hull(last.during);
            let (active, held) = (first.active, first.active.max(first.least).min(first.most));
            let Interval { start, end } = during;
            let text = format!(
                "the holds disagree with active_workers of {controller} from {start:.2} s to {end:.2} s: \
                 it read {active}, and the holds account for {held}"
            );
            report(during, text);
        }
    }

    let read = || readings.iter().map(|reading| reading.during.end);
    for (start, end) in std::iter::once(process.started).chain(read()).zip(read().chain([until])) {
        if end - start > LONGEST_SILENCE {
            let text = format!("active_workers of {controller} was not read from {start:.2} s to {end:.2} s");
            report(Interval::new(start, end), text);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use upgauge_model::recording::Scrape;

    use super::*;

    #[test]
    fn a_hold_must_show_only_well_inside_its_bounds_and_may_a_little_outside_them() {
        let (starts, ends) = (Interval::new(1.0, 2.0), Interval::new(3.0, 4.0));
        let (release, lines) = (String::new(), Vec::new());
        let holds = [Placed { release, start: 1.5, seconds: 2.0, finished: true, starts, ends, lines }];
        let scrape = Scrape::default();
        let scrapes = [0.9, 0.97, 2.02, 2.1, 2.9, 2.98, 4.03, 4.1].map(|t| (Interval::new(t, t), &scrape));
        let process =
            Process { controller: "", started: 0.0, ended: None, scrapes: scrapes.into(), logs: Vec::new() };
        let bounds: Vec<_> = readings(&process, &holds).iter().map(|it| (it.least, it.most)).collect();
        assert_eq!(bounds, [(0, 0), (0, 1), (0, 1), (1, 1), (1, 1), (0, 1), (0, 1), (0, 0)]);
    }
}
