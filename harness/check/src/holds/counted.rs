//! The holds of one process that were counted or logged.

use std::collections::{BTreeMap, VecDeque};

use upgauge_model::Seconds;
use upgauge_model::recording::Reconciles;

use super::lines::{self, Group};
use super::placed::{self, Placed};
use super::signs::{LAG, Signs};
use crate::history::{History, Process};
use crate::interval::Interval;

/// How far a log line's timestamp may be from the recording's clock.
const SKEW: Seconds = 0.02;
/// What a reconcile usually spends before its first line and after its last.
const OVERHEAD: Seconds = 0.05;
/// The most that it is taken to spend there when nothing measured it. The cache check alone can take 1 s.
const MOST_OVERHEAD: Seconds = 1.2;
/// Bounds the memory that one damaged counter can take.
const MOST_UNLOGGED: usize = 1000;

/// A step of a release's counter: this many holds, of this length together, ended during that time.
struct Step {
    count: usize,
    seconds: Seconds,
    during: Interval,
}

pub fn holds<'a>(history: &History, process: &Process<'a>, signs: &Signs) -> Vec<Placed<'a>> {
    let mut groups = lines::groups(&process.logs);
    let mut steps = steps(history, process);
    for release in groups.keys() {
        steps.entry(release).or_default();
    }
    let life = Interval::new(process.started, process.ended.unwrap_or(history.end));
    let of_release = |(release, steps): (&str, Vec<Step>)| {
        let groups = groups.remove(release).unwrap_or_default().into();
        let mut series = Series { release, signs, life, groups, holds: Vec::new() };
        steps.iter().for_each(|step| series.close(step));
        while let Some(group) = series.groups.pop_front() {
            series.place_uncounted(group, false);
        }
        placed::separate(&mut series.holds);
        series.holds
    };
    steps.into_iter().flat_map(of_release).collect()
}

fn steps<'a>(history: &History, process: &Process<'a>) -> BTreeMap<&'a str, Vec<Step>> {
    let mut steps: BTreeMap<&str, Vec<Step>> = BTreeMap::new();
    let mut totals: BTreeMap<&str, (Reconciles, Seconds)> = BTreeMap::new();
    let mut since = process.started;
    for (during, scrape) in &process.scrapes {
        for (release, now) in &scrape.reconciles {
            let (mut before, read) = totals.insert(release, (*now, during.end)).unwrap_or_default();
            // A release that is deleted and made again starts a new series, which may pass the old one.
            let timeline = history.objects.release(release);
            let gone = timeline.and_then(|it| it.deleted_during(Interval::new(read, during.start))).is_some();
            if *now != before && (gone || now.count <= before.count || now.sum < before.sum) {
                before = Reconciles::default();
            }
            if now.count > before.count {
                steps.entry(release).or_default().push(Step {
                    count: usize::try_from(now.count - before.count).unwrap_or(usize::MAX),
                    seconds: now.sum - before.sum,
                    during: Interval::new(since.min(during.start), during.end),
                });
            }
        }
        since = during.start;
    }
    steps
}

/// One release's holds on one process, built in order.
struct Series<'s, 'a> {
    release: &'s str,
    signs: &'s Signs,
    life: Interval,
    /// Those that have no hold yet.
    groups: VecDeque<Group<'a>>,
    holds: Vec<Placed<'a>>,
}

impl<'a> Series<'_, 'a> {
    fn close(&mut self, step: &Step) {
        let groups = self.take_groups(step);
        let unlogged = (step.count - groups.len()).min(MOST_UNLOGGED);
        let spare = (step.seconds - groups.iter().map(|group| group.logged.seconds()).sum::<f64>()).max(0.0);
        let first = groups.first().map(|group| group.logged);

        // A hold with no line goes first, unless the first logged one was under way before this scrape.
        let leading = if first.is_some_and(|first| first.start < step.during.start) { 0 } else { unlogged };
        let mut parts: Vec<Option<Group>> = (0..leading).map(|_| None).collect();
        parts.extend(groups.into_iter().map(Some));
        parts.extend((leading..unlogged).map(|_| None));

        // The time that no line accounts for goes to an action whose end is not logged, or else to the
        // first logged hold if that has room for it.
        let pending =
            parts.iter().position(|part| part.as_ref().is_some_and(|group| group.pending().is_some()));
        let has_room = first.is_some_and(|first| spare <= step.during.end - first.end + LAG);
        let taker = pending.unwrap_or(if has_room { leading } else { 0 });
        let share = (spare / parts.len() as f64).min(OVERHEAD);
        let rest = spare - share * (parts.len() - 1) as f64;
        let alone = parts.len() == 1;
        for (index, group) in parts.into_iter().enumerate() {
            let logged = group.as_ref().map_or(0.0, |group| group.logged.seconds());
            let seconds =
                if alone { step.seconds } else { logged + if index == taker { rest } else { share } };
            self.place(step.during, seconds, group, if alone { 0.0 } else { spare });
        }
    }

    fn take_groups(&mut self, step: &Step) -> Vec<Group<'a>> {
        let mut taken: Vec<Group> = Vec::new();
        let mut left = step.seconds;
        while taken.len() < step.count {
            let Some(group) = self.groups.pop_front() else { break };
            let Interval { start, end } = group.logged;
            let too_early = start + step.seconds < step.during.start - LAG;
            if taken.is_empty() && (too_early || group.is_farewell() && end < step.during.end) {
                self.place_uncounted(group, true);
                continue;
            }
            // Holds of one release follow each other, so one that was under way is the next to be counted.
            let under_way = start < step.during.start - SKEW;
            // Only a remediation ends a reconcile without another line.
            let running = group.pending().is_some_and(|action| !super::is_remedy(action));
            let fits = end <= step.during.end + SKEW && end - start <= left + SKEW && !running;
            if group.is_farewell() || !(under_way || fits) {
                self.groups.push_front(group);
                break;
            }
            left -= end - start;
            taken.push(group);
        }
        taken
    }

    /// Places a hold that ended during a time, and whose length is known to within `doubt`.
    fn place(&mut self, during: Interval, seconds: Seconds, group: Option<Group<'a>>, doubt: Seconds) {
        let ends = match &group {
            Some(Group { logged, .. }) => {
                Interval::new(during.nearest(logged.end), during.nearest(logged.start + seconds))
            }
            None => during,
        };
        let starts = Interval::new(ends.start - seconds, ends.end - seconds);
        // A sign near a brief hold with no line is more likely that of the hold after it.
        let sign = self
            .signs
            .last_within(self.release, Interval::new(starts.start, starts.end + LAG))
            .filter(|_| group.is_some() || seconds > during.seconds())
            .map(|sign| sign.start);
        self.holds.push(Placed {
            release: self.release.to_owned(),
            start: starts.nearest(sign.unwrap_or(starts.start.midpoint(starts.end))),
            seconds,
            finished: true,
            starts: Interval::new(starts.start - doubt, starts.end),
            ends: Interval::new(ends.start, during.nearest(ends.end + doubt)),
            lines: group.map(|group| group.lines).unwrap_or_default(),
        });
    }

    /// Places a hold that no scrape saw end: it is unfinished, or its process or its series went first.
    fn place_uncounted(&mut self, group: Group<'a>, followed: bool) {
        let logged = group.logged;
        let before = Interval::new(self.life.start, logged.start);
        let start = self.signs.unexplained(self.release, self.holds.last(), before).unwrap_or(logged.start);
        let next = self.groups.front().map(|next| next.logged.start);
        let finished = followed || next.is_some() || group.is_closed();
        let end = if finished { logged.end } else { self.life.end };
        let latest = if group.is_closed() { end + MOST_OVERHEAD } else { next.unwrap_or(end) };
        self.holds.push(Placed {
            release: self.release.to_owned(),
            start,
            seconds: (end - start).max(0.0),
            finished,
            starts: Interval::new(start - MOST_OVERHEAD, start),
            ends: Interval::new(end, latest),
            lines: group.lines,
        });
    }
}
