//! A pod's status, from the states of its containers.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use upgauge_api::{condition, now};
use upgauge_kube::object::{items, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Creating,
    Running {
        ready: bool,
    },
    /// It exited like this, and will be started again.
    BackingOff(Exit),
    Ended(Exit),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub code: i32,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    pub state: State,
    pub restarts: u64,
}

impl Exit {
    fn to_json(&self) -> Value {
        let reason = if self.code == 0 { "Completed" } else { "Error" };
        json!({"terminated": {"exitCode": self.code, "reason": reason, "message": self.message, "finishedAt": now()}})
    }
}

/// `containers` are in the order of the pod's spec.
pub fn of(pod: &Value, containers: &[Container]) -> Value {
    let all = |test: fn(&State) -> bool| containers.iter().all(|container| test(&container.state));
    let phase = if all(|state| matches!(state, State::Ended(Exit { code: 0, .. }))) {
        "Succeeded"
    } else if all(|state| matches!(state, State::Ended(_))) {
        "Failed"
    } else if all(|state| *state != State::Creating) {
        "Running"
    } else {
        "Pending"
    };
    let (ready, reason) = match phase {
        _ if all(|state| *state == State::Running { ready: true }) => ("True", ""),
        "Succeeded" => ("False", "PodCompleted"),
        _ => ("False", "ContainersNotReady"),
    };
    let statuses = items(pod, "/spec/containers").iter().zip(containers).map(|(spec, container)| {
        let mut status = json!({
            "name": spec["name"],
            "image": spec["image"],
            "imageID": "",
            "ready": container.state == State::Running { ready: true },
            "restartCount": container.restarts,
        });
        match &container.state {
            State::Creating => status["state"] = json!({"waiting": {"reason": "ContainerCreating"}}),
            State::Running { .. } => status["state"] = json!({"running": {"startedAt": now()}}),
            State::Ended(exit) => status["state"] = exit.to_json(),
            State::BackingOff(exit) => {
                status["state"] = json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off restarting failed container"}});
                status["lastState"] = exit.to_json();
            }
        }
        status
    });
    let address = address(text(pod, "/metadata/uid"));
    json!({
        "phase": phase,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": pod["metadata"]["creationTimestamp"],
        "containerStatuses": statuses.collect::<Vec<_>>(),
        "conditions": [
            condition(pod, "PodScheduled", "True", "", ""),
            condition(pod, "Initialized", "True", "", ""),
            condition(pod, "ContainersReady", ready, reason, ""),
            condition(pod, "Ready", ready, reason, ""),
        ],
    })
}

/// Endpoints refuse a loopback address, so a pod gets one from the range that is reserved for benchmarks.
/// Nothing connects to it.
fn address(uid: &str) -> String {
    let mut hasher = DefaultHasher::new();
    uid.hash(&mut hasher);
    let [high, low, ..] = hasher.finish().to_le_bytes();
    format!("198.18.{high}.{low}")
}

#[cfg(test)]
mod tests {
    use upgauge_kube::object::is_true;

    use super::*;

    #[test]
    fn the_phase_and_readiness_follow_from_all_containers() {
        let pod = json!({"spec": {"containers": [{"name": "a"}, {"name": "b"}]}});
        let exit = |code| Exit { code, message: String::new() };
        let up = State::Running { ready: true };
        for (states, phase, ready) in [
            ([up.clone(), State::Creating], "Pending", false),
            ([up.clone(), up.clone()], "Running", true),
            ([up.clone(), State::BackingOff(exit(1))], "Running", false),
            ([State::Ended(exit(0)), State::Ended(exit(0))], "Succeeded", false),
            ([State::Ended(exit(0)), State::Ended(exit(2))], "Failed", false),
        ] {
            let status = of(&pod, &states.map(|state| Container { state, restarts: 0 }));
            assert_eq!(status["phase"], phase);
            assert_eq!(is_true(&json!({"status": status}), "Ready"), ready);
        }
    }
}
