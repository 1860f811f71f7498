//! Counting writes in the audit log, by writer.

use std::collections::{BTreeMap, HashSet};

use upgauge_kube::selector::{Selector, glob};
use upgauge_model::check::CountRule;
use upgauge_model::recording::AuditWrite;
use upgauge_model::result::Cause;

use super::bounds;
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::history::Need;
use crate::interval::Interval;
use crate::verdict::Reading;
use crate::wording::plural;

const MOST_WRITERS: usize = 5;

pub struct Filter<'a> {
    pub objects: Option<&'a Selector>,
    pub writer: Option<&'a str>,
    pub verbs: &'a [String],
    pub no_op: bool,
}

/// Group, resource, namespace and name.
type Target<'a> = [&'a str; 4];

fn target(write: &AuditWrite) -> Target<'_> {
    [&write.group, &write.resource, &write.namespace, &write.name]
}

fn is_update(write: &AuditWrite) -> bool {
    matches!(write.verb.as_str(), "update" | "patch")
}

pub fn judge(evidence: &Evidence, rule: &CountRule, filter: &Filter, window: Interval) -> Result<Reading> {
    let audit = &evidence.history.audit;
    if audit.is_empty() {
        return Err(Error::NoAudit);
    }
    let by_writer = |write: &AuditWrite| filter.writer.is_none_or(|pattern| glob(pattern, &write.user));
    if !audit.iter().any(|write| by_writer(write)) {
        return Err(Error::NoWriter(filter.writer.unwrap_or_default().to_owned()));
    }
    let targets = filter.objects.map(|selector| targets(evidence, selector, window)).transpose()?;
    let mut writes = successful(audit);
    writes.retain(|(write, _)| {
        window.contains(write.at)
            && by_writer(write)
            && (filter.verbs.is_empty() || filter.verbs.contains(&write.verb))
            && targets.as_ref().is_none_or(|targets| targets.contains(&target(write)))
    });
    if filter.no_op {
        writes.retain(|(write, _)| is_update(write));
        if !writes.is_empty() && writes.iter().all(|(write, _)| write.resulted_in.is_none()) {
            return Err(Error::NoResults);
        }
        writes.retain(|(_, no_op)| *no_op);
    }

    let writers = ranked(writes.iter().map(|(write, _)| write.user.as_str()));
    let noun = if filter.no_op { "no-op write" } else { "write" };
    let worst =
        bounds::worst(rule.bounds, writers.iter().copied(), |(_, count)| bounds::rate(rule, *count, window));
    let (writer, made) = worst.unwrap_or((filter.writer.unwrap_or("every writer"), 0));
    let others: Vec<String> = (writers.iter().filter(|(other, _)| *other != writer).take(MOST_WRITERS - 1))
        .map(|(other, count)| format!("{other}: {count}"))
        .collect();
    let others = if others.is_empty() { String::new() } else { format!(" (then {})", others.join(", ")) };
    let mut reading =
        bounds::counted(rule, made, noun, window, |count| format!("{writer} made {count}{others}"));

    let own = writes.iter().filter(|(write, _)| write.user == writer);
    if let Some(([_, resource, namespace, name], count)) = ranked(own.map(|(write, _)| target(write))).first()
    {
        let parts: Vec<&str> =
            [*resource, *namespace, *name].into_iter().filter(|part| !part.is_empty()).collect();
        let detail = format!("took {} from {writer}", plural(*count, noun));
        reading.result.causes.push(Cause { object: parts.join("/"), detail });
    }
    reading.gap =
        evidence.history.gap(filter.objects.map(Need::Watch).into_iter().chain([Need::Audit]), window);
    Ok(reading)
}

fn targets<'a>(
    evidence: &Evidence<'a>,
    selector: &Selector,
    window: Interval,
) -> Result<HashSet<Target<'a>>> {
    let objects = &evidence.history.objects;
    let targets = objects.select(selector, window).into_iter().filter_map(|timeline| {
        let key = &timeline.key;
        Some([&key.group, objects.resource(&key.group, &key.kind)?, &key.namespace, &key.name])
    });
    let targets: HashSet<Target> = targets.collect();
    if targets.is_empty() { Err(Error::nothing_selected(selector)) } else { Ok(targets) }
}

/// Each successful write once, and whether it left its object as it was.
fn successful<'a>(audit: &[&'a AuditWrite]) -> Vec<(&'a AuditWrite, bool)> {
    let (mut ids, mut versions) = (HashSet::new(), HashSet::new());
    let writes = audit.iter().filter(|write| (200..300).contains(&write.code) && ids.insert(&write.id));
    let classify = |write: &&'a AuditWrite| {
        let Some(version) = &write.resulted_in else { return (*write, false) };
        let known = !versions.insert((target(write), version));
        (*write, is_update(write) && (known || write.based_on.as_ref() == Some(version)))
    };
    writes.map(classify).collect()
}

/// How often each item occurs, the most frequent first.
fn ranked<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    ranked
}
