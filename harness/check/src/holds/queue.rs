//! How long releases were due while every worker was taken. No signal says so for one release.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use upgauge_kube::flux::HELM_GROUP;
use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::result::Queued;

use super::Holds;
use super::signs::LAG;
use crate::history::{Activity, History, Timeline, release};
use crate::interval::{Cover, Interval};

/// A worker that passes from one release to the next looks free for as long as their places are off.
const HANDOVER: Seconds = 0.1;

/// The time from a release being due to its next hold.
pub struct Wait {
    pub controller: String,
    pub during: Interval,
    /// Whether that hold came.
    pub served: bool,
}

pub struct Queue {
    waits: BTreeMap<String, Vec<Wait>>,
    saturated: HashMap<String, Cover>,
}

impl Queue {
    pub fn measure(history: &History, holds: &Holds) -> Self {
        let cover =
            |(name, full): (&String, &Vec<Interval>)| (name.clone(), Cover::new(full.clone(), HANDOVER));
        let mut revisions = HashMap::new();
        let waits = history.objects.releases().map(|(timeline, activity)| {
            let due = due(history, activity, &mut revisions);
            (release::name(&timeline.key), waits(timeline, &due, holds, history.end))
        });
        Self { waits: waits.collect(), saturated: holds.saturated.iter().map(cover).collect() }
    }

    pub fn of(&self, release: &Timeline) -> &[Wait] {
        self.waits.get(&release::name(&release.key)).map_or(&[], Vec::as_slice)
    }

    /// For how long in the window the wait was for a worker, and from when to when.
    pub fn blocked(&self, wait: &Wait, window: Interval) -> Option<(Seconds, Interval)> {
        let (saturated, during) = (self.saturated.get(&wait.controller)?, wait.during.clip(window));
        let seconds = saturated.seconds_within(during);
        Some((seconds, saturated.extent_within(during).filter(|_| seconds > 0.0)?))
    }

    /// In the order of their start.
    pub fn queued(&self) -> Vec<Queued> {
        let waits =
            self.waits.iter().flat_map(|(release, waits)| waits.iter().map(move |wait| (release, wait)));
        let queued = waits.filter_map(|(release, wait)| {
            let (seconds, extent) = self.blocked(wait, wait.during)?;
            let (release, controller) = (release.clone(), wait.controller.clone());
            Some(Queued { release, controller, start: extent.start, seconds })
        });
        let mut queued: Vec<Queued> = queued.collect();
        queued.sort_by(|a, b| a.start.total_cmp(&b.start));
        queued
    }
}

/// The times at which something asked for the release to be reconciled, in order.
fn due<'h>(
    history: &'h History,
    activity: &Activity,
    revisions: &mut HashMap<&'h Key, Vec<Seconds>>,
) -> Vec<Seconds> {
    let listed = history.objects.watched_since(HELM_GROUP, "HelmRelease").unwrap_or(0.0);
    let created = activity.appeared.iter().filter(|t| **t > listed);
    let mut due: Vec<Seconds> = created.chain(&activity.asked).copied().collect();

    let ends = activity.sources.iter().skip(1).map(|(t, _)| *t).chain([history.end]);
    for (&(since, ref source), until) in activity.sources.iter().zip(ends) {
        let Some(source) = source.as_ref().and_then(|key| history.objects.get(key)) else { continue };
        let times =
            revisions.entry(&source.key).or_insert_with(|| new_revisions(&source.excerpt(history.whole())));
        due.extend(times[times.partition_point(|t| *t <= since)..].iter().take_while(|t| **t <= until));
    }
    due.sort_by(f64::total_cmp);
    due
}

fn new_revisions(source: &Timeline) -> Vec<Seconds> {
    let revision = |state: &Value| state["status"]["artifact"]["revision"].as_str().map(str::to_owned);
    let changed = source.changes().filter(|(_, before, state)| {
        revision(state).is_some() && before.and_then(revision) != revision(state)
    });
    changed.map(|(t, ..)| t).collect()
}

fn waits(timeline: &Timeline, due: &[Seconds], holds: &Holds, end: Seconds) -> Vec<Wait> {
    let own = holds.of(timeline);
    let mut waits: Vec<Wait> = Vec::new();
    for &due in due {
        // The controller may learn of a change before the recorder does.
        let next = own.partition_point(|hold| hold.start < due - LAG);
        // While the release has a worker it waits for itself, and no further worker would help.
        let start = own[..next].last().map_or(due, |previous| previous.end().max(due));
        if waits.last().is_some_and(|last| start <= last.during.end) {
            continue;
        }
        let gone = timeline.deleted_during(Interval::new(due, end));
        let hold = own.get(next).filter(|hold| gone.is_none_or(|gone| hold.start <= gone));
        let Some(controller) =
            hold.map(|hold| hold.controller.as_str()).or_else(|| holds.controller(timeline, due))
        else {
            continue;
        };
        let until = hold.map(|hold| hold.start).or(gone);
        waits.push(Wait {
            controller: controller.to_owned(),
            during: Interval::new(start, until.unwrap_or(end)),
            served: until.is_some(),
        });
    }
    waits
}
