//! What one release's next upgrade would wait for, and for how long.

use serde_json::Value;
use upgauge_kube::duration;
use upgauge_kube::flux::{HELM_DEFAULT, inventory_key, is_acting};
use upgauge_kube::kstatus::Status;
use upgauge_kube::object::{self, Key, text};
use upgauge_model::forecast::{Obstacle, Outlook, Release};

use super::Objects;
use super::controller::Controller;
use super::waiter::Waiter;
use crate::diagnosis::present_symptom;
use crate::history::release::name;
use crate::wording::plural;

/// The release, if something is in its way, and all that could not be found out about it.
pub fn examine(state: &Value, controller: &Controller, objects: &Objects) -> (Option<Release>, Vec<String>) {
    let running = is_acting(state);
    // An attempt that has begun goes on when its release is suspended.
    let suspended = state["spec"]["suspend"] == true && !running;
    let mut doubts = Vec::new();
    let found = obstacles(state, controller, objects, &mut doubts);
    if suspended {
        doubts.clear();
    } else if running && found.is_empty() && doubts.is_empty() {
        doubts.push("an action is running, and the inventory does not show what it waits for".to_owned());
    }
    if found.is_empty() {
        return (None, doubts);
    }
    let outlook = match () {
        () if suspended => Outlook::Suspended,
        () if found.iter().any(|(failed, _)| *failed) => Outlook::FailsEarly,
        () if running => Outlook::HoldsNow,
        () => Outlook::WouldHold,
    };
    let mut time = |pointers: &[&str]| {
        let given = pointers.iter().find_map(|pointer| state.pointer(pointer)?.as_str());
        let parsed =
            given.and_then(|it| duration::parse(it).map_err(|why| doubts.push(why.to_string())).ok());
        parsed.unwrap_or(HELM_DEFAULT)
    };
    let timeout = time(&["/spec/upgrade/timeout", "/spec/timeout"]);
    let interval =
        retries_on_failure(state, controller).then(|| time(&["/spec/upgrade/strategy/retryInterval"]));
    let retry = match (interval, state["spec"]["upgrade"]["remediation"]["retries"].as_i64().unwrap_or(0)) {
        (Some(interval), _) => format!("retries after {}, for ever", duration::format(interval)),
        (None, 0) => "does not retry".to_owned(),
        (None, ..0) => "remediates and retries, for ever".to_owned(),
        (None, retries) => format!("remediates and retries {}", plural(retries as usize, "time")),
    };
    let release = Release {
        release: name(&Key::of(state)),
        shard: controller.name.clone(),
        outlook,
        objects: found.into_iter().map(|(_, obstacle)| obstacle).collect(),
        timeout,
        retry,
        duty_cycle: interval.filter(|_| outlook.takes_worker()).map(|free| timeout / (timeout + free)),
    };
    (Some(release), doubts)
}

fn retries_on_failure(state: &Value, controller: &Controller) -> bool {
    match text(state, "/spec/upgrade/strategy/name") {
        "" => controller.has_gate("DefaultToRetryOnFailure"),
        strategy => strategy == "RetryOnFailure",
    }
}

/// Each with whether it ends the wait at once.
fn obstacles(
    state: &Value,
    controller: &Controller,
    objects: &Objects,
    doubts: &mut Vec<String>,
) -> Vec<(bool, Obstacle)> {
    let mut found = Vec::new();
    if state["spec"]["upgrade"]["disableWait"] == true {
        return found;
    }
    let legacy = match text(state, "/spec/waitStrategy/name") {
        "" => controller.has_gate("UseHelm3Defaults"),
        strategy => strategy == "legacy",
    };
    let waiter = Waiter { release: state, legacy };
    let pods = objects.all(super::PODS).unwrap_or_default();
    let entries = object::items(state, "/status/inventory/entries");
    if state["spec"]["kubeConfig"].is_object() {
        doubts.push("its objects are in another cluster".to_owned());
        return found;
    } else if !state["status"]["inventory"].is_object() {
        doubts.push(
            "it has no inventory: it was not installed or upgraded by helm-controller 1.5 or later"
                .to_owned(),
        );
    } else if entries.is_empty() && !legacy && controller.image.contains(":v1.5.0") {
        doubts.push("it has no objects, for which helm-controller v1.5.0 waits a whole timeout".to_owned());
    }
    for id in entries.iter().map(|entry| text(entry, "/id")) {
        let Some(key) = inventory_key(id) else {
            doubts.push(format!("its inventory has an entry that cannot be read: {id}"));
            continue;
        };
        if !waiter.awaits(&key) {
            continue;
        }
        let (live, failed, why) =
            match objects.get(&key).and_then(|it| Ok((it, waiter.status(&key, it, pods)?))) {
                Ok((_, Status::Current)) => continue,
                Ok((live, Status::InProgress(why))) => (live, false, why),
                Ok((live, Status::Failed(why))) => (live, true, why),
                Err(why) => {
                    doubts.push(format!("{key}: {why}"));
                    continue;
                }
            };
        let error = present_symptom(live).filter(|symptom| symptom.is_error).map(|symptom| symptom.detail);
        found.push((failed, Obstacle { object: key.to_string(), why, error }));
    }
    found
}
