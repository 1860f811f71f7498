//! What Flux's waiter makes of an object: by an expression, by kstatus, or as Helm 3 did.

use serde_json::Value;
use upgauge_kube::kstatus::{self, Status};
use upgauge_kube::object::{self, Key, is_true, items, text};
use upgauge_model::predicate::Predicate;

use super::error::Error;

/// These have no status that kstatus looks at, so a forecast needs no access to them.
const ALWAYS_READY: [(&str, &[&str]); 7] = [
    ("", &["Secret", "ConfigMap", "ServiceAccount", "LimitRange", "Endpoints"]),
    ("rbac.authorization.k8s.io", &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"]),
    ("admissionregistration.k8s.io", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
    ("networking.k8s.io", &["NetworkPolicy", "IngressClass"]),
    ("storage.k8s.io", &["StorageClass", "CSIDriver"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("batch", &["CronJob"]),
];
/// The legacy waiter looks at no others.
const BUILT_IN: [(&str, &[&str]); 4] = [
    ("", &["Pod", "PersistentVolumeClaim", "Service"]),
    ("apps", &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"]),
    ("batch", &["Job"]),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
];

pub struct Waiter<'a> {
    pub release: &'a Value,
    pub legacy: bool,
}

fn is_among(table: &[(&str, &[&str])], key: &Key) -> bool {
    table.iter().any(|(group, kinds)| *group == key.group && kinds.contains(&key.kind.as_str()))
}

/// Whether any waiter's answer depends on the object's state.
pub fn reads(release: &Value, key: &Key) -> bool {
    !is_among(&ALWAYS_READY, key) || expressions(release, key).is_some()
}

fn expressions<'a>(release: &'a Value, key: &Key) -> Option<&'a Value> {
    let all = items(release, "/spec/healthCheckExprs");
    let of_kind =
        |kind: &str| all.iter().find(|it| object::group(it) == key.group && text(it, "/kind") == kind);
    of_kind(&key.kind).or_else(|| of_kind(""))
}

impl Waiter<'_> {
    fn awaits_jobs(&self) -> bool {
        self.release["spec"]["upgrade"]["disableWaitForJobs"] != true
    }

    pub fn awaits(&self, key: &Key) -> bool {
        match self.legacy {
            true => is_among(&BUILT_IN, key) && (key.kind != "Job" || self.awaits_jobs()),
            false => reads(self.release, key),
        }
    }

    /// Fails if an expression cannot be evaluated here. Flux's CEL has more functions, so it may do better.
    pub fn status(&self, key: &Key, state: &Value, pods: &[Value]) -> Result<Status, Error> {
        // Either waiter passes over a paused Deployment before it reads anything else of it.
        if key.kind == "Deployment" && state["spec"]["paused"] == true {
            return Ok(Status::Current);
        } else if self.legacy {
            return Ok(legacy_status(key, state));
        } else if let Some(expressions) = expressions(self.release, key) {
            return kstatus::unobserved(state).map_or_else(|| evaluate(expressions, state), Ok);
        }
        Ok(match kstatus::status(state, pods) {
            Status::Current | Status::InProgress(_) if key.kind == "Job" && !self.awaits_jobs() => {
                Status::unless(state["status"]["startTime"].is_string(), "it has not started")
            }
            status => status,
        })
    }
}

fn legacy_status(key: &Key, state: &Value) -> Status {
    match (key.kind.as_str(), kstatus::built_in(state).unwrap_or(Status::Current)) {
        ("Pod", _) => Status::unless(is_true(state, "Ready"), "it is not Ready"),
        ("Service", _) if state["spec"]["type"] == "LoadBalancer" => {
            let addresses = ["/status/loadBalancer/ingress", "/spec/externalIPs"];
            Status::unless(
                addresses.iter().any(|it| !items(state, it).is_empty()),
                "it has no external address",
            )
        }
        // Only a failed Job makes this waiter give up early.
        (kind, Status::Failed(why)) if kind != "Job" => Status::InProgress(why),
        (_, status) => status,
    }
}

/// The object's top-level fields are the variables.
fn evaluate(expressions: &Value, state: &Value) -> Result<Status, Error> {
    let fields: Vec<(&str, &Value)> =
        state.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value)).collect();
    let holds = |name: &'static str| -> Result<bool, Error> {
        let Some(cel) = expressions[name].as_str().filter(|cel| !cel.is_empty()) else { return Ok(false) };
        let predicate = Predicate { cel: Some(cel.to_owned()), ..Predicate::default() };
        let answer = predicate.compile().and_then(|compiled| compiled.test(state, &fields));
        answer.map_err(|error| Error::Evaluate(name, error))
    };
    Ok(if holds("inProgress")? {
        Status::InProgress("its `inProgress` expression is true".to_owned())
    } else if holds("failed")? {
        Status::Failed("its `failed` expression is true".to_owned())
    } else {
        Status::unless(holds("current")?, "its `current` expression is false")
    })
}
