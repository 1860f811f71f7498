//! The `hold` check.

use std::collections::BTreeSet;

use upgauge_kube::object::Key;
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::check::{HoldMeasure, HoldRule, Outcome};
use upgauge_model::result::{Cause, CheckResult, Hold};

use super::figures::{self, Blocked, Figure, ReleaseHolds};
use super::{bounds, slowness};
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::history::Need;
use crate::holds;
use crate::interval::Interval;
use crate::verdict::{Conclusion, Proof, Reading};

pub fn judge(evidence: &Evidence, rule: &HoldRule, window: Interval) -> Result<Reading> {
    let releases = evidence.history.objects.select(&rule.releases, window);
    if releases.is_empty() {
        return Err(Error::nothing_selected(&rule.releases));
    }
    let controller = rule.controller.as_deref();
    let counts = |hold: &&Hold| {
        holds::interval(hold).touches(window) && controller.is_none_or(|name| name == hold.controller)
    };
    let held = releases.iter().map(|release| {
        let holds = evidence.holds.of(release).iter().filter(counts).collect();
        ReleaseHolds { release, holds, window, scale: evidence.scale }
    });
    let queueing = rule.measure == HoldMeasure::Queueing;
    let (active, idle): (Vec<ReleaseHolds>, Vec<ReleaseHolds>) = held.partition(|held| {
        !held.holds.is_empty() || queueing && held.queueing(evidence, controller).1.is_some()
    });

    let (mut figures, unmeasured) = measure(evidence, rule, &active)?;
    slowness::keep_inexcusable(evidence.history, rule, &mut figures);
    let still_queued = figures.iter().find(|figure| queueing && figure.lower_bound);
    let unmeasured =
        unmeasured.or(still_queued.map(|figure| format!("{} never got a worker", figure.of.name()))).or_else(
            || idle.iter().find(|held| active.is_empty() || matters(evidence, rule, held)).map(no_reconcile),
        );
    let mut controllers = evidence.holds.controllers(&releases, window);
    controllers.retain(|name| controller.is_none_or(|wanted| wanted == *name));
    let mut disagreements = evidence.holds.disagreements.iter();
    let disagreement = disagreements
        .find(|found| found.during.touches(window) && controllers.contains(found.controller.as_str()))
        .map(|found| found.text.clone());
    let Some(figure) = bounds::worst(rule.bounds, figures, |figure| figure.value) else {
        let conclusion = disagreement.or(unmeasured).map(Conclusion::Undecided).unwrap_or_default();
        return Ok(Reading { conclusion, ..Reading::default() });
    };

    let (unit, proof) = match rule.measure {
        HoldMeasure::DutyCycle | HoldMeasure::Occupancy => ("%", Proof::Whole),
        HoldMeasure::Queueing => ("s", Proof::Overdue),
        // Without the counter, a gap may hide that the hold has ended.
        _ if figure.of.holds.iter().any(|hold| !hold.finished) => ("s", Proof::Overdue),
        _ => ("s", Proof::Seen),
    };
    let doubt = disagreement.or_else(|| slowness::excuse(evidence.history, rule, &figure));
    let conclusion = match (doubt, bounds::conclusion(rule.bounds, figure.value, proof), unmeasured) {
        (Some(why), ..) | (None, Conclusion::Kept, Some(why)) => Conclusion::Undecided(why),
        (None, Conclusion::Broken(Proof::Whole), _) if figure.lower_bound => {
            Conclusion::Undecided("what was measured had not ended".to_owned())
        }
        (None, conclusion, _) => conclusion,
    };

    let mut result = CheckResult {
        lower_bound: figure.lower_bound,
        projection: figure.projection,
        release: Some(figure.of.name()),
        span: figure.of.long_span(),
        already_broken: already_broken(evidence, &figure),
        ..bounds::result(rule.bounds, figure.value, unit, &figure.statement)
    };
    let mut culprit = figure.culprit;
    if let Some(blocked) = figure.of.queueing(evidence, controller).1.filter(|_| queueing) {
        culprit = blocker(evidence, &blocked);
        let detail = format!("was due while every worker of {} was taken, above all by", blocked.controller);
        result.causes.push(Cause { object: figure.of.release.key.to_string(), detail });
    }

    let sources = if queueing { sources(evidence, &active) } else { Vec::new() };
    let needs = controllers.iter().map(|name| Need::Controller(name)).chain([Need::Watch(&rule.releases)]);
    Ok(Reading {
        conclusion,
        result,
        gap: evidence.history.gap(needs.chain(sources.iter().map(Need::Watch)), window),
        looked: None,
        timed: true,
        blamed: culprit.and_then(|hold| blame(evidence, hold)),
    })
}

/// The figures, and why one of the releases has none.
fn measure<'a>(
    evidence: &Evidence,
    rule: &HoldRule,
    all: &'a [ReleaseHolds<'a>],
) -> Result<(Vec<Figure<'a>>, Option<String>)> {
    let each = all.iter();
    let figures = match rule.measure {
        HoldMeasure::Longest => each.map(ReleaseHolds::longest).collect(),
        HoldMeasure::Total => each.map(ReleaseHolds::total).collect(),
        HoldMeasure::Span => each.map(ReleaseHolds::span).collect(),
        HoldMeasure::Queueing => {
            each.map(|held| held.queueing(evidence, rule.controller.as_deref()).0).collect()
        }
        HoldMeasure::Occupancy => figures::occupancy(evidence, all)?,
        HoldMeasure::DutyCycle => {
            let unmeasured = each.clone().find_map(|held| held.duty_cycle().err()).map(|why| why.to_string());
            return Ok((each.flat_map(ReleaseHolds::duty_cycle).collect(), unmeasured));
        }
    };
    Ok((figures, None))
}

/// Among many releases, one that nothing asked to reconcile is simply within an upper limit.
fn matters(evidence: &Evidence, rule: &HoldRule, idle: &ReleaseHolds) -> bool {
    let ours = |name: &str| rule.controller.as_deref().is_none_or(|wanted| wanted == name);
    let mut waits = evidence.queue.of(idle.release).iter();
    let due = waits.any(|wait| ours(&wait.controller) && wait.during.clip(idle.window).seconds() > 0.0);
    let each_must = rule.bounds.min.is_some() || rule.measure == HoldMeasure::DutyCycle;
    rule.measure != HoldMeasure::Occupancy && (due || each_must)
}

fn no_reconcile(held: &ReleaseHolds) -> String {
    format!("{} had no reconcile in the window", held.name())
}

/// The kinds of the releases' chart sources, whose changes make a release due.
fn sources(evidence: &Evidence, all: &[ReleaseHolds]) -> Vec<Selector> {
    let sources = all
        .iter()
        .filter_map(|held| evidence.history.objects.source(held.release.peek(held.window.end)?.value()));
    let kinds: BTreeSet<_> = sources.map(|source| (&source.key.group, &source.key.kind)).collect();
    kinds.into_iter().map(|(group, kind)| Selector::all(group, kind)).collect()
}

/// The hold that took most of the time for which a release waited.
fn blocker<'a>(evidence: &Evidence<'a>, blocked: &Blocked) -> Option<&'a Hold> {
    let overlap = |hold: &Hold| holds::interval(hold).clip(blocked.during).seconds();
    let holds = evidence.holds.all().filter(|hold| hold.controller == blocked.controller);
    holds.max_by(|a, b| overlap(a).total_cmp(&overlap(b)))
}

fn blame(evidence: &Evidence, hold: &Hold) -> Option<(Key, Seconds)> {
    // By the end of a remediation or of a slow success, nothing is wrong any more.
    let remedy = hold.attempts.iter().skip(1).find(|attempt| holds::is_remedy(attempt.action));
    let at = match remedy {
        Some(remedy) => remedy.start,
        None if hold.outcome == Some(Outcome::Succeeded) => hold.start + hold.seconds / 2.0,
        None => hold.end(),
    };
    Some((evidence.history.objects.release(&hold.release)?.key.clone(), at))
}

/// Whether the last attempt to end before the upgrade failed as the worst hold did.
fn already_broken(evidence: &Evidence, figure: &Figure) -> bool {
    let (Some(before), Some(worst)) = (evidence.history.before_upgrade(), figure.culprit) else {
        return false;
    };
    let mut holds = evidence.holds.of(figure.of.release).iter();
    let last = holds.rfind(|hold| hold.action.is_some() && hold.end() <= before);
    last.is_some_and(|last| holds::failed(last) && last.outcome == worst.outcome)
}
