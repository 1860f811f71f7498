//! A predicate's answer for each of a subject's objects, at every change in anything that it reads.

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::check::Subject;
use upgauge_model::predicate::Predicate;

use crate::error::{Error, Result};
use crate::history::{Need, Objects};
use crate::interval::Interval;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The object does not exist, or is not selected.
    Absent,
    Is(bool),
    Error(String),
}

pub struct Track<'h> {
    pub key: &'h Key,
    /// In order, from the window's start.
    pub answers: Vec<(Seconds, Answer)>,
}

impl Track<'_> {
    pub fn last(&self) -> &Answer {
        self.answers.last().map_or(&Answer::Absent, |(_, answer)| answer)
    }

    pub fn first(&self, wanted: bool) -> Option<Seconds> {
        self.answers.iter().find(|(_, answer)| *answer == Answer::Is(wanted)).map(|(t, _)| *t)
    }
}

pub fn needs(subject: &Subject) -> impl Iterator<Item = Need<'_>> {
    std::iter::once(&subject.objects).chain(subject.with.values()).map(Need::Watch)
}

/// Fails if nothing is selected or the expression does not parse.
pub fn take<'h>(
    objects: &'h Objects,
    subject: &Subject,
    predicate: &Predicate,
    window: Interval,
) -> Result<Vec<Track<'h>>> {
    let compiled = predicate.compile().map_err(Error::Parse)?;
    let selected = objects.select(&subject.objects, window);
    if selected.is_empty() {
        return Err(Error::nothing_selected(&subject.objects));
    }
    let bindings = bindings(objects, subject, window);
    let answer = |t: Seconds, state: Option<&Value>| {
        let Some(state) = state.filter(|state| subject.objects.matches(state)) else { return Answer::Absent };
        let (_, others) = &bindings[bindings.partition_point(|(since, _)| *since <= t).saturating_sub(1)];
        match others.as_ref().map(|others| compiled.test(state, others)) {
            Ok(Ok(answer)) => Answer::Is(answer),
            Ok(Err(error)) => Answer::Error(error.to_string()),
            Err(error) => Answer::Error(error.to_string()),
        }
    };
    let tracks = selected.into_iter().map(|timeline| {
        let excerpt = timeline.excerpt(window);
        let mut states: Vec<_> = excerpt.during(window).collect();
        states.extend(bindings[1..].iter().map(|(t, _)| (*t, excerpt.at(*t))));
        states.sort_by(|a, b| a.0.total_cmp(&b.0));
        let answers = states.into_iter().map(|(t, state)| (t, answer(t, state)));
        Track { key: &timeline.key, answers: answers.collect() }
    });
    Ok(tracks.collect())
}

type Bound<'a> = Result<Vec<(&'a str, &'a Value)>>;

/// The objects of `with`, at the window's start and after each change in one of them.
fn bindings<'a>(objects: &'a Objects, subject: &'a Subject, window: Interval) -> Vec<(Seconds, Bound<'a>)> {
    let named: Vec<_> = subject
        .with
        .iter()
        .map(|(name, selector)| (name, selector, objects.select(selector, window)))
        .collect();
    let timelines = named.iter().flat_map(|(_, _, timelines)| timelines);
    let mut times: Vec<Seconds> =
        timelines.flat_map(|timeline| timeline.during(window)).map(|(t, _)| t).collect();
    times.push(window.start);
    times.sort_by(f64::total_cmp);
    times.dedup();
    let bind = |t: Seconds| {
        let bound = named.iter().map(|(name, selector, timelines)| {
            let states = timelines.iter().filter_map(|timeline| timeline.at(t));
            match states.filter(|state| selector.matches(state)).collect::<Vec<_>>()[..] {
                [one] => Ok((name.as_str(), one)),
                ref found => {
                    Err(Error::NotOneObject(name.to_string(), Box::new((*selector).clone()), found.len()))
                }
            }
        });
        (t, bound.collect())
    };
    times.into_iter().map(bind).collect()
}
