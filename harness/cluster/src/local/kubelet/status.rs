//! A pod's status, from the states of its containers.

use std::hash::{DefaultHasher, Hash, Hasher};

use k8s_openapi::api::core::v1::Container as Spec;
use serde_json::{Value, json};
use upgauge_api::{condition, now};
use upgauge_kube::kubelet::{ProbeError, Refusal, probe_errors};
use upgauge_kube::object::{items, text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Creating,
    Refused(Refusal),
    Running {
        ready: bool,
    },
    /// It exited like this, and will be started again.
    BackingOff(Exit),
    Ended(Exit),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: i32,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Container {
    name: String,
    image: Option<String>,
    /// The first of its probes that keeps it from being ready.
    probe: Option<ProbeError>,
    pub state: State,
    pub restarts: u64,
}

impl Exit {
    fn to_json(&self) -> Value {
        let reason = if self.code == 0 { "Completed" } else { "Error" };
        json!({"terminated": {"exitCode": self.code, "reason": reason, "message": self.message, "finishedAt": now()}})
    }
}

impl Container {
    pub fn new(spec: &Spec) -> Self {
        let probe = probe_errors(spec).into_iter().find(|error| error.never_ready);
        Self { name: spec.name.clone(), image: spec.image.clone(), probe, ..Self::default() }
    }

    /// As an earlier kubelet left it, if one did. It left no container that was not ready or done.
    pub fn found(spec: &Spec, pod: &Value) -> Self {
        let mut all = ["/status/initContainerStatuses", "/status/containerStatuses"]
            .into_iter()
            .flat_map(|it| items(pod, it));
        let Some(status) = all.find(|it| it["name"] == spec.name) else { return Self::new(spec) };
        let state = match &status["state"] {
            state if state["running"].is_object() => State::Running { ready: true },
            state if state["terminated"].is_object() => State::Ended(Exit::default()),
            _ => State::Creating,
        };
        Self { state, restarts: status["restartCount"].as_u64().unwrap_or(0), ..Self::new(spec) }
    }

    pub fn restart(&mut self) {
        (self.state, self.restarts) = (State::Creating, self.restarts + 1);
    }

    fn is_ready(&self) -> bool {
        self.state == State::Running { ready: true } && self.probe.is_none()
    }

    fn is_started(&self) -> bool {
        matches!(self.state, State::Running { .. }) && !self.probe.as_ref().is_some_and(|it| it.never_started)
    }

    fn has_succeeded(&self) -> bool {
        matches!(self.state, State::Ended(Exit { code: 0, .. }))
    }

    /// What a real kubelet would tell only in an Event.
    fn hindrance(&self) -> Option<&str> {
        match &self.state {
            State::Refused(Refusal { waiting: None, message, .. }) => Some(message),
            State::Running { .. } => self.probe.as_ref().map(|error| error.message.as_str()),
            _ => None,
        }
    }

    /// `creating` is the reason of a container that is only not there yet.
    fn status(&self, ready: bool, creating: &str) -> Value {
        let mut status = json!({
            "name": self.name,
            "image": self.image,
            "imageID": "",
            "ready": ready,
            "started": self.is_started(),
            "restartCount": self.restarts,
        });
        status["state"] = match &self.state {
            State::Refused(Refusal { waiting: Some(reason), message, .. }) => {
                json!({"waiting": {"reason": reason, "message": message}})
            }
            State::Creating | State::Refused(_) => json!({"waiting": {"reason": creating}}),
            State::Running { .. } => json!({"running": {"startedAt": now()}}),
            State::Ended(exit) => exit.to_json(),
            State::BackingOff(exit) => {
                status["lastState"] = exit.to_json();
                json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off restarting failed container"}})
            }
        };
        status
    }
}

/// `containers` are in the order of the pod's spec, with the init containers first.
pub fn of(pod: &Value, containers: &[Container]) -> Value {
    let (inits, mains) = containers.split_at(items(pod, "/spec/initContainers").len());
    let phase = if mains.iter().all(Container::has_succeeded) {
        "Succeeded"
    } else if mains.iter().all(|it| matches!(it.state, State::Ended(_))) {
        "Failed"
    } else if mains.iter().any(|it| matches!(it.state, State::Creating | State::Refused(_))) {
        "Pending"
    } else {
        "Running"
    };
    let init_ready = |it: &Container| it.is_ready() || it.has_succeeded();
    let unready = inits.iter().filter(|it| !init_ready(it)).chain(mains.iter().filter(|it| !it.is_ready()));
    let unready: Vec<&str> = unready.map(|it| it.name.as_str()).collect();
    let (ready, reason, message) = match phase {
        _ if unready.is_empty() => ("True", "", String::new()),
        "Succeeded" => ("False", "PodCompleted", String::new()),
        _ => {
            let why = containers
                .iter()
                .find_map(Container::hindrance)
                .map(|why| format!(": {why}"))
                .unwrap_or_default();
            (
                "False",
                "ContainersNotReady",
                format!("containers with unready status: [{}]{why}", unready.join(" ")),
            )
        }
    };
    let (initialized, unfinished) =
        match inits.iter().all(|it| it.is_started() || matches!(it.state, State::Ended(_))) {
            true => ("True", ""),
            false => ("False", "ContainersNotInitialized"),
        };
    let creating = if inits.is_empty() { "ContainerCreating" } else { "PodInitializing" };
    let address = address(text(pod, "/metadata/uid"));
    json!({
        "phase": phase,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": pod["metadata"]["creationTimestamp"],
        "initContainerStatuses": inits.iter().map(|it| it.status(init_ready(it), creating)).collect::<Vec<_>>(),
        "containerStatuses": mains.iter().map(|it| it.status(it.is_ready(), creating)).collect::<Vec<_>>(),
        "conditions": [
            condition(pod, "PodScheduled", "True", "", ""),
            condition(pod, "Initialized", initialized, unfinished, ""),
            condition(pod, "ContainersReady", ready, reason, &message),
            condition(pod, "Ready", ready, reason, &message),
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
            let status = of(&pod, &states.map(|state| Container { state, ..Container::default() }));
            assert_eq!(status["phase"], phase);
            assert_eq!(is_true(&json!({"status": status}), "Ready"), ready);
        }
    }
}
