//! The `count` check.

use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::check::{CountRule, Counted, HelmAction, Outcome};
use upgauge_model::result::Attempt;

use super::bounds;
use super::writes;
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::history::{Need, Timeline, release};
use crate::holds;
use crate::interval::Interval;
use crate::verdict::{Conclusion, Reading};
use crate::wording::plural;

pub fn judge(evidence: &Evidence, rule: &CountRule, window: Interval) -> Result<Reading> {
    match &rule.what {
        Counted::Actions { releases, actions, outcomes } => {
            self::actions(evidence, rule, releases, &Filter { actions, outcomes }, window)
        }
        Counted::Revisions { releases } => revisions(evidence, rule, releases, window),
        Counted::Writes { objects, writer, verbs, no_op } => {
            let filter =
                writes::Filter { objects: objects.as_ref(), writer: writer.as_deref(), verbs, no_op: *no_op };
            writes::judge(evidence, rule, &filter, window)
        }
    }
}

struct Filter<'a> {
    actions: &'a [HelmAction],
    outcomes: &'a [Outcome],
}

impl Filter<'_> {
    fn has_action(&self, attempt: &Attempt) -> bool {
        self.actions.is_empty() || self.actions.contains(&attempt.action)
    }

    fn has_outcome(&self, attempt: &Attempt) -> bool {
        self.outcomes.is_empty()
            || self.outcomes.contains(&attempt.outcome)
            || attempt.outcome == Outcome::Timeout && self.outcomes.contains(&Outcome::Failed)
    }
}

fn select<'a>(
    evidence: &Evidence<'a>,
    releases: &Selector,
    window: Interval,
) -> Result<Vec<&'a Timeline<'a>>> {
    let selected = evidence.history.objects.select(releases, window);
    if selected.is_empty() { Err(Error::nothing_selected(releases)) } else { Ok(selected) }
}

fn subject(selected: &[&Timeline]) -> String {
    match selected {
        [one] => release::name(&one.key),
        _ => plural(selected.len(), "release"),
    }
}

fn actions(
    evidence: &Evidence,
    rule: &CountRule,
    releases: &Selector,
    filter: &Filter,
    window: Interval,
) -> Result<Reading> {
    let selected = select(evidence, releases, window)?;
    let controllers = evidence.holds.controllers(&selected, window);
    if controllers.is_empty() {
        return Err(Error::NoController(releases.clone().into()));
    }
    let attempts_of = |release| evidence.holds.of(release).iter().flat_map(|hold| &hold.attempts);
    let all =
        selected.iter().flat_map(|release| attempts_of(release).map(move |attempt| (*release, attempt)));
    let begun = all.filter(|(_, attempt)| window.contains(attempt.start) && filter.has_action(attempt));
    let (counted, others): (Vec<_>, Vec<_>) = begun.partition(|(_, attempt)| filter.has_outcome(attempt));

    let mut reading = bounds::counted(rule, counted.len(), "Helm action", window, |count| {
        format!(
            "{} ran {count}{}",
            subject(&selected),
            breakdown(counted.iter().map(|(_, attempt)| *attempt), filter)
        )
    });
    let running = others.iter().find(|(_, attempt)| attempt.outcome == Outcome::Unfinished);
    if let Some((release, _)) = running.filter(|_| counted.is_empty()) {
        let why = format!("an action of {} had no outcome yet", release::name(&release.key));
        reading.conclusion = Conclusion::Undecided(why);
    }
    let went_badly = |attempt: &Attempt| matches!(attempt.outcome, Outcome::Failed | Outcome::Timeout);
    let worst = counted
        .iter()
        .max_by(|(_, a), (_, b)| went_badly(a).cmp(&went_badly(b)).then(a.start.total_cmp(&b.start)));
    if let Some(&(release, worst)) = worst {
        // A remediation is explained by the failure that it follows.
        let remedy = holds::is_remedy(worst.action) && !went_badly(worst);
        reading.blamed = Some((release.key.clone(), if remedy { worst.start } else { worst.end() }));
        let before = evidence.history.before_upgrade().unwrap_or(f64::NEG_INFINITY);
        let last =
            attempts_of(release).rfind(|attempt| attempt.end() <= before && filter.has_action(attempt));
        reading.result.already_broken =
            last.is_some_and(|last| went_badly(last) && last.outcome == worst.outcome);
    }
    reading.timed = counted.iter().any(|(_, attempt)| attempt.outcome == Outcome::Timeout);
    let needs = controllers.into_iter().map(Need::Controller).chain([Need::Watch(releases)]);
    reading.gap = evidence.history.gap(needs, window);
    Ok(reading)
}

/// Such as ` (upgrade timeout: 2, rollback succeeded: 1)`, or what was looked for if there were none.
fn breakdown<'a>(attempts: impl Iterator<Item = &'a Attempt>, filter: &Filter) -> String {
    let mut kinds: Vec<(HelmAction, Outcome, usize)> = Vec::new();
    for attempt in attempts {
        match kinds
            .iter_mut()
            .find(|(action, outcome, _)| (*action, *outcome) == (attempt.action, attempt.outcome))
        {
            Some((_, _, count)) => *count += 1,
            None => kinds.push((attempt.action, attempt.outcome, 1)),
        }
    }
    let mut parts: Vec<String> =
        kinds.iter().map(|(action, outcome, count)| format!("{action:?} {outcome:?}: {count}")).collect();
    if parts.is_empty() {
        parts.extend(filter.actions.iter().map(|action| format!("{action:?}")));
        parts.extend(filter.outcomes.iter().map(|outcome| format!("{outcome:?}")));
    }
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ").to_lowercase()) }
}

fn revisions(
    evidence: &Evidence,
    rule: &CountRule,
    releases: &Selector,
    window: Interval,
) -> Result<Reading> {
    let objects = &evidence.history.objects;
    let selected = select(evidence, releases, window)?;
    let listed = objects.watched_since("", "Secret").ok_or(Error::StorageUnwatched)?;
    let mut created: Vec<(Seconds, &Timeline)> = Vec::new();
    for release in &selected {
        let storage = release::storage(objects, release);
        if storage.is_empty()
            && release.at(window.end).is_some_and(|state| state["status"]["history"][0].is_object())
        {
            return Err(Error::NoStorage(release::name(&release.key)));
        }
        let times = storage.into_iter().flat_map(Timeline::created);
        created.extend(times.filter(|t| *t > listed && window.contains(*t)).map(|t| (t, *release)));
    }
    let statement = |count: &str| format!("{} got {count}", subject(&selected));
    let last = created.iter().max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(Reading {
        gap: evidence.history.gap([Need::Watch(releases), Need::Watch(&Selector::all("", "Secret"))], window),
        blamed: last.map(|(t, release)| (release.key.clone(), *t)),
        ..bounds::counted(rule, created.len(), "revision", window, statement)
    })
}
