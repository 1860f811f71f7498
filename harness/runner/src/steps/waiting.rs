//! Waiting for the recorded state to become something.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use upgauge_api::resource::{HELM_RELEASE, POD};
use upgauge_kube::flux::is_acting;
use upgauge_kube::object::{Key, text};
use upgauge_model::check::Subject;
use upgauge_model::predicate::{Compiled, Predicate};

use super::{CaseRun, Error};
use crate::observe::{is_helm_controller, thread_time};
use crate::recorder::ClusterState;

/// A reconcile can keep its worker for a second after its last write, while it waits for its cache.
const SETTLE_DEADLINE: Duration = Duration::from_millis(1500);
const OBSERVED_DEADLINE: Duration = Duration::from_secs(30);
/// A look at a thousand objects after each of their changes would take a core from the cluster. So after a
/// costly look, changes are let gather for many times as long as it took.
const COSTLY_LOOK: Duration = Duration::from_millis(2);
const REST_FOR_A_LOOK: u32 = 100;
const LONGEST_REST: Duration = Duration::from_millis(500);

impl CaseRun<'_> {
    /// Looks now, and after every change, until `look` succeeds. Its error says what is still missing.
    pub(super) async fn until<T>(&self, mut look: impl FnMut(&ClusterState) -> Result<T, String>) -> T {
        let mut seen = self.recorder.subscribe();
        loop {
            let began = thread_time();
            match look(&seen.borrow_and_update()) {
                Ok(found) => return found,
                Err(missing) => drop(self.waiting_for.send_replace(missing)),
            }
            let cost = thread_time().saturating_sub(began);
            if cost > COSTLY_LOOK {
                tokio::time::sleep(LONGEST_REST.min(cost * REST_FOR_A_LOOK)).await;
            }
            // The recorder outlives the steps, so the channel cannot close.
            let _ = seen.changed().await;
        }
    }

    pub(super) async fn wait(&self, subject: &Subject, until: &Predicate, count: usize) -> Result<(), Error> {
        let compiled = until.compile().map_err(|error| Error::Step(error.to_string()))?;
        let mut straggler: Option<Key> = None;
        self.until(|seen| {
            satisfied(seen, subject, &compiled, count, &mut straggler)
                .map_err(|what| format!("{what} ({until})"))
        })
        .await;
        Ok(())
    }

    /// A helm-controller is ready before it works. With `alone`, this also waits for the pods that it
    /// replaces, which work on while they end.
    pub(super) async fn workers_started(&self, alone: bool) {
        self.until(|seen| {
            let mut pods = seen.objects.all(&POD).filter(|pod| is_helm_controller(pod));
            pods.try_for_each(|pod| {
                let name = text(pod, "/metadata/name");
                match pod["metadata"]["deletionTimestamp"].is_string() {
                    true if alone => Err(format!("{name} to end")),
                    false if !seen.workers.contains_key(name) => Err(format!("{name} to start its workers")),
                    _ => Ok(()),
                }
            })
        })
        .await;
    }

    /// A helm-controller can be at work before the kubelet says that it runs, and its holds would be missed.
    /// Reconciles that have done their work are then let end, so that they are not recorded as unfinished.
    pub(super) async fn settle(&self) -> Result<(), Error> {
        let observed = tokio::time::timeout(OBSERVED_DEADLINE, self.workers_started(false)).await;
        observed.map_err(|_| {
            Error::Step(format!("at the end, still waiting for {}", *self.waiting_for.borrow()))
        })?;
        self.workers_idle().await;
        Ok(())
    }

    /// Waits a moment for the reconciles that have done their work to end.
    pub(super) async fn workers_idle(&self) {
        // An action shows in its release's status first, and counts only once it is in the log.
        let idle = |seen: &ClusterState| {
            busy(seen) as usize <= acting(seen).count()
                && acting(seen).all(|name| seen.announced.contains(&name))
        };
        let mut seen = self.recorder.subscribe();
        let _ = tokio::time::timeout(SETTLE_DEADLINE, seen.wait_for(idle)).await;
    }
}

/// The `straggler` is the object that fell short at the last look. While it still does, the others need none.
fn satisfied(
    seen: &ClusterState,
    subject: &Subject,
    predicate: &Compiled<'_>,
    count: usize,
    straggler: &mut Option<Key>,
) -> Result<(), String> {
    let mut others: Vec<(&str, &Value)> = Vec::new();
    for (name, selector) in &subject.with {
        others.push((
            name,
            seen.objects.select(selector).next().ok_or_else(|| format!("{selector} to exist"))?,
        ));
    }
    let test = |object: &Value| match predicate.test(object, &others) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Key::of(object).to_string()),
        Err(error) => Err(format!("{}, for which the expression fails: {error}", Key::of(object))),
    };
    let known = straggler.as_ref().and_then(|key| seen.objects.by_key(key));
    known.filter(|object| subject.objects.matches(object)).map_or(Ok(()), |object| test(object))?;
    let selected: Vec<&Arc<Value>> = seen.objects.select(&subject.objects).collect();
    if selected.len() < count {
        return Err(format!("{count} of {}, of which {} exist", subject.objects, selected.len()));
    }
    selected
        .into_iter()
        .try_for_each(|object| test(object).inspect_err(|_| *straggler = Some(Key::of(object))))
}

fn busy(seen: &ClusterState) -> u32 {
    seen.workers.values().map(|(busy, _)| busy).sum()
}

/// The releases, as `namespace/name`, that say that a Helm action is under way.
pub fn acting(seen: &ClusterState) -> impl Iterator<Item = String> {
    let releases = seen.objects.all(&HELM_RELEASE).filter(|release| is_acting(release));
    releases.map(|it| format!("{}/{}", text(it, "/metadata/namespace"), text(it, "/metadata/name")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::Change;
    use upgauge_kube::selector::Selector;

    use super::*;

    #[test]
    fn a_wait_ends_only_when_all_objects_satisfy_it_at_once() {
        let labels = [("waited".to_owned(), "true".to_owned())].into();
        let subject =
            Subject { objects: Selector { labels, ..Selector::all("", "Pod") }, ..Subject::default() };
        let until = Predicate { cel: Some("self.done".to_owned()), ..Predicate::default() };
        let (compiled, mut seen, mut straggler) = (until.compile().unwrap(), ClusterState::default(), None);
        let mut look = |pods: &[(&str, &str, bool)]| {
            let pod = |(name, waited, done): &(&str, &str, bool)| {
                let metadata = json!({"name": name, "labels": {"waited": waited}});
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "done": done})
            };
            seen.objects.update(&POD, Change::Listed(pods.iter().map(pod).collect()));
            satisfied(&seen, &subject, &compiled, 1, &mut straggler).err()
        };
        assert_eq!(look(&[("a", "true", true), ("b", "true", false)]).unwrap(), "Pod/b");
        assert_eq!(look(&[("a", "true", false), ("b", "true", true)]).unwrap(), "Pod/a");
        assert_eq!(look(&[("a", "false", false), ("b", "true", true)]), None);
        assert!(look(&[]).unwrap().contains("0 exist"));
    }
}
