//! When the named moments came.

use std::collections::BTreeMap;

use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::check::{Moment, Trigger, Window};
use upgauge_model::result::NamedMoment;

use crate::error::{Error, Result};
use crate::history::{History, Timeline};
use crate::interval::Interval;
use crate::samples::{self, Answer, Track};

/// What the search for one moment gave.
#[derive(Clone)]
pub struct Search {
    /// Unset if it never came.
    pub at: Option<Seconds>,
    /// The object that was last, or that never got there.
    pub object: Option<Key>,
    pub looked: Interval,
    /// A gap in which it may have come unseen.
    pub gap: Option<String>,
}

/// By name. An error says why a moment cannot be looked for.
pub struct Moments {
    searches: BTreeMap<String, Result<Search>>,
    /// From the first step to the end.
    whole: Interval,
}

impl Moments {
    pub fn find(history: &History, wanted: &[Moment]) -> Self {
        let mut moments =
            Self { searches: BTreeMap::new(), whole: Interval::new(history.start, history.end) };
        for &(name, at) in &history.moments {
            let search = Search { at: Some(at), object: None, looked: Interval::new(at, at), gap: None };
            moments.searches.entry(name.to_owned()).or_insert(Ok(search));
        }
        // A moment may count from another, so each is looked for after that one.
        let mut left: Vec<&Moment> = wanted.iter().collect();
        while !left.is_empty() {
            let waits =
                |moment: &&Moment| left.iter().any(|other| Some(&other.name) == moment.since.as_ref());
            let moment = left.remove(left.iter().position(|moment| !waits(moment)).unwrap_or(0));
            let search = moments.search(history, moment);
            let search = search.map_err(|why| Error::FindMoment(moment.name.clone(), why.into()));
            moments.searches.insert(moment.name.clone(), search);
        }
        moments
    }

    fn search(&self, history: &History, moment: &Moment) -> Result<Search> {
        let (window, earlier_gap) = self.window(&Window { since: moment.since.clone(), until: None })?;
        let objects = &history.objects;
        let arrivals: Vec<(&Key, Option<Seconds>)> = match &moment.trigger {
            Trigger::Becomes(predicate) => {
                let tracks = samples::take(objects, &moment.subject, predicate, window)?;
                tracks.iter().filter_map(becomes).collect::<Result<_>>()?
            }
            Trigger::Changes(pointer) => {
                let selected = objects.select(&moment.subject.objects, window);
                if selected.is_empty() {
                    return Err(Error::nothing_selected(&moment.subject.objects));
                }
                selected.into_iter().filter_map(|timeline| changes(timeline, pointer, window)).collect()
            }
        };
        let lateness = |at: Option<Seconds>| at.unwrap_or(f64::INFINITY);
        let last = arrivals.into_iter().max_by(|a, b| lateness(a.1).total_cmp(&lateness(b.1)));
        let at = last.and_then(|(_, at)| at);
        let looked = Interval::new(window.start, at.unwrap_or(window.end));
        let gap = earlier_gap.or_else(|| history.gap(samples::needs(&moment.subject), looked));
        Ok(Search { at, object: last.map(|(key, _)| key.clone()), looked, gap })
    }

    pub fn get(&self, name: &str) -> Result<Search> {
        let never = Search {
            at: None,
            object: None,
            looked: Interval::new(self.whole.end, self.whole.end),
            gap: None,
        };
        self.searches.get(name).cloned().unwrap_or(Ok(never))
    }

    /// A moment that has to have come.
    pub fn came(&self, name: &str) -> Result<(Seconds, Search)> {
        let search = self.get(name)?;
        Ok((search.at.ok_or_else(|| Error::NeverCame(name.to_owned()))?, search))
    }

    /// The window's time, and any gap that makes one of its edges uncertain.
    pub fn window(&self, window: &Window) -> Result<(Interval, Option<String>)> {
        let edge = |name: &Option<String>, default| match name {
            Some(name) => self.came(name).map(|(at, search)| (at, search.gap)),
            None => Ok((default, None)),
        };
        let (start, start_gap) = edge(&window.since, self.whole.start)?;
        let (end, end_gap) = edge(&window.until, self.whole.end)?;
        if end < start {
            return Err(Error::ReversedWindow { start, end });
        }
        Ok((Interval::new(start, end), start_gap.or(end_gap)))
    }

    /// Those that came, in order.
    pub fn list(&self) -> Vec<NamedMoment> {
        let came = self.searches.iter().filter_map(|(name, search)| Some((name, search.as_ref().ok()?.at?)));
        let mut list: Vec<_> = came.map(|(name, at)| NamedMoment { name: name.clone(), at }).collect();
        list.sort_by(|a, b| a.at.total_cmp(&b.at));
        list
    }
}

/// An object that went away before it got there is left out, as a replaced pod must be.
fn becomes<'h>(track: &Track<'h>) -> Option<Result<(&'h Key, Option<Seconds>)>> {
    match (track.first(true), track.last()) {
        (None, Answer::Absent) => None,
        (None, Answer::Error(error)) => Some(Err(Error::Evaluate(track.key.clone(), error.clone()))),
        (at, _) => Some(Ok((track.key, at))),
    }
}

fn changes<'h>(
    timeline: &'h Timeline,
    pointer: &str,
    window: Interval,
) -> Option<(&'h Key, Option<Seconds>)> {
    let excerpt = timeline.excerpt(window);
    let was = excerpt.at(window.start).and_then(|state| state.pointer(pointer));
    let changed =
        excerpt.during(window).find(|(_, state)| state.is_some_and(|state| state.pointer(pointer) != was));
    (changed.is_some() || excerpt.at(window.end).is_some()).then(|| (&timeline.key, changed.map(|(t, _)| t)))
}
