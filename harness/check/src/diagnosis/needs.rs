//! What a Job's pod could not start without. A Job that never gets a pod says nothing of why in its status.

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_kube::references::{Need, Outcome, Part, Snapshot, Target};
use upgauge_model::Seconds;
use upgauge_model::result::Cause;

use super::links;
use crate::history::{Objects, Timeline};
use crate::interval::Interval;

/// Something that a pod needs, and that was not there at any time of an interval.
pub struct Unmet {
    pub field: String,
    pub target: Target,
}

pub fn unmet(objects: &Objects, workload: &Value, during: Interval) -> Vec<Unmet> {
    let alone = Snapshot::new([workload], []);
    let mut needed = alone.references();
    needed.retain(|it| {
        it.need == Need::Start && it.outcome == Outcome::Unknown && it.target.object != *it.from
    });
    let is_unmet = |target: &Target| {
        let Key { group, kind, .. } = &target.object;
        let states = objects.get(&target.object).into_iter().flat_map(|timeline| timeline.during(during));
        let meets = |state| {
            let with_target = Snapshot::new([workload, state], []);
            target.part == Part::Whole
                || with_target.references().iter().any(|it| it.target == *target && !it.outcome.is_missing())
        };
        objects.watched_since(group, kind).is_some() && !states.filter_map(|(_, state)| state).any(meets)
    };
    needed
        .into_iter()
        .filter(|it| is_unmet(&it.target))
        .map(|it| Unmet { field: it.field, target: it.target })
        .collect()
}

/// Whether the Job, or the bare pod, has never got as far as running.
pub fn is_held_up(state: &Value) -> bool {
    let status = &state["status"];
    ["ready", "succeeded"].iter().all(|count| status[count].as_u64().unwrap_or_default() == 0)
        && !matches!(status["phase"].as_str(), Some("Running" | "Succeeded"))
}

/// The first of the object's Jobs that waits for something, and then what it waits for.
pub fn of_jobs(objects: &Objects, owner: &Timeline, at: Seconds) -> Vec<Cause> {
    let mut jobs = links::parts(objects, owner, at).into_iter().filter(|part| part.key.kind == "Job");
    let waiting = jobs.find_map(|job| {
        let state = job.at(at).filter(|state| is_held_up(state))?;
        Some((job, unmet(objects, state, Interval::new(at, at)).into_iter().next()?))
    });
    let Some((job, Unmet { field, target })) = waiting else { return Vec::new() };
    let detail = match target.part {
        Part::Whole => "does not exist".to_owned(),
        part => format!("has no {part}"),
    };
    vec![
        Cause {
            object: job.key.to_string(),
            detail: format!("cannot start a pod without what it names at {field}"),
        },
        Cause { object: target.object.to_string(), detail },
    ]
}
