//! The `state` check.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::object::{self, Key};
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::check::{Bounds, Check, Rule, StateMode, StateRule, Subject};
use upgauge_model::result::{CheckResult, Transition};

use super::bounds;
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::history::History;
use crate::interval::Interval;
use crate::samples::{self, Answer, Track};
use crate::verdict::{Conclusion, Proof, Reading};
use crate::wording::amount;
use crate::{diagnosis, projection};

pub fn judge(evidence: &Evidence, rule: &StateRule, window: Interval) -> Result<Reading> {
    let tracks = samples::take(&evidence.history.objects, &rule.subject, &rule.predicate, window)?;
    let mut reading = match rule.mode {
        StateMode::Always => throughout(evidence, rule, &tracks, true)?,
        StateMode::Never => throughout(evidence, rule, &tracks, false)?,
        StateMode::Eventually { within } => eventually(evidence, rule, &tracks, window, within)?,
    };
    reading.gap = evidence.history.gap(samples::needs(&rule.subject), window);
    reading.result.already_broken =
        reading.blamed.as_ref().is_some_and(|(key, at)| already_broken(evidence, rule, key, *at));
    Ok(reading)
}

fn found(conclusion: Conclusion, message: String, blamed: Option<(&Key, Seconds)>) -> Reading {
    let blamed = blamed.map(|(key, at)| (key.clone(), at));
    Reading {
        conclusion,
        result: CheckResult { message, ..CheckResult::default() },
        blamed,
        ..Reading::default()
    }
}

fn subjects(tracks: &[&Track]) -> String {
    match tracks {
        [one] => one.key.to_string(),
        _ => format!("each of {} objects", tracks.len()),
    }
}

fn throughout(evidence: &Evidence, rule: &StateRule, tracks: &[Track], wanted: bool) -> Result<Reading> {
    let predicate = &rule.predicate;
    // The members of a set come and go, but an object that is asked for by name has to stay.
    let must_stay = wanted && rule.subject.objects.name.as_ref().is_some_and(|name| !name.contains('*'));
    let violations = tracks.iter().filter_map(|track| {
        let mut answers = track.answers.iter().skip_while(|(_, answer)| *answer == Answer::Absent);
        let broken =
            |answer: &Answer| *answer == Answer::Is(!wanted) || must_stay && *answer == Answer::Absent;
        answers.find(|(_, answer)| broken(answer)).map(|(t, _)| (track.key, *t))
    });
    if let Some((key, at)) = violations.min_by(|a, b| a.1.total_cmp(&b.1)) {
        let must = if wanted { "must always" } else { "must never" };
        let did = if wanted { "did not" } else { "did" };
        let message = format!(
            "{key} {must} satisfy {predicate}, and {did} at {at:.2} s{}",
            has(evidence, rule, key, at)
        );
        // With other objects in the expression, a gap may have left one of them stale.
        let proof = if rule.subject.with.is_empty() { Proof::Seen } else { Proof::Overdue };
        return Ok(found(Conclusion::Broken(proof), message, Some((key, at))));
    }
    for track in tracks {
        if let Some((_, Answer::Error(error))) =
            track.answers.iter().find(|(_, answer)| matches!(answer, Answer::Error(_)))
        {
            return Err(Error::Evaluate(track.key.clone(), error.clone()));
        }
    }
    let (subjects, when) =
        (subjects(&tracks.iter().collect::<Vec<_>>()), if wanted { "always" } else { "never" });
    Ok(found(Conclusion::Kept, format!("{subjects} {when} satisfied {predicate}"), None))
}

fn eventually(
    evidence: &Evidence,
    rule: &StateRule,
    tracks: &[Track],
    window: Interval,
    within: Option<Seconds>,
) -> Result<Reading> {
    let predicate = &rule.predicate;
    let remaining: Vec<&Track> = tracks.iter().filter(|track| *track.last() != Answer::Absent).collect();
    let unsatisfied = remaining.iter().copied().find(|track| *track.last() == Answer::Is(false));
    if let Some(Track { key, .. }) = unsatisfied.or(tracks.first().filter(|_| remaining.is_empty())) {
        let message =
            format!("{key} did not come to satisfy {predicate}{}", has(evidence, rule, key, window.end));
        let conclusion = match within {
            Some(within) if within > window.seconds() => {
                Conclusion::Undecided("the window ended before the budget did".to_owned())
            }
            _ => Conclusion::Broken(Proof::Whole),
        };
        let mut reading = found(conclusion, message.clone(), Some((key, window.end)));
        if within.is_some() {
            let limits = Bounds { min: None, max: within };
            reading.result =
                CheckResult { lower_bound: true, ..bounds::result(limits, window.seconds(), "s", &message) };
        }
        return Ok(reading);
    }

    let mut settled = (remaining[0].key, window.start);
    for track in &remaining {
        if let Answer::Error(error) = track.last() {
            return Err(Error::Evaluate(track.key.clone(), error.clone()));
        }
        let since = track.answers.iter().rev().take_while(|(_, answer)| *answer == Answer::Is(true)).last();
        settled = since.filter(|(t, _)| *t > settled.1).map_or(settled, |(t, _)| (track.key, *t));
    }
    let seconds = settled.1 - window.start;
    let since =
        if seconds > 0.0 { format!("after {}", amount(seconds, "s")) } else { "from the start".to_owned() };
    let message = format!("{} satisfied {predicate} {since}", subjects(&remaining));
    let Some(within) = within else { return Ok(found(Conclusion::Kept, message, None)) };
    let limits = Bounds { min: None, max: Some(within) };
    let projection = Some(projection::waited(seconds, evidence.scale));
    Ok(Reading {
        conclusion: bounds::conclusion(limits, seconds, Proof::Whole),
        result: CheckResult { projection, ..bounds::result(limits, seconds, "s", &message) },
        blamed: Some((settled.0.clone(), window.start + within)),
        ..Reading::default()
    })
}

/// What the object had instead, as the end of a sentence.
fn has(evidence: &Evidence, rule: &StateRule, key: &Key, at: Seconds) -> String {
    let Some(state) = evidence.history.objects.get(key).and_then(|timeline| timeline.at(at)) else {
        return ": it was gone".to_owned();
    };
    let conditions = rule.predicate.conditions.keys().map(|kind| match object::condition(state, kind) {
        Some(condition) => object::describe(condition),
        None => format!("no {kind} condition"),
    });
    let conditions: Vec<String> = conditions.collect();
    if conditions.is_empty() { String::new() } else { format!(": it had {}", conditions.join(" and ")) }
}

fn already_broken(evidence: &Evidence, rule: &StateRule, key: &Key, at: Seconds) -> bool {
    let objects = &evidence.history.objects;
    let Some(before) = evidence.history.before_upgrade() else { return false };
    let subject = Subject { objects: Selector::only(key), with: rule.subject.with.clone() };
    let tracks = samples::take(objects, &subject, &rule.predicate, Interval::new(before, before));
    let was = |answer| tracks.iter().flatten().any(|track| *track.last() == Answer::Is(answer));
    match rule.mode {
        StateMode::Always => was(false),
        StateMode::Never => was(true),
        // What an upgrade is to bring about is false before it, so the error has to be the same too.
        StateMode::Eventually { .. } => was(false) && diagnosis::same_error(objects, key, before, at),
    }
}

/// Every change in a condition that one of the checks looks at, in order.
pub fn transitions(history: &History, checks: &[Check]) -> Vec<Transition> {
    let mut transitions = Vec::new();
    let mut listed = BTreeSet::new();
    for check in checks {
        let Rule::State(rule) = &check.rule else { continue };
        for timeline in history.objects.select(&rule.subject.objects, history.whole()) {
            let excerpt = timeline.excerpt(history.whole());
            for kind in rule.predicate.conditions.keys().filter(|kind| listed.insert((&timeline.key, *kind)))
            {
                let mut last = ("absent", "");
                for (at, state) in excerpt.states() {
                    let now = state
                        .and_then(|state| object::condition(state, kind))
                        .map_or(("absent", ""), wording);
                    if std::mem::replace(&mut last, now) != now {
                        transitions.push(Transition {
                            at,
                            object: timeline.key.to_string(),
                            condition: kind.clone(),
                            status: now.0.to_owned(),
                            message: now.1.to_owned(),
                        });
                    }
                }
            }
        }
    }
    transitions.sort_by(|a, b| a.at.total_cmp(&b.at));
    transitions
}

fn wording(condition: &Value) -> (&str, &str) {
    (object::text(condition, "/status"), object::text(condition, "/message"))
}
