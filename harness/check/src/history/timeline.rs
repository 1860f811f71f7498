//! All that was seen under one key.

use std::ops::Range;

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::Seconds;

use super::store::State;
use crate::interval::Interval;

/// A deletion has no object.
pub type Dated<'a> = (Seconds, Option<&'a Value>);

/// A state is read when it is first asked for, and then kept. What goes through many takes an [`excerpt`](Self::excerpt).
pub struct Timeline<'a> {
    pub key: Key,
    /// In order.
    states: Vec<Seen<'a>>,
    /// Of the object that has the key last, unless it is gone.
    uid: Option<String>,
}

struct Seen<'a> {
    t: Seconds,
    state: Option<State<'a>>,
    /// No earlier state is of the same object.
    is_first: bool,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(key: Key) -> Self {
        Self { key, states: Vec::new(), uid: None }
    }

    pub(super) fn push(&mut self, t: Seconds, object: &Value, state: Option<State<'a>>) {
        let before = std::mem::replace(&mut self.uid, state.is_some().then(|| uid(object).to_owned()));
        self.states.push(Seen { t, is_first: state.is_some() && before != self.uid, state });
    }

    pub(super) fn states_mut(&mut self) -> impl Iterator<Item = &mut State<'a>> {
        self.states.iter_mut().filter_map(|seen| seen.state.as_mut())
    }

    /// A copy with the state at the window's start and the later ones in it. What is read through it goes with it.
    pub fn excerpt(&self, window: Interval) -> Timeline<'_> {
        let states = self.in_force(window).iter().map(|seen| Seen {
            t: seen.t,
            state: seen.state.as_ref().map(State::copy),
            is_first: seen.is_first,
        });
        Timeline { key: self.key.clone(), states: states.collect(), uid: None }
    }

    pub fn at(&self, at: Seconds) -> Option<&Value> {
        self.until(at).next_back()?.1
    }

    /// The same, but what is read through it goes with it.
    pub fn peek(&self, at: Seconds) -> Option<State<'_>> {
        self.states[..self.count_until(at)].last()?.state.as_ref().map(State::copy)
    }

    pub fn states(&self) -> impl DoubleEndedIterator<Item = Dated<'_>> {
        self.read(0..self.states.len())
    }

    /// The states up to and including this time.
    pub fn until(&self, at: Seconds) -> impl DoubleEndedIterator<Item = Dated<'_>> {
        self.read(0..self.count_until(at))
    }

    /// The state at the window's start, dated to it, and then every later one in the window.
    pub fn during(&self, window: Interval) -> impl DoubleEndedIterator<Item = Dated<'_>> {
        std::iter::once_with(move || (window.start, self.at(window.start)))
            .chain(self.read(self.later(window)))
    }

    /// The last state, also of an object that is gone.
    pub fn last(&self) -> Option<&Value> {
        self.states().rev().find_map(|(_, state)| state)
    }

    /// Each state with the one before it.
    pub fn changes(&self) -> impl Iterator<Item = (Seconds, Option<&Value>, &Value)> {
        let before = std::iter::once(None).chain(self.states().map(|(_, state)| state));
        self.states().zip(before).filter_map(|((t, state), before)| Some((t, before, state?)))
    }

    /// The first state of each object that has had this key.
    pub fn creations(&self) -> impl Iterator<Item = (Seconds, &Value)> {
        let first = self.states.iter().filter(|seen| seen.is_first);
        first.filter_map(|seen| Some((seen.t, seen.state.as_ref()?.value())))
    }

    /// The times of those.
    pub fn created(&self) -> impl Iterator<Item = Seconds> {
        self.states.iter().filter(|seen| seen.is_first).map(|seen| seen.t)
    }

    pub fn first_seen(&self) -> Seconds {
        self.states[0].t
    }

    pub fn exists_during(&self, window: Interval) -> bool {
        self.in_force(window).iter().any(|seen| seen.state.is_some())
    }

    /// Its first deletion after the window's start, up to its end.
    pub fn deleted_during(&self, window: Interval) -> Option<Seconds> {
        self.states[self.later(window)].iter().find(|seen| seen.state.is_none()).map(|seen| seen.t)
    }

    fn count_until(&self, at: Seconds) -> usize {
        self.states.partition_point(|seen| seen.t <= at)
    }

    fn later(&self, window: Interval) -> Range<usize> {
        self.count_until(window.start)..self.count_until(window.end.max(window.start))
    }

    fn in_force(&self, window: Interval) -> &[Seen<'a>] {
        let Range { start, end } = self.later(window);
        &self.states[start.saturating_sub(1)..end]
    }

    fn read(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Dated<'_>> {
        self.states[range].iter().map(|seen| (seen.t, seen.state.as_ref().map(State::value)))
    }
}

pub(super) fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}
