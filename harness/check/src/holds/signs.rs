//! Writes that show a reconcile beginning, which no log line does.

use std::collections::HashMap;

use serde_json::Value;
use upgauge_kube::object;
use upgauge_model::Seconds;

use super::lines::finds_sound;
use super::placed::Placed;
use crate::history::{History, Timeline, release};
use crate::interval::Interval;

/// How long a reconcile's first write usually takes to reach the recorder, at most.
pub const LAG: Seconds = 0.15;

/// From when to when each sign stood, in order, by release.
pub struct Signs(HashMap<String, Vec<Interval>>);

impl Signs {
    pub fn new(history: &History) -> Self {
        let signs = history.objects.releases().map(|(timeline, activity)| {
            let mut times = activity.deleting.clone();
            // A deletion may wait for a worker. Helm's record then shows when it got one.
            if let Some(deleted) = activity.deleting.first() {
                let storage = release::storage(&history.objects, timeline);
                times.extend(storage.into_iter().flat_map(uninstalls).filter(|t| t > deleted));
            }
            let mut signs = activity.preparing.clone();
            signs.extend(times.into_iter().map(|t| Interval::new(t, t)));
            signs.sort_by(|a, b| a.start.total_cmp(&b.start));
            (release::name(&timeline.key), signs)
        });
        Self(signs.collect())
    }

    pub fn last_within(&self, release: &str, during: Interval) -> Option<Interval> {
        let signs = self.0.get(release)?;
        let earlier = &signs[..signs.partition_point(|sign| sign.start <= during.end)];
        earlier.last().copied().filter(|sign| sign.start >= during.start)
    }

    /// The last sign that the release's previous hold does not account for.
    pub fn unexplained(&self, release: &str, previous: Option<&Placed>, during: Interval) -> Option<Seconds> {
        let sign = self.last_within(release, during)?;
        let Some(previous) = previous else { return Some(sign.start) };
        // A reconcile that finds its release sound takes its own sign away, so one that stays is that of the next.
        let is_sound = previous.lines.iter().any(|line| finds_sound(line) == Some(true));
        let stays = is_sound && sign.end >= during.end;
        let is_its = sign.start < previous.ends.start || sign.start <= previous.start + LAG && !stays;
        (!is_its).then(|| sign.start.max(previous.end()))
    }
}

/// When Helm marked this record of its own as being uninstalled.
fn uninstalls(secret: &Timeline) -> Vec<Seconds> {
    let is_marked = |state: &Value| object::label(state, "status") == Some("uninstalling");
    let onsets =
        secret.changes().filter(|(_, before, state)| is_marked(state) && !before.is_some_and(is_marked));
    onsets.map(|(t, ..)| t).collect()
}
