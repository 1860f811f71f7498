//! Which of the references that miss after the upgrade are its doing, and how much each matters.

use std::collections::{BTreeMap, HashMap, HashSet};

use upgauge_kube::object::Key;
use upgauge_kube::references::{Activity, Need, Outcome, Part, Reference, Target};

use super::side::selected;
use super::{Comparison, wording};
use crate::defaults::finding::{Finding, Severity};

pub struct Break<'a> {
    pub reference: &'a Reference<'a>,
    pub past: Past<'a>,
    /// A new object of the missing one's kind, which may be what was meant.
    pub stray: Option<&'a Key>,
    pub severity: Severity,
}

/// What a reference that misses was before the upgrade.
#[derive(Clone, Copy)]
pub enum Past<'a> {
    /// It had the same target, and resolved.
    Resolved(&'a Reference<'a>),
    /// Its field had another target, which resolved.
    Elsewhere(&'a Reference<'a>),
    Absent,
}

/// The references of objects that the upgrade removed, which a renamed object carries on.
#[derive(Default)]
struct Legacy<'a> {
    resolved: HashMap<(&'a str, &'a Target), &'a Reference<'a>>,
    missing: HashSet<(&'a str, &'a str, &'a Part)>,
    /// By namespace, a Service's selector whose pods no Service selects any more.
    deserted: HashMap<&'a str, &'a Reference<'a>>,
}

struct Breaks<'c, 'a> {
    comparison: &'c Comparison<'a>,
    legacy: Legacy<'a>,
    /// By kind and namespace.
    strays: HashMap<(&'a str, &'a str), &'a Key>,
    resolved: HashMap<(&'a Key, &'a Target), &'a Reference<'a>>,
    missing: HashSet<&'a Target>,
    missing_objects: HashSet<&'a Key>,
}

/// One finding for each cause, with the other references that it breaks as its consequences.
pub fn find(comparison: &Comparison, explained: &HashSet<Key>) -> Vec<Finding> {
    let breaks = Breaks::new(comparison);
    let misses =
        comparison.after.judged().filter(|it| it.outcome.is_missing() && !explained.contains(it.from));
    let mut by_cause: BTreeMap<Target, Vec<Break>> = BTreeMap::new();
    for found in misses.filter_map(|reference| breaks.judge(reference)) {
        by_cause.entry(cause(&found)).or_default().push(found);
    }
    let report = |mut all: Vec<Break>| {
        all.sort_by_key(|it| (it.severity, it.reference.need, it.reference.from));
        wording::finding(comparison, &all[0], &all[1..])
    };
    by_cause.into_values().map(report).collect()
}

fn cause(found: &Break) -> Target {
    let Reference { target, outcome, .. } = found.reference;
    match (outcome, &target.part, found.past.reference().map(selected)) {
        (Outcome::NoObject, ..) => Target { object: target.object.clone(), part: Part::Whole },
        (_, Part::Admission(_), _) => {
            Target { object: target.object.clone(), part: Part::Admission(String::new()) }
        }
        (Outcome::NoMatch, _, Some([lost, ..])) => {
            Target { object: (*lost).clone(), part: Part::Labels(String::new()) }
        }
        _ => target.clone(),
    }
}

impl<'a> Past<'a> {
    pub fn reference(self) -> Option<&'a Reference<'a>> {
        match self {
            Self::Resolved(old) | Self::Elsewhere(old) => Some(old),
            Self::Absent => None,
        }
    }
}

impl<'c, 'a> Breaks<'c, 'a> {
    fn new(comparison: &'c Comparison<'a>) -> Self {
        let Comparison { before, after, .. } = comparison;
        let (mut legacy, mut resolved) = (Legacy::default(), HashMap::new());
        let (mut missing, mut missing_objects) = (HashSet::new(), HashSet::new());
        let is_deserted = |workload: &&Key| {
            after.snapshot.workload(workload).is_some()
                && !after.to_object(workload).iter().any(|it| it.from.kind == "Service")
        };
        for old in before.all {
            let (kind, is_gone) = (old.from.kind.as_str(), after.snapshot.get(old.from).is_none());
            if old.outcome.is_resolved() {
                resolved.insert((old.from, &old.target), old);
                legacy.resolved.extend(is_gone.then_some(((kind, &old.target), old)));
                if is_gone && kind == "Service" && selected(old).iter().any(is_deserted) {
                    legacy.deserted.insert(&old.from.namespace, old);
                }
            } else if old.outcome.is_missing() {
                missing.insert(&old.target);
                missing_objects.extend((old.outcome == Outcome::NoObject).then_some(&old.target.object));
                legacy.missing.extend(is_gone.then_some((kind, old.field.as_str(), &old.target.part)));
            }
        }
        let is_stray = |key: &&Key| {
            let is_spare = || after.to_object(key).is_empty() && !key.name.starts_with("sh.helm.release.");
            before.snapshot.get(key).is_none() && (!is_configuration(key) || is_spare())
        };
        let strays = after.snapshot.objects().map(|(key, _)| key).filter(is_stray);
        let strays = strays.map(|key| ((key.kind.as_str(), key.namespace.as_str()), key)).collect();
        Self { comparison, legacy, strays, resolved, missing, missing_objects }
    }

    fn judge(&self, reference: &'a Reference<'a>) -> Option<Break<'a>> {
        let (Comparison { after, suppliers, .. }, object) = (self.comparison, &reference.target.object);
        let is_unfilled = reference.outcome == Outcome::NoObject || reference.offered.is_empty();
        if is_unfilled && suppliers.is_made_by_job(object) {
            return None;
        }
        let past = self.past(reference)?;
        let stray = self.strays.get(&(object.kind.as_str(), object.namespace.as_str())).copied();
        let stray = stray.filter(|_| reference.outcome == Outcome::NoObject);
        let is_broken = match (reference.need, past) {
            (Need::Possible, _) => is_real(reference, past).then_some(true)? && !self.is_taken_over(object),
            (Need::Preference, Past::Absent) => return None,
            (Need::Oversight, Past::Absent)
                if suppliers.is_policy_of_job(after.snapshot.get(reference.from)?) =>
            {
                return None;
            }
            (Need::Preference, _) if self.lost_on_purpose(past) => return None,
            (Need::Preference | Need::Oversight, _) => false,
            // How much rested on an object that is gone shows only in how it was.
            (_, Past::Resolved(old)) if old.need == Need::Oversight => false,
            _ if reference.outcome == Outcome::NoObject => self.is_object_lost(reference, past, stray),
            _ if reference.outcome == Outcome::NoMatch => self.are_pods_lost(reference, past)?,
            (Need::Likely, Past::Absent) => false,
            _ => true,
        };
        let severity = if is_broken { Severity::InferredFailure } else { Severity::Warning };
        Some(Break { reference, past, stray: stray.filter(|_| is_broken), severity })
    }

    /// There is none if it missed before too.
    fn past(&self, reference: &'a Reference<'a>) -> Option<Past<'a>> {
        let Comparison { before, after, .. } = self.comparison;
        let Reference { from, field, target, outcome, .. } = reference;
        let in_field = before.at(from, field);
        let names_part = !matches!(target.part, Part::Whole) && *outcome != Outcome::NoObject;
        // A field that has one selector is the same reference, whatever its labels.
        let is_only_selector = *outcome == Outcome::NoMatch && in_field.len() == 1;
        let is_same = |old: &Reference| {
            is_only_selector || old.target == *target || names_part && old.target.part == target.part
        };
        if in_field.iter().any(|old| old.outcome.is_missing() && is_same(old)) {
            return None;
        }
        let inherited = self.legacy.resolved.get(&(from.kind.as_str(), target));
        let is_new = before.snapshot.get(from).is_none();
        if let Some(old) = self.resolved.get(&(from, target)).or(inherited.filter(|_| is_new)) {
            return Some(Past::Resolved(old));
        }
        let is_dropped = |old: &&&Reference| {
            old.outcome.is_resolved()
                && old.target.object.kind == target.object.kind
                && std::mem::discriminant(&old.target.part) == std::mem::discriminant(&target.part)
                && !after.at(from, field).iter().any(|it| it.target == old.target)
        };
        let deserted = self.legacy.deserted.get(from.namespace.as_str());
        let deserted = deserted.filter(|_| is_new && from.kind == "Service" && *outcome == Outcome::NoMatch);
        let elsewhere = in_field.iter().find(is_dropped).or(deserted).map(|old| Past::Elsewhere(old));
        let was_assumed = *outcome == Outcome::NoObject && self.missing_objects.contains(&target.object);
        let was_missed = was_assumed
            || self.missing.contains(target)
            || is_new
                && names_part
                && self.legacy.missing.contains(&(from.kind.as_str(), field, &target.part));
        match elsewhere {
            Some(_)
                if was_assumed
                    && (is_configuration(&target.object) || target.object.namespace.is_empty()) =>
            {
                None
            }
            None if was_missed => None,
            _ => Some(elsewhere.unwrap_or(Past::Absent)),
        }
    }

    /// An object that neither version has may be supplied in production. That is not believed of a field that
    /// has left a working target for a name beside it, while that target or a new one stands by.
    fn is_object_lost(&self, reference: &Reference, past: Past, stray: Option<&Key>) -> bool {
        let Comparison { before, after, suppliers, .. } = self.comparison;
        let object = &reference.target.object;
        match past {
            _ if before.snapshot.provider(object).is_some() => !self.is_taken_over(object),
            Past::Elsewhere(old) if suppliers.namesake(object).is_none() => {
                let old = &old.target.object;
                let stands_by = !old.namespace.is_empty() && after.snapshot.provider(old).is_some();
                let is_chosen_freely = old.namespace != object.namespace && reference.need == Need::Likely;
                (stands_by || stray.is_some()) && !is_chosen_freely
            }
            _ => false,
        }
    }

    fn is_taken_over(&self, object: &Key) -> bool {
        self.comparison.after.snapshot.get(object).is_none()
            && self.comparison.suppliers.namesake(object) == Some(true)
    }

    /// There is no answer if the pods that it had are scaled to zero.
    fn are_pods_lost(&self, reference: &Reference, past: Past) -> Option<bool> {
        let Comparison { after, suppliers, .. } = self.comparison;
        let Some(old) = past.reference() else { return Some(false) };
        let left: Vec<_> = selected(old).iter().filter_map(|key| after.snapshot.workload(key)).collect();
        match left.is_empty() {
            true => Some(!suppliers.has_new_operand(&reference.from.namespace)),
            false => left.iter().any(|it| it.activity != Activity::Idle).then_some(true),
        }
    }

    fn lost_on_purpose(&self, past: Past) -> bool {
        let had = past.reference().map_or(&[][..], selected);
        !had.is_empty() && had.iter().all(|key| self.comparison.after.snapshot.get(key).is_none())
    }
}

/// Whether a word that only looks like a reference has shown itself to be one.
fn is_real(reference: &Reference, past: Past) -> bool {
    let Reference { from, target, offered, .. } = reference;
    match (past, &target.part) {
        // A program may go on listening on a port that is no longer declared, but not if another took its place.
        (Past::Resolved(old), Part::Port(_)) if target.object == **from => {
            offered.iter().any(|it| !old.offered.contains(it))
        }
        (Past::Resolved(_), _) => true,
        (Past::Elsewhere(old), Part::Port(_)) => {
            target.object.kind == "Service" && old.target.object == target.object
        }
        (Past::Elsewhere(_), Part::File(_)) => !offered.is_empty(),
        (Past::Elsewhere(_), Part::Labels(_)) => true,
        _ => false,
    }
}

/// Of these there are many, and people often supply them by hand.
fn is_configuration(key: &Key) -> bool {
    matches!(key.kind.as_str(), "Secret" | "ConfigMap")
}
