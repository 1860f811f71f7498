//! `converged`: everything that Flux reconciles is Ready, at its own generation and its source's revision.

use serde_json::Value;
use upgauge_kube::flux::{REQUESTED_AT, SOURCE_GROUP, VERSION_DIGITS};
use upgauge_kube::object::{self, Key, text};
use upgauge_model::Seconds;

use super::scene::{is_suspended, revision};
use super::{Problem, Scene, Survey, Weight};
use crate::diagnosis;
use crate::history::{Need, Timeline, release};
use crate::holds::LAG;
use crate::rules::plural;

/// A routine reconcile makes an object's Ready `Unknown` for less than this.
const ROUTINE: Seconds = 5.0;

pub fn survey<'a>(scene: &Scene<'a>) -> Survey {
    let sources = scene.objects.all().filter(|timeline| timeline.key.group == SOURCE_GROUP);
    let all = sources.chain(scene.kustomizations.iter().chain(&scene.releases).copied());
    let (suspended, subjects): (Vec<&Timeline>, Vec<&Timeline>) = all
        .filter(|timeline| scene.after(timeline).is_some_and(is_reconciled))
        .partition(|timeline| scene.after(timeline).is_some_and(is_suspended));
    if subjects.is_empty() {
        return Survey::not_applicable("Flux reconciles nothing");
    }
    let end = scene.window.end;
    // That a release has read its values shows only in its controller's holds.
    let unseen = scene.evidence.history.gap([Need::Controllers], scene.window);
    let stale = |timeline: &Timeline<'a>| stale_values(scene, timeline);
    let problem = |timeline: &&Timeline<'a>| {
        let what = lacks(scene, timeline, end).or_else(|| stale(timeline).filter(|_| unseen.is_none()))?;
        Some(Problem::new(Weight::Inferred, &timeline.key, end, what).unless_old(is_old(scene, timeline)))
    };
    let mut problems: Vec<Problem> = subjects.iter().filter_map(problem).collect();
    // A Kustomization that waits for a release only repeats what the release says.
    problems.sort_by_key(|problem| problem.object.kind == "Kustomization");
    let mut summary =
        format!("{} became Ready at the target revision", plural(subjects.len(), "Flux object"));
    if !suspended.is_empty() {
        summary += &format!(", leaving out {}", plural(suspended.len(), "suspended one"));
    }
    let undecided = unseen.filter(|_| subjects.iter().any(|timeline| stale(timeline).is_some()));
    Survey { undecided, ..Survey::new(subjects.len(), summary, problems) }
}

/// The others have no controller that gives them a Ready condition.
fn is_reconciled(state: &Value) -> bool {
    state["kind"] != "ExternalArtifact" && state["spec"]["type"] != "oci"
}

/// Whether the object existed at the window's start, and was not in order then.
pub fn was_broken(scene: &Scene, timeline: &Timeline) -> bool {
    let start = scene.window.start;
    timeline.at(start).is_some_and(|state| !is_suspended(state)) && lacks(scene, timeline, start).is_some()
}

/// Whether a Kustomization has applied its objects, however healthy they are.
pub fn has_applied(state: &Value) -> bool {
    let reason = object::condition(state, "Ready").map_or("", |ready| text(ready, "/reason"));
    object::is_true(state, "Ready")
        || object::condition(state, "Healthy").is_some()
            && matches!(reason, "HealthCheckFailed" | "Progressing")
}

/// A Kustomization that was only unhealthy, and now cannot be applied, is newly broken.
fn is_old(scene: &Scene, timeline: &Timeline) -> bool {
    let applied = |state: Option<&Value>| state.is_some_and(has_applied);
    was_broken(scene, timeline)
        && (!applied(timeline.at(scene.window.start)) || applied(timeline.at(scene.window.end)))
}

/// What keeps the object from having arrived at this time, as the rest of a sentence.
pub fn lacks(scene: &Scene, timeline: &Timeline, at: Seconds) -> Option<String> {
    let now = timeline.at(at)?;
    let why = state_lacks(scene, &timeline.key, now, at)?;
    let routine = |t: Seconds, state: &Value| {
        t > at - ROUTINE
            && object::condition(state, "Ready").is_some_and(|ready| ready["status"] == "Unknown")
    };
    let mut earlier = timeline.until(at).iter().rev().map_while(|(t, state)| Some((*t, (*state)?)));
    let arrived = earlier.find(|(t, state)| !routine(*t, state)).is_some_and(|(_, state)| {
        state["metadata"]["generation"] == now["metadata"]["generation"]
            && state_lacks(scene, &timeline.key, state, at).is_none()
    });
    (!arrived).then_some(why)
}

fn state_lacks(scene: &Scene, key: &Key, state: &Value, at: Seconds) -> Option<String> {
    let (metadata, status) = (&state["metadata"], &state["status"]);
    let requested = &metadata["annotations"][REQUESTED_AT];
    match object::condition(state, "Ready") {
        _ if release::is_deleting(state) => Some("is still being deleted".to_owned()),
        None => Some("has no Ready condition".to_owned()),
        Some(ready) if ready["status"] != "True" => Some(format!("has {}", diagnosis::describe(ready))),
        _ if status["observedGeneration"] != metadata["generation"] => Some(format!(
            "is Ready at generation {}, and not at {}",
            status["observedGeneration"], metadata["generation"]
        )),
        _ if requested.is_string() && status["lastHandledReconcileAt"] != *requested => {
            Some("has not answered the request to reconcile".to_owned())
        }
        _ => behind(scene, key, state, at)
            .map(|(has, target)| format!("is Ready at {has}, and not at {target}")),
    }
}

/// The revision that the object has and the one that its source offers, if they differ.
fn behind(scene: &Scene, key: &Key, state: &Value, at: Seconds) -> Option<(String, String)> {
    let source = match release::is_release(key) {
        true => release::source(scene.objects, key, state),
        false => release::follow(scene.objects, key, &state["spec"]["sourceRef"]),
    };
    let source = source?.at(at)?;
    let target = revision(source);
    let has = match key.kind.as_str() {
        "Kustomization" => text(state, "/status/lastAppliedRevision"),
        "HelmChart" => text(state, "/status/observedSourceArtifactRevision"),
        "HelmRelease" => text(state, "/status/history/0/chartVersion"),
        _ => return None,
    };
    let arrived = match target.rsplit_once(':') {
        _ if target.is_empty() || has == target => true,
        _ if !release::is_release(key) || source["kind"] == "HelmChart" => false,
        Some((_, digest)) => has.ends_with(digest.get(..VERSION_DIGITS).unwrap_or(digest)),
        // Such a revision says nothing of the chart's version, so only a later reconcile shows it was seen.
        None => return None,
    };
    (!arrived).then(|| (has.to_owned(), target.to_owned()))
}

/// A release does not watch its `valuesFrom` unless it is told to, and stays Ready on the old values.
fn stale_values<'a>(scene: &Scene<'a>, timeline: &Timeline<'a>) -> Option<String> {
    let holds = scene.evidence.holds.of(timeline);
    scene.value_sources(timeline, scene.window.end).find_map(|from| {
        let changes = from.changes().filter(|(t, before, state)| {
            scene.window.contains(*t) && before.is_none_or(|before| before["data"] != state["data"])
        });
        let (changed, ..) = changes.last()?;
        let seen = holds.iter().any(|hold| changed - LAG <= hold.start && hold.start <= scene.window.end);
        (!seen).then(|| format!("has not been reconciled since its values in {} changed", from.key))
    })
}
