//! `green-means-working`: what a Ready release or Kustomization has applied is really running.

use std::collections::HashSet;

use serde_json::Value;
use upgauge_kube::object::{self, Key, items, text};
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;

use super::arrival::{lacks, was_broken};
use super::{Problem, Scene, Survey, Weight};
use crate::diagnosis;
use crate::history::{Timeline, release};
use crate::interval::Interval;
use crate::rules::plural;

pub fn survey(scene: &Scene) -> Survey {
    let end = scene.window.end;
    let is_green = |timeline: &&&Timeline| {
        let ready = |state| object::is_true(state, "Ready") || lacks(scene, timeline, end).is_none();
        // The Ready of a Kustomization that was unhealthy already cannot show what breaks in it now.
        let blind = timeline.key.kind == "Kustomization" && was_broken(scene, timeline);
        timeline.at(end).is_some_and(|state| ready(state) || blind)
    };
    let green: Vec<&&Timeline> =
        scene.releases.iter().chain(&scene.kustomizations).filter(is_green).collect();
    if green.is_empty() {
        return Survey::not_applicable("no HelmRelease or Kustomization is Ready");
    }
    let (mut problems, mut seen) = (Vec::new(), HashSet::new());
    for top in &green {
        let owners = scene.after(top).map_or(&[][..], |state| items(state, "/metadata/ownerReferences"));
        let owners = owners.iter().filter_map(|owner| {
            let find = |namespace| scene.objects.find(text(owner, "/kind"), namespace, text(owner, "/name"));
            find(&top.key.namespace).or_else(|| find(""))
        });
        let mut report = |timeline: &Timeline, look: &dyn Fn(Seconds) -> Option<String>| {
            let Some(what) = look(end) else { return };
            let problem =
                Problem::new(Weight::Inferred, &timeline.key, end, format!("{what}, under {}", top.key));
            problems.push(problem.unless_old(look(scene.window.start).is_some()));
        };
        let parts = diagnosis::parts(scene.objects, top, end).into_iter();
        for part in parts.filter(|part| !diagnosis::is_flux(&part.key) && seen.insert(&part.key)) {
            report(part, &|at| trouble_within(scene, part, at));
        }
        for summary in owners.chain([**top]) {
            report(summary, &|at| workloads_unready(summary.at(at)?));
        }
    }
    let summary = format!("nothing is stuck among {} that Flux applied", plural(seen.len(), "object"));
    Survey::new(green.len(), summary, problems)
}

/// The first trouble of the object or of anything that it owns.
fn trouble_within<'a>(scene: &Scene<'a>, part: &'a Timeline<'a>, at: Seconds) -> Option<String> {
    let (mut left, mut seen): (_, HashSet<&Key>) = (vec![part], HashSet::new());
    while let Some(timeline) = left.pop() {
        // Flux's own objects are judged by themselves, and a hook is not part of what runs.
        let counts = |state: &&Value| {
            !release::is_deleting(state) && state["metadata"]["annotations"]["helm.sh/hook"].is_null()
        };
        let Some(state) = timeline.at(at).filter(counts) else { continue };
        if diagnosis::is_flux(&timeline.key) || !seen.insert(&timeline.key) {
            continue;
        }
        match trouble(scene, timeline, state, at) {
            Some(what) if timeline.key == part.key => return Some(what),
            Some(what) => return Some(format!("owns {}, which {what}", timeline.key)),
            None => left.extend(scene.objects.owned(state, at)),
        }
    }
    None
}

fn trouble(scene: &Scene, timeline: &Timeline, state: &Value, at: Seconds) -> Option<String> {
    let is_false = |kind| object::condition(state, kind).is_some_and(|found| found["status"] == "False");
    let error = || diagnosis::error(timeline, at).map(|detail| format!("is failing ({detail})"));
    match (timeline.key.group.as_str(), timeline.key.kind.as_str()) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet") => unfinished(state),
        ("", "PersistentVolumeClaim") => {
            let idle =
                state["status"]["phase"] == "Bound" || awaits_consumer(scene, &timeline.key, state, at);
            (!idle).then(|| "is not bound".to_owned())
        }
        ("batch", "Job") => error().filter(|_| object::is_true(state, "Failed")),
        // A Job that succeeded at its second try leaves a failed pod behind.
        ("", "Pod")
            if state["status"]["phase"] == "Failed" && state["metadata"]["ownerReferences"].is_array() =>
        {
            None
        }
        ("", "Pod") => error(),
        _ => workloads_unready(state).or_else(|| error().filter(|_| is_false("Ready"))),
    }
}

fn workloads_unready(state: &Value) -> Option<String> {
    let condition = object::condition(state, "WorkloadsReady").filter(|found| found["status"] == "False")?;
    Some(format!("has {}", diagnosis::describe(condition)))
}

fn unfinished(workload: &Value) -> Option<String> {
    let count = |pointer: &str| workload.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    let [wanted, present, updated, available] = match text(workload, "/kind") {
        "DaemonSet" => [
            "/status/desiredNumberScheduled",
            "/status/currentNumberScheduled",
            "/status/updatedNumberScheduled",
            "/status/numberAvailable",
        ],
        _ => ["/spec/replicas", "/status/replicas", "/status/updatedReplicas", "/status/availableReplicas"],
    }
    .map(count);
    // These leave old pods on purpose.
    let by_hand =
        workload["spec"]["paused"] == true || workload["spec"]["updateStrategy"]["type"] == "OnDelete";
    let kept = if by_hand { wanted } else { count("/spec/updateStrategy/rollingUpdate/partition") };
    let done = count("/status/observedGeneration") >= count("/metadata/generation")
        && updated + kept >= wanted
        && available >= wanted
        && (present <= wanted || by_hand);
    (!done).then(|| {
        format!("has not rolled out ({wanted} wanted, {present} present, {updated} updated, {available} available)")
    })
}

/// Such a claim is unbound by design, until a pod uses it.
fn awaits_consumer(scene: &Scene, claim: &Key, state: &Value, at: Seconds) -> bool {
    let class = scene.objects.find("StorageClass", "", text(state, "/spec/storageClassName"));
    let pods = Selector { namespace: Some(claim.namespace.clone()), ..Selector::all("", "Pod") };
    let uses = |pod: &Value| {
        items(pod, "/spec/volumes")
            .iter()
            .any(|volume| volume["persistentVolumeClaim"]["claimName"] == *claim.name)
    };
    class
        .and_then(|class| class.at(at))
        .is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
        && !scene.objects.select(&pods, Interval::new(at, at)).iter().any(|pod| pod.at(at).is_some_and(uses))
}
