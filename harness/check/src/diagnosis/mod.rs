//! From an object that failed a check, down to the deepest object that says what is wrong.

mod links;
pub mod needs;
mod quota;
mod symptom;

use std::collections::{BTreeSet, HashSet};

use upgauge_kube::flux;
use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::result::Cause;

pub use self::links::{descendants, is_flux, parts};
pub use self::symptom::{Symptom, current as present_symptom};
use crate::history::{Objects, Timeline};

#[derive(Clone)]
struct Link<'h> {
    timeline: &'h Timeline<'h>,
    symptom: Option<Symptom>,
}

/// The chain as of this time. It is empty if nothing in reach reports any trouble.
pub fn causes(objects: &Objects, subject: &Key, at: Seconds) -> Vec<Cause> {
    let chain = chain(objects, subject, at);
    let shortfall = chain
        .iter()
        .rev()
        .find_map(|link| quota::shortfall(&link.timeline.key.namespace, &link.symptom.as_ref()?.detail));
    let waiting = chain.last().map(|link| needs::of_jobs(objects, link.timeline, at)).unwrap_or_default();
    let causes = chain.into_iter().map(|link| Cause {
        object: link.timeline.key.to_string(),
        detail: link.symptom.map(|symptom| symptom.detail).unwrap_or_default(),
    });
    causes.chain(shortfall).chain(waiting).collect()
}

/// What the object itself says has gone wrong, if it is more than not ready yet.
pub fn error(timeline: &Timeline, at: Seconds) -> Option<Symptom> {
    symptom::of(timeline, at).filter(|symptom| symptom.is_error)
}

/// Whether the object, or anything that its readiness rests on, reports an error.
pub fn has_error(objects: &Objects, subject: &Key, at: Seconds) -> bool {
    deepest_error(objects, subject, at).is_some()
}

/// Whether the same object had an error of the same kind at both times, as the deepest in the chain.
pub fn same_error(objects: &Objects, subject: &Key, earlier: Seconds, later: Seconds) -> bool {
    let deepest = |at| deepest_error(objects, subject, at);
    deepest(earlier).is_some_and(|error| Some(error) == deepest(later))
}

/// Whether a Flux object's later error says nothing that its earlier one did not, down to the deepest cause.
pub fn is_same_trouble(objects: &Objects, subject: &Timeline, earlier: Seconds, later: Seconds) -> bool {
    let [was, is] =
        [earlier, later].map(|at| error(subject, at).map(|it| gist(&it.detail)).unwrap_or_default());
    // Pods come and go under other names, and a rollout that stays stuck passes its deadline in the end.
    let [old_cause, new_cause] = [earlier, later].map(|at| {
        let below = deepest_error(objects, &subject.key, at).filter(|(key, _)| !is_flux(key));
        below
            .filter(|(_, reason)| reason != "ProgressDeadlineExceeded")
            .map(|(key, reason)| (&key.kind, reason))
    });
    is.is_subset(&was) && (new_cause.is_none() || new_cause == old_cause)
}

/// What a message is about: the objects that were waited for or, without any, its words. Versions, times and the
/// name of the Helm action differ from one attempt to the next.
fn gist(message: &str) -> BTreeSet<String> {
    let awaited: BTreeSet<String> = flux::awaited(message).map(|object| object.join("/")).collect();
    let words = message.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let words = words.map(|word| word.to_lowercase().replace("install", "upgrade"));
    if awaited.is_empty() { words.collect() } else { awaited }
}

fn deepest_error<'h>(objects: &'h Objects<'h>, subject: &Key, at: Seconds) -> Option<(&'h Key, String)> {
    let mut links = chain(objects, subject, at).into_iter().rev();
    links.find_map(|link| Some((&link.timeline.key, link.symptom.filter(|symptom| symptom.is_error)?.reason)))
}

fn chain<'h>(objects: &'h Objects<'h>, subject: &Key, at: Seconds) -> Vec<Link<'h>> {
    let Some(timeline) = objects.get(subject) else { return Vec::new() };
    let mut chain = vec![Link { timeline, symptom: symptom::of(timeline, at) }];
    loop {
        let below = descend(objects, &chain, at);
        // A release's error only ever repeats that something of its own is not ready.
        let relays = below.last().is_some_and(|link| links::is_flux(&link.timeline.key));
        chain.extend(below);
        if !relays {
            break;
        }
    }
    if chain.iter().any(|link| link.symptom.is_some()) { chain } else { Vec::new() }
}

/// The path from the chain's end to the best suspect below it: one under an object that the end's own
/// message names, then one with an error, then the deepest.
fn descend<'h>(objects: &'h Objects<'h>, chain: &[Link<'h>], at: Seconds) -> Vec<Link<'h>> {
    struct Node<'h> {
        link: Link<'h>,
        parent: usize,
        depth: usize,
        named: bool,
    }
    let Some(top) = chain.last() else { return Vec::new() };
    let complaint = top.symptom.as_ref().map_or("", |symptom| &symptom.detail);
    let mut seen: HashSet<&Key> = chain.iter().map(|link| &link.timeline.key).collect();
    let mut nodes = vec![Node { link: top.clone(), parent: 0, depth: 0, named: false }];
    let mut parent = 0;
    while let Some(&Node { link: Link { timeline, .. }, depth, named, .. }) = nodes.get(parent) {
        for child in links::below(objects, timeline, at).into_iter().filter(|child| seen.insert(&child.key)) {
            let link = Link { timeline: child, symptom: symptom::of(child, at) };
            let named = named || names(complaint, &child.key);
            nodes.push(Node { link, parent, depth: depth + 1, named });
        }
        parent += 1;
    }

    let suspects = nodes.iter().enumerate().skip(1).filter_map(|(index, node)| {
        Some(((node.named, node.link.symptom.as_ref()?.is_error, node.depth), std::cmp::Reverse(index)))
    });
    let best = suspects.max().map(|(_, index)| index.0);
    let upwards =
        std::iter::successors(best, |index| Some(nodes[*index].parent).filter(|parent| *parent > 0));
    let mut path: Vec<Link> = upwards.map(|index| nodes[index].link.clone()).collect();
    path.reverse();
    path
}

/// Flux writes `Kind/namespace/name` for what it waited for, and `namespace/name` for a dependency.
fn names(message: &str, key: &Key) -> bool {
    let mut words =
        message.split(|character: char| character.is_whitespace() || "[]',\"".contains(character));
    let (full, short) = (key.to_string(), format!("{}/{}", key.namespace, key.name));
    words.any(|word| word == full || word == short && links::is_flux(key))
}
