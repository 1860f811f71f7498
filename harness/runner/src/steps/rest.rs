//! Waits until Flux is at rest: nothing is at work but what is foregone, and nothing new has come of it for a while.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;
use upgauge_kube::object::{Key, condition, label, text};
use upgauge_model::check::defaults::CANARY_LABEL;
use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::recording::{Event, Fate, Foregone};

use super::CaseRun;
use super::foregone::{self, Outlook};
use super::reconciliation::{self, Reconciliation};
use crate::job::Progress;
use crate::recorder::ClusterState;

/// One controller takes a moment to notice what another has written.
const QUIET: Duration = Duration::from_secs(2);
/// Flux looks at what it waits for every 5 s, so it has looked twice before its wait counts as hopeless.
const STUCK: Duration = Duration::from_secs(11);
/// What a reconcile leaves behind if it did anything. One that only its interval brought about changes none of these.
const TRACES: [&str; 9] = [
    "/metadata/generation",
    "/status/artifact/digest",
    "/status/history/0/digest",
    "/status/history/0/version",
    "/status/installFailures",
    "/status/lastAppliedRevision",
    "/status/lastAttemptedRevision",
    "/status/lastHandledReconcileAt",
    "/status/upgradeFailures",
];

#[derive(PartialEq)]
struct Rest {
    foregone: Vec<Foregone>,
    traces: BTreeMap<Key, Vec<Option<Value>>>,
}

impl CaseRun<'_> {
    pub(super) async fn rest(&self) {
        let mut rest = self.until(|seen| self.at_rest(seen)).await;
        loop {
            let mut news = rest.foregone.clone();
            news.retain(|it| !self.outlook().known.contains(it));
            let stuck = news.iter().find(|it| it.fate == Fate::Timeout);
            let awaited = stuck
                .map_or("Flux to stay at rest".to_owned(), |it| format!("{} ({})", it.object, it.message));
            let another = self.until(|seen| {
                self.at_rest(seen).and_then(|now| if now == rest { Err(awaited.clone()) } else { Ok(now) })
            });
            let now = match timeout(if stuck.is_some() { STUCK } else { QUIET }, another).await {
                Ok(now) => now,
                Err(_) => self.until(|seen| self.at_rest(seen)).await,
            };
            if now == rest {
                return news.into_iter().for_each(|it| self.stop_waiting_for(it));
            }
            rest = now;
        }
    }

    /// The error says what is still at work.
    fn at_rest(&self, seen: &ClusterState) -> Result<Rest, String> {
        let mut all = reconciliation::reconciled(&seen.objects);
        all.retain(|it| label(it, CANARY_LABEL).is_none() || !it["status"]["history"].is_array());
        let (running, idle): (Vec<Arc<Value>>, Vec<Arc<Value>>) =
            all.into_iter().partition(|it| reconciliation::of(&seen.objects, it) == Reconciliation::Running);
        let foregone = self.outlook().of(&seen.objects, running).map_err(|object| {
            let says = condition(&object, "Ready").map_or("no status yet", |ready| text(ready, "/message"));
            let pod = foregone::first_refusal(&seen.objects, &object).map(|why| format!("; {why}"));
            format!("{} ({says}{})", Key::of(&object), pod.unwrap_or_default())
        })?;
        let mut traces: BTreeMap<Key, Vec<Option<Value>>> =
            idle.iter().map(|it| (Key::of(it), traces(it))).collect();
        traces.retain(|key, _| foregone.iter().all(|it| it.object != *key));
        Ok(Rest { foregone, traces })
    }

    fn stop_waiting_for(&self, foregone: Foregone) {
        let text = format!("{} was not waited for any longer, since {}", foregone.object, foregone.message);
        (self.report)(Progress::Doing(self.recorder.scrub(&text)));
        self.recorder.record(Event::Assumed(Assumption { topic: Topic::Assumed, text }));
        self.recorder.record(Event::Foregone(foregone.clone()));
        self.outlook().known.push(foregone);
    }

    pub(super) fn outlook(&self) -> MutexGuard<'_, Outlook> {
        self.outlook.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn traces(object: &Value) -> Vec<Option<Value>> {
    let reason = condition(object, "Ready").map(|ready| ready["reason"].clone());
    TRACES.iter().map(|pointer| object.pointer(pointer).cloned()).chain([reason]).collect()
}
