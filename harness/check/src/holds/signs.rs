//! Writes that show a reconcile beginning, which no log line does.

use std::collections::HashMap;

use serde_json::Value;
use upgauge_kube::object;
use upgauge_model::Seconds;

use super::placed::Placed;
use crate::history::{History, Timeline, release};
use crate::interval::Interval;

/// How long a reconcile's first write usually takes to reach the recorder, at most.
pub const LAG: Seconds = 0.15;

/// The times of the signs, in order, by release.
pub struct Signs(HashMap<String, Vec<Seconds>>);

impl Signs {
    pub fn new(history: &History) -> Self {
        let signs = history.objects.releases().map(|(timeline, activity)| {
            let mut times = [&activity.preparing[..], &activity.deleting].concat();
            // A deletion may wait for a worker. Helm's record then shows when it got one.
            if let Some(deleted) = activity.deleting.first() {
                let storage = release::storage(&history.objects, timeline);
                times.extend(storage.into_iter().flat_map(uninstalls).filter(|t| t > deleted));
            }
            times.sort_by(f64::total_cmp);
            (release::name(&timeline.key), times)
        });
        Self(signs.collect())
    }

    pub fn last_within(&self, release: &str, during: Interval) -> Option<Seconds> {
        let times = self.0.get(release)?;
        times[..times.partition_point(|t| *t <= during.end)].last().copied().filter(|t| *t >= during.start)
    }

    /// The last sign that the release's previous hold does not account for.
    pub fn unexplained(&self, release: &str, previous: Option<&Placed>, during: Interval) -> Option<Seconds> {
        let sign = self.last_within(release, during)?;
        match previous {
            Some(previous) if sign <= previous.start + LAG || sign < previous.ends.start => None,
            Some(previous) => Some(sign.max(previous.end())),
            None => Some(sign),
        }
    }
}

/// When Helm marked this record of its own as being uninstalled.
fn uninstalls(secret: &Timeline) -> Vec<Seconds> {
    let is_marked = |state: &Value| object::label(state, "status") == Some("uninstalling");
    let onsets =
        secret.changes().filter(|(_, before, state)| is_marked(state) && !before.is_some_and(is_marked));
    onsets.map(|(t, ..)| t).collect()
}
