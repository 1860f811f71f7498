//! Which of an object's fields are times that a time scale shortens, and what it makes of each.

use serde_json::Value;

use crate::flux::{HELM_DEFAULT, HELM_GROUP, KUSTOMIZE_GROUP};
use crate::object::text;
use crate::{Seconds, duration};

/// Flux polls every 5 s at any scale, so a shorter timeout stops meaning anything.
pub const SHORTEST_TIMEOUT: Seconds = 10.0;
/// Likewise for the upper limit of a check.
pub const SHORTEST_BUDGET: Seconds = 2.0;
/// Reconciling more often than this would only load the machine.
const SHORTEST_INTERVAL: Seconds = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Timeout,
    RetryInterval,
    Interval,
    /// A workload's `minReadySeconds`, for which a rollout waits within a timeout.
    MinReady,
}

pub struct Field {
    pub pointer: String,
    pub role: Role,
    /// What Flux takes if the field is not set, where that bears on the run.
    pub default: Option<Seconds>,
}

/// The kind is given apart, because a patch does not state it.
pub fn fields(group: &str, kind: &str, object: &Value) -> Vec<Field> {
    let field = |path: &str, role, default| Field { pointer: format!("/spec/{path}"), role, default };
    let spec = &object["spec"];
    match (group, kind) {
        (HELM_GROUP, "HelmRelease") => {
            let of_action = |action: &str| {
                let retries = spec[action]["strategy"]["name"] == "RetryOnFailure";
                let retry = format!("{action}/strategy/retryInterval");
                [
                    field(&format!("{action}/timeout"), Role::Timeout, None),
                    field(&retry, Role::RetryInterval, retries.then_some(HELM_DEFAULT)),
                ]
            };
            let own = [
                field("timeout", Role::Timeout, Some(HELM_DEFAULT)),
                field("interval", Role::Interval, None),
                field("chart/spec/interval", Role::Interval, None),
            ];
            let actions = ["install", "upgrade", "rollback", "uninstall", "test"];
            actions.into_iter().flat_map(of_action).chain(own).collect()
        }
        (KUSTOMIZE_GROUP, "Kustomization") => {
            // The default is the interval less 30 s, and at least 30 s. It matters only for waiting.
            let waits = spec["wait"] == true || spec["healthChecks"].is_array();
            let interval = duration::parse(text(spec, "/interval")).ok().filter(|_| waits);
            vec![
                field("timeout", Role::Timeout, interval.map(|interval| (interval - 30.0).max(30.0))),
                field("retryInterval", Role::RetryInterval, None),
                field("interval", Role::Interval, None),
            ]
        }
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet") => {
            vec![field("minReadySeconds", Role::MinReady, None)]
        }
        _ => Vec::new(),
    }
}

impl Field {
    /// In production time. Nothing if it is not set and has no default, or is no duration.
    pub fn read(&self, object: &Value) -> Option<Seconds> {
        let written = |value: &Value| value.as_f64().or_else(|| duration::parse(value.as_str()?).ok());
        object.pointer(&self.pointer).map_or(self.default, written)
    }

    pub fn write(&self, object: &mut Value, seconds: Seconds) {
        let (parent, name) = self.pointer.rsplit_once('/').unwrap_or_default();
        if let Some(Value::Object(parent)) = object.pointer_mut(parent) {
            let value = match self.role {
                Role::MinReady => Value::from(seconds as u64),
                _ => duration::format(seconds).into(),
            };
            parent.insert(name.to_owned(), value);
        }
    }
}

impl Role {
    pub fn scaled(self, written: Seconds, scale: f64) -> Seconds {
        let shortest = match self {
            Self::Timeout => SHORTEST_TIMEOUT,
            Self::Interval => SHORTEST_INTERVAL,
            Self::RetryInterval => 0.0,
            // Kubernetes takes whole seconds. Rounding down would hide a rollout that outlasts its timeout.
            Self::MinReady => return (written / scale).ceil(),
        };
        (written / scale).max(shortest.min(written))
    }
}

/// The largest scale that keeps a time at `shortest` or above, if this scale is past it.
pub fn exceeded(scale: f64, written: Seconds, shortest: Seconds) -> Option<f64> {
    let largest = (written / shortest).max(1.0);
    (written > 0.0 && scale > largest + 1e-9).then(|| (largest * 100.0).floor() / 100.0)
}
