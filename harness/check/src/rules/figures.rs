//! The figures that a `hold` check can ask for.

use std::collections::BTreeMap;

use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::result::{Hold, Projection, Span};

use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::history::{Timeline, release};
use crate::holds::{self, queue::Wait};
use crate::interval::Interval;
use crate::projection;
use crate::wording::{amount, plural};

/// One release's holds that touch the window, in order.
pub struct ReleaseHolds<'a> {
    pub release: &'a Timeline<'a>,
    pub holds: Vec<&'a Hold>,
    pub window: Interval,
    pub scale: f64,
}

pub struct Figure<'a> {
    pub of: &'a ReleaseHolds<'a>,
    pub value: f64,
    pub statement: String,
    pub lower_bound: bool,
    pub projection: Option<Projection>,
    /// The hold that did most to cause it. For queueing it is another release's.
    pub culprit: Option<&'a Hold>,
}

impl<'a> ReleaseHolds<'a> {
    pub fn name(&self) -> String {
        release::name(&self.release.key)
    }

    pub fn inside(&self, hold: &Hold) -> Interval {
        holds::interval(hold).clip(self.window)
    }

    fn seconds(&self) -> Seconds {
        self.holds.iter().fold(0.0, |total, hold| total + self.inside(hold).seconds())
    }

    fn worst(&self) -> Option<&'a Hold> {
        self.holds
            .iter()
            .copied()
            .max_by(|a, b| self.inside(a).seconds().total_cmp(&self.inside(b).seconds()))
    }

    /// From the start of the first such hold to the end of the last.
    fn extent(&self, test: impl Fn(&Hold) -> bool) -> Option<Interval> {
        self.holds.iter().filter(|hold| test(hold)).map(|hold| self.inside(hold)).reduce(Interval::hull)
    }

    pub fn long_span(&self) -> Option<Span> {
        let span = self.extent(projection::is_long)?;
        Some(Span {
            seconds: span.seconds(),
            projected: projection::span(&self.holds, span, self.scale).seconds,
        })
    }

    /// Whether the hold was still going on, as far as is known, inside the window.
    fn is_open(&self, hold: &Hold) -> bool {
        hold.outcome == Some(Outcome::Unfinished) && hold.end() <= self.window.end + 1e-6
    }

    fn figure(&'a self, value: f64, lower_bound: bool, statement: impl Fn(&str) -> String) -> Figure<'a> {
        let least = if lower_bound { "at least " } else { "" };
        let statement = statement(&format!("{least}{}", amount(value, "s")));
        Figure { of: self, value, statement, lower_bound, projection: None, culprit: self.worst() }
    }

    pub fn longest(&'a self) -> Figure<'a> {
        let worst = self.worst();
        let seconds = worst.map_or(0.0, |hold| self.inside(hold).seconds());
        let open = self.holds.iter().any(|hold| self.is_open(hold));
        Figure {
            projection: Some(projection::held(worst, self.window, self.scale)),
            ..self.figure(seconds, open, |time| format!("the longest hold of {} took {time}", self.name()))
        }
    }

    pub fn total(&'a self) -> Figure<'a> {
        let open = self.holds.iter().any(|hold| self.is_open(hold));
        let holds = plural(self.holds.len(), "hold");
        Figure {
            projection: Some(projection::held(self.holds.iter().copied(), self.window, self.scale)),
            ..self.figure(self.seconds(), open, |time| {
                format!("{} held a worker for {time} in {holds}", self.name())
            })
        }
    }

    pub fn span(&'a self) -> Figure<'a> {
        let span = self.extent(|hold| !hold.attempts.is_empty());
        let open = self.holds.iter().any(|hold| self.is_open(hold));
        let statement = |time: &str| format!("the Helm actions of {} spanned {time}", self.name());
        Figure {
            projection: span.map(|span| projection::span(&self.holds, span, self.scale)),
            ..self.figure(span.map_or(0.0, Interval::seconds), open, statement)
        }
    }

    /// A cycle runs from the start of one attempt to the start of the next. Where attempts failed, only
    /// their cycles count, because the rest after a success is no retry interval.
    pub fn duty_cycle(&'a self) -> Result<Figure<'a>> {
        let attempts =
            self.holds.iter().filter(|hold| hold.action.is_some() && hold.start >= self.window.start);
        let attempts: Vec<&Hold> = attempts.copied().collect();
        let mut cycles: Vec<&[&Hold]> = attempts.windows(2).collect();
        if cycles.iter().any(|pair| holds::failed(pair[0])) {
            cycles.retain(|pair| holds::failed(pair[0]));
        }
        if cycles.is_empty() {
            return Err(Error::NoCycle(self.name(), attempts.len()));
        }
        let (mut held, mut whole) = (0.0, 0.0);
        for pair in &cycles {
            let cycle = Interval::new(pair[0].start, pair[1].start);
            let begun = &self.holds[self.holds.partition_point(|hold| hold.start < cycle.start)..];
            let inside = begun.iter().take_while(|hold| hold.start < cycle.end);
            held += inside.map(|hold| holds::interval(hold).clip(cycle).seconds()).sum::<f64>();
            whole += cycle.seconds();
        }
        let value = 100.0 * held / whole;
        let (share, cycles) = (amount(value, "%"), plural(cycles.len(), "cycle"));
        Ok(self.figure(value, false, |_| format!("{} held a worker for {share} of {cycles}", self.name())))
    }

    /// The culprit is left unset, because reading it takes a pass over every hold.
    pub fn queueing(
        &'a self,
        evidence: &Evidence,
        controller: Option<&str>,
    ) -> (Figure<'a>, Option<Blocked>) {
        let waits = evidence.queue.of(self.release).iter();
        let waits = waits.filter(|wait| controller.is_none_or(|name| name == wait.controller));
        let blocked = waits.filter_map(|wait| Some((wait, evidence.queue.blocked(wait, self.window)?)));
        let blocked: Vec<_> = blocked.collect();
        let open = blocked.iter().any(|(wait, _)| !wait.served && wait.during.end <= self.window.end);
        let worst = blocked.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let seconds = worst.map_or(0.0, |(_, (seconds, _))| seconds);
        let statement = |time: &str| match worst {
            Some((Wait { controller, .. }, _)) => {
                format!("{} was due for {time} while every worker of {controller} was taken", self.name())
            }
            None => format!("{} never had to wait for a worker", self.name()),
        };
        let projection = worst.map(|_| projection::waited(seconds, self.scale));
        let blocked =
            worst.map(|(wait, (_, during))| Blocked { controller: wait.controller.clone(), during });
        (Figure { projection, culprit: None, ..self.figure(seconds, open, statement) }, blocked)
    }
}

/// Where and when a release waited longest.
pub struct Blocked {
    pub controller: String,
    pub during: Interval,
}

/// One figure for each controller that held any of the releases.
pub fn occupancy<'a>(evidence: &Evidence, all: &'a [ReleaseHolds<'a>]) -> Result<Vec<Figure<'a>>> {
    let mut by_controller: BTreeMap<&str, Vec<(Seconds, &ReleaseHolds, &Hold)>> = BTreeMap::new();
    for held in all {
        for hold in &held.holds {
            by_controller.entry(&hold.controller).or_default().push((
                held.inside(hold).seconds(),
                held,
                hold,
            ));
        }
    }
    let figure = |(controller, holds): (&str, Vec<(Seconds, &'a ReleaseHolds<'a>, &'a Hold)>)| {
        let workers = evidence.holds.workers.get(controller).copied().filter(|workers| *workers > 0);
        let longest = holds.iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let (Some(workers), Some(&(_, of, hold))) = (workers, longest) else {
            return Err(Error::NoWorkers(controller.to_owned()));
        };
        let held: Seconds = holds.iter().map(|(seconds, ..)| seconds).sum();
        let value = 100.0 * held / (f64::from(workers) * of.window.seconds());
        let (share, workers) = (amount(value, "%"), plural(workers as usize, "worker"));
        let statement = format!("the releases took {share} of the time of the {workers} of {controller}");
        Ok(Figure { of, value, statement, lower_bound: false, projection: None, culprit: Some(hold) })
    };
    by_controller.into_iter().map(figure).collect()
}
