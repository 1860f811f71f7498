//! The Flux objects that are still at work, and whose end is known all the same: a release that upgrades itself for
//! ever, and a wait for a pod that can never start.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_api::resource::HELM_RELEASE;

use upgauge_kube::flux::is_acting;
use upgauge_kube::object::{Key, condition, group, is_deleting, is_true, items, text};
use upgauge_kube::origin::{applied_by, is_hook};
use upgauge_kube::time_scale::{self, Role};
use upgauge_kube::workload::pod_has_ended;
use upgauge_model::Seconds;
use upgauge_model::plan::Action;
use upgauge_model::recording::{Fate, Foregone};

use super::reconciliation::{self, Reconciliation};
use super::rollouts;
use crate::job::Job;

/// One change brings a release a new chart, new values and perhaps a few new sources of values, but not this many.
const LOOP: u64 = 10;
/// A shorter timeout is waited out, since it would end, and be remedied, in the midst of the steps that follow.
const SHORTEST_SPARED: Seconds = 60.0;

/// What one wait has seen of them.
#[derive(Default)]
pub struct Outlook {
    spares_timeouts: bool,
    /// What has been recorded.
    pub(super) known: Vec<Foregone>,
    /// Each release's Helm revision when it was first seen, or last seen to have failed.
    revisions: BTreeMap<Key, u64>,
}

impl Outlook {
    pub fn new(spares_timeouts: bool) -> Self {
        Self { spares_timeouts, ..Self::default() }
    }

    /// For the wait of this step. A timeout is spared only if no real program could bring what a pod lacks, no later
    /// ref needs the Helm action to have ended, and no check of the user's own may want to see it.
    pub(super) fn for_step(job: &Job, step: usize) -> Self {
        let is_simulated = !job.has_real_pods() && job.plan.images.is_empty();
        let is_last = !job.plan.steps[step..].iter().any(|it| matches!(it.action, Action::Serve(_)));
        let is_usual = job.plan.spec.checks.iter().all(|check| check.rule.as_default().is_some());
        Self::new(is_simulated && is_last && is_usual)
    }

    /// What is foregone, if that is all that is `running`. Otherwise, one of those objects whose end is open.
    pub fn of(
        &mut self,
        objects: &Objects,
        mut running: Vec<Arc<Value>>,
    ) -> Result<Vec<Foregone>, Arc<Value>> {
        let mut found = self.loops(objects);
        let is_open = |found: &[Foregone], it: &Value| found.iter().all(|known| known.object != Key::of(it));
        running.retain(|it| is_open(&found, it));
        if self.spares_timeouts && !running.is_empty() && running.iter().all(|it| waits_long(objects, it)) {
            let pods = refused_pods(objects).unwrap_or_default();
            found.extend(running.iter().filter_map(|waiter| {
                let (pod, why) = pods.iter().find(|(pod, _)| awaits(objects, waiter, pod))?;
                let message = format!("{} can never start: {why}", Key::of(pod));
                Some(Foregone { object: Key::of(waiter), fate: Fate::Timeout, message })
            }));
        }
        // A Kustomization that checks the health of such a thing shares its fate, and so do those above it.
        let mut doomed: Vec<Key> = found.iter().map(|it| it.object.clone()).collect();
        running.retain(|it| is_open(&found, it));
        while let Some(key) = doomed.pop() {
            let parent = objects.by_key(&key).and_then(|it| applied_by(it));
            let follows = |it: &mut Arc<Value>| Some(Key::of(it)) == parent && checks_health(objects, it);
            doomed.extend(running.extract_if(.., follows).map(|it| Key::of(&it)));
        }
        running.pop().map_or(Ok(found), Err)
    }

    fn loops(&mut self, objects: &Objects) -> Vec<Foregone> {
        let looping = |release: &Arc<Value>| {
            let revision = release["status"]["history"][0]["version"].as_u64()?;
            let first = self.revisions.entry(Key::of(release)).or_insert(revision);
            // Retries and rollbacks make revisions too, and come to an end.
            if reconciliation::failures(release) > 0 {
                *first = revision;
            }
            let message = format!("each upgrade leads to the next, {LOOP} times in a row");
            (revision >= *first + LOOP).then(|| Foregone {
                object: Key::of(release),
                fate: Fate::Loop,
                message,
            })
        };
        objects.all(&HELM_RELEASE).filter_map(looping).collect()
    }
}

/// For a line of progress: a pod that the object waits for, and why it is not let start.
pub fn first_refusal(objects: &Objects, waiter: &Value) -> Option<String> {
    reconciliation::all(objects, "", "Pod").iter().filter(|pod| !is_true(pod, "Ready")).find_map(|pod| {
        let why = refusal(pod).filter(|_| awaits(objects, waiter, pod))?;
        Some(format!("{}: {why}", Key::of(pod)))
    })
}

/// Whether it has applied what its source has now, and waits for that with a timeout that is worth sparing.
fn waits_long(objects: &Objects, object: &Value) -> bool {
    let fields = time_scale::fields(group(object), text(object, "/kind"), object);
    let mut timeouts = fields.iter().filter(|it| it.role == Role::Timeout).filter_map(|it| it.read(object));
    let is_current = object["status"]["lastAttemptedGeneration"] == object["metadata"]["generation"];
    let waits = is_acting(object) && is_current && reconciliation::is_at_target(objects, object);
    (waits || checks_health(objects, object)) && timeouts.all(|it| it >= SHORTEST_SPARED)
}

fn checks_health(objects: &Objects, object: &Value) -> bool {
    let is_open = |it: &Value| {
        it["status"] == "Unknown" && it["observedGeneration"] == object["metadata"]["generation"]
    };
    condition(object, "Healthy").is_some_and(is_open) && reconciliation::is_at_target(objects, object)
}

/// With the reason of each. Nothing, if anything may yet happen that lets one start.
fn refused_pods(objects: &Objects) -> Option<Vec<(Arc<Value>, String)>> {
    let pods = reconciliation::all(objects, "", "Pod");
    let unready =
        pods.into_iter().filter(|pod| is_deleting(pod) || !is_true(pod, "Ready") && !pod_has_ended(pod));
    let refused: Vec<_> = unready.map(|pod| refusal(&pod).map(|why| (pod, why))).collect::<Option<_>>()?;
    let is_held_up = |key: &Key| {
        key.kind == "PersistentVolumeClaim"
            || refused.iter().any(|(pod, _)| Key::of(top(objects, pod)) == *key)
    };
    let would_retry = |it: &Arc<Value>| reconciliation::of(objects, it) == Reconciliation::Due;
    let is_still = !refused.is_empty()
        && rollouts::unfinished(objects).iter().all(|(key, _)| is_held_up(key))
        && !reconciliation::reconciled(objects).iter().any(would_retry);
    is_still.then_some(refused)
}

/// Why the scheduler or the kubelet does not let the pod become ready.
fn refusal(pod: &Value) -> Option<String> {
    let statuses =
        ["/status/initContainerStatuses", "/status/containerStatuses"].map(|path| items(pod, path));
    let mut waiting = statuses.into_iter().flatten().map(|it| &it["state"]["waiting"]);
    let of_container =
        waiting.find(|it| ["CreateContainerConfigError", "InvalidImageName"].contains(&text(it, "/reason")));
    let of_scheduler = condition(pod, "PodScheduled").filter(|it| it["reason"] == "Unschedulable");
    // The simulated kubelet adds trouble with a volume or a probe to its list of unready containers.
    let of_kubelet = || Some(text(condition(pod, "Ready")?, "/message").split_once("]: ")?.1);
    let why = of_container.or(of_scheduler).map(|it| text(it, "/message")).or_else(of_kubelet);
    why.filter(|_| !is_deleting(pod)).map(str::to_owned)
}

/// Flux does not wait for the pods of a CronJob. Helm labels no hook, so one is taken to be of a release beside it.
fn awaits(objects: &Objects, waiter: &Value, pod: &Value) -> bool {
    let top = top(objects, pod);
    let home = waiter["spec"]["targetNamespace"].as_str().unwrap_or(text(waiter, "/metadata/namespace"));
    let is_its = match applied_by(top) {
        Some(key) => key == Key::of(waiter),
        None => is_hook(top) && is_acting(waiter) && top["metadata"]["namespace"] == home,
    };
    let is_named = |check: &Value| check["kind"] == top["kind"] && check["name"] == top["metadata"]["name"];
    let named = items(waiter, "/spec/healthChecks").iter().any(is_named);
    let waits_for_all = waiter["kind"] == "HelmRelease" || waiter["spec"]["wait"] == true;
    top["kind"] != "CronJob" && (named || is_its && waits_for_all)
}

/// The owner that has no owner. A pod's are at most a Job and a CronJob, or a ReplicaSet and a Deployment.
fn top<'a>(objects: &'a Objects, pod: &'a Value) -> &'a Value {
    let owner = |object: &&'a Value| {
        let (owner, namespace) =
            (&object["metadata"]["ownerReferences"][0], text(object, "/metadata/namespace"));
        let key = Key::new(group(owner), text(owner, "/kind"), namespace, text(owner, "/name"));
        objects.by_key(&key).map(AsRef::as_ref)
    };
    std::iter::successors(Some(pod), owner).take(3).last().unwrap_or(pod)
}
