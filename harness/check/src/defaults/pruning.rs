//! Whether an object was deleted on the way, or escaped that only by luck, and whose doing it was.

use serde_json::Value;
use upgauge_kube::flux::{self, inventory_key};
use upgauge_kube::object::{self, Key, items, text};
use upgauge_kube::origin::applied_by;
use upgauge_model::Seconds;

use super::upgrade::Upgrade;
use crate::history::Timeline;

const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
pub const HAND_OVER: &str =
    "Move it in two steps: first set `prune: false` on the old Kustomization, then move it.";

/// When the object that was there at the window's start began to go.
pub fn deletion(upgrade: &Upgrade, timeline: &Timeline) -> Option<Seconds> {
    let uid = &upgrade.before(timeline)?["metadata"]["uid"];
    let intact = |state: &Value| state["metadata"]["uid"] == *uid && !object::is_deleting(state);
    timeline.during(upgrade.window).find(|(_, state)| !state.is_some_and(intact)).map(|(at, _)| at)
}

pub fn lists(flux_object: &Value, key: &Key) -> bool {
    let ids = items(flux_object, "/status/inventory/entries").iter().map(|entry| text(entry, "/id"));
    ids.filter(|id| id.ends_with(&key.kind)).any(|id| inventory_key(id).as_ref() == Some(key))
}

/// The Kustomization that gave the object up to another and would have pruned it, had it been the quicker of the two.
pub fn lost_race<'a>(upgrade: &Upgrade<'a>, timeline: &Timeline) -> Option<&'a Timeline<'a>> {
    let (before, after) = (upgrade.before(timeline)?, upgrade.after(timeline)?);
    let (old, new) = (applied_by(before)?, applied_by(after)?);
    let is_protected =
        ["labels", "annotations"].iter().any(|place| before["metadata"][place][PRUNE] == "disabled");
    let is_moved = old != new && old.kind == "Kustomization";
    let giver = upgrade.objects.get(&old).filter(|_| is_moved && !is_protected)?;
    let last = giver.during(upgrade.window).rev().find_map(|(_, state)| state)?;
    let prunes = match (upgrade.after(giver), text(last, "/spec/deletionPolicy")) {
        (None, "Orphan") => false,
        (None, "Delete" | "WaitForTermination") => true,
        (None, _) => last["spec"]["prune"] == true,
        (Some(now), _) => {
            let waits_for_taker = flux::dependencies(now).any(|dependency| dependency == new);
            now["spec"]["prune"] == true && !waits_for_taker && !lists(now, &timeline.key)
        }
    };
    (prunes && !flux::is_suspended(last)).then_some(giver)
}
