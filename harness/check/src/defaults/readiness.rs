//! Whether a Flux object is Ready at its own generation and its source's revision, and whether it was before.

use serde_json::Value;
use upgauge_kube::flux::{self, Progress};
use upgauge_kube::object::{self, text};
use upgauge_model::Seconds;

use super::upgrade::Upgrade;
use crate::diagnosis;
use crate::history::Timeline;

/// A routine reconcile makes an object's Ready `Unknown` for less than this.
const ROUTINE: Seconds = 5.0;

/// Whether the object existed at the window's start, and was not in order then.
pub fn was_broken(upgrade: &Upgrade, timeline: &Timeline) -> bool {
    let start = upgrade.window.start;
    timeline.at(start).is_some_and(|state| !flux::is_suspended(state))
        && lacks(upgrade, timeline, start).is_some()
}

/// Whether what is wrong with the object at this time was wrong with it at the window's start.
pub fn is_old_trouble(upgrade: &Upgrade, timeline: &Timeline, at: Seconds) -> bool {
    let start = upgrade.window.start;
    was_broken(upgrade, timeline)
        && match [start, at].map(|at| diagnosis::error(timeline, at)) {
            [Some(_), Some(_)] => diagnosis::is_same_trouble(upgrade.objects, timeline, start, at),
            // It had yet to say what was wrong, so only inputs that stayed the same show that it is nothing new.
            [None, Some(_)] => !upgrade.has_new_inputs(timeline),
            [_, None] => true,
        }
}

/// What keeps the object from having arrived at this time, as the rest of a sentence.
pub fn lacks(upgrade: &Upgrade, timeline: &Timeline, at: Seconds) -> Option<String> {
    let now = timeline.at(at)?;
    let why = state_lacks(upgrade, now, at)?;
    let routine = |t: Seconds, state: &Value| {
        t > at - ROUTINE
            && object::condition(state, "Ready").is_some_and(|ready| ready["status"] == "Unknown")
    };
    let mut earlier = timeline.until(at).rev().map_while(|(t, state)| Some((t, state?)));
    let arrived = earlier.find(|(t, state)| !routine(*t, state)).is_some_and(|(_, state)| {
        state["metadata"]["generation"] == now["metadata"]["generation"]
            && state_lacks(upgrade, state, at).is_none()
    });
    (!arrived).then_some(why)
}

fn state_lacks(upgrade: &Upgrade, state: &Value, at: Seconds) -> Option<String> {
    let (generation, observed) = (&state["metadata"]["generation"], &state["status"]["observedGeneration"]);
    match object::condition(state, "Ready") {
        _ if object::is_deleting(state) => Some("is still being deleted".to_owned()),
        None => Some("has no Ready condition".to_owned()),
        Some(ready) if text(ready, "/status") != "True" => Some(format!("has {}", object::describe(ready))),
        _ if observed != generation => {
            Some(format!("is Ready at generation {observed}, and not at {generation}"))
        }
        _ if flux::has_open_request(state) => Some("has not answered the request to reconcile".to_owned()),
        _ => {
            let source = upgrade.objects.source(state)?.at(at)?;
            let has = flux::behind(state, source, Progress::Applied)?;
            Some(format!("is Ready at {has}, and not at {}", flux::revision(source)))
        }
    }
}
