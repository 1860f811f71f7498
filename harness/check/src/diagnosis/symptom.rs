//! What an object says is wrong with it, by the conventions of the Kubernetes API alone.

use serde_json::Value;
use upgauge_kube::object::{describe, explain, is_deleting, items, text};
use upgauge_model::Seconds;

use crate::history::Timeline;

/// Words in the type of a condition that is bad when true, or in the reason of one that is bad when false.
const TROUBLE: [&str; 9] =
    ["error", "fail", "exceeded", "backoff", "invalid", "denied", "unschedulable", "degraded", "stalled"];
/// The ends of the types of conditions that have to become true.
const GOALS: [&str; 5] = ["Ready", "Available", "Healthy", "Established", "Bound"];

#[derive(Clone)]
pub struct Symptom {
    /// Otherwise the object is only not ready yet.
    pub is_error: bool,
    pub reason: String,
    pub detail: String,
}

/// An object that retries drops its error for a moment each time, so one that is not ready is given the
/// last error that it has had since it was.
pub fn of(timeline: &Timeline, at: Seconds) -> Option<Symptom> {
    let mut unwell = timeline.until(at).rev().map_while(|(_, state)| current(state?));
    let now = unwell.next()?;
    if now.is_error { Some(now) } else { unwell.find(|earlier| earlier.is_error).or(Some(now)) }
}

pub fn current(object: &Value) -> Option<Symptom> {
    let phase = text(object, "/status/phase");
    // A pod that is being replaced ends as Failed, because it is killed.
    if phase == "Succeeded" || phase == "Failed" && is_deleting(object) {
        return None;
    }
    let containers =
        ["/status/initContainerStatuses", "/status/containerStatuses"].map(|list| items(object, list));
    let conditions = items(object, "/status/conditions").iter();
    let condition =
        conditions.filter_map(|condition| Some((rank(condition)?, condition))).min_by_key(|(rank, _)| *rank);
    let condition = condition.map(|(rank, condition)| Symptom {
        is_error: rank < Rank::NotReady,
        reason: text(condition, "/reason").to_owned(),
        detail: describe(condition),
    });
    containers.into_iter().flatten().find_map(container).or(condition).or_else(|| {
        let is_error = matches!(phase, "Failed" | "Lost");
        let detail = explain(&format!("phase {phase}"), &object["status"]);
        (is_error || phase == "Pending").then(|| Symptom { is_error, reason: phase.to_owned(), detail })
    })
}

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Such as `ReplicaFailure=True`, which has the cause where `Progressing=False` has only its effect.
    Fault,
    Failed,
    /// It says only that a controller has given up.
    Stalled,
    NotReady,
    Reconciling,
}

fn rank(condition: &Value) -> Option<Rank> {
    let troubled = |words: &str| TROUBLE.iter().any(|word| words.to_lowercase().contains(word));
    match (text(condition, "/type"), text(condition, "/status") == "True") {
        ("Stalled", true) => Some(Rank::Stalled),
        ("Reconciling", true) => Some(Rank::Reconciling),
        (kind, is_true) if troubled(kind) => is_true.then_some(Rank::Fault),
        (_, false) if troubled(text(condition, "/reason")) => Some(Rank::Failed),
        (kind, false) if GOALS.iter().any(|goal| kind.ends_with(goal)) => Some(Rank::NotReady),
        _ => None,
    }
}

fn container(status: &Value) -> Option<Symptom> {
    let exit = |state: &Value| {
        let code = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0)?;
        Some(explain(&format!("exited with code {code}"), &state["terminated"]))
    };
    let waiting = &status["state"]["waiting"];
    let (reason, what) = match (waiting["reason"].as_str(), exit(&status["lastState"])) {
        (None | Some("ContainerCreating" | "PodInitializing"), _) => ("exit", exit(&status["state"])?),
        (Some(reason), Some(exit)) => ("exit", format!("is in {reason}; it last {exit}")),
        (Some(reason), None) => (reason, explain("cannot start", waiting)),
    };
    let detail = format!("container {} {what}", text(status, "/name"));
    Some(Symptom { is_error: true, reason: reason.to_owned(), detail })
}
