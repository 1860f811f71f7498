//! What Flux's waiter makes of an object: by an expression, by kstatus, or as Helm 3 did.

use serde_json::Value;
use upgauge_kube::object::{self, Key, is_true, items, text};
use upgauge_model::predicate::Predicate;

use crate::diagnosis::describe;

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
/// These have rules of their own, and the legacy waiter looks at no others.
const BUILT_IN: [(&str, &[&str]); 4] = [
    ("", &["Pod", "PersistentVolumeClaim", "Service"]),
    ("apps", &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"]),
    ("batch", &["Job"]),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
];

pub enum Status {
    Current,
    InProgress(String),
    Failed(String),
}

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
    pub fn status(&self, key: &Key, state: &Value) -> Result<Status, String> {
        if self.legacy {
            return Ok(self.legacy_status(key, state));
        }
        let (generation, observed) =
            (&state["metadata"]["generation"], &state["status"]["observedGeneration"]);
        if generation.is_number() && observed.is_number() && generation != observed {
            return Ok(Status::InProgress(format!("generation {generation} has not been observed")));
        }
        if let Some(expressions) = expressions(self.release, key) {
            return evaluate(expressions, state);
        }
        let with = |kind: &str, statuses: &[&str]| {
            object::condition(state, kind).filter(|it| statuses.contains(&text(it, "/status"))).map(describe)
        };
        Ok(if state["metadata"]["deletionTimestamp"].is_string() {
            Status::InProgress("it is being deleted".to_owned())
        } else if let Some(why) = with("Reconciling", &["True"]) {
            Status::InProgress(why)
        } else if let Some(why) = with("Stalled", &["True"]) {
            Status::Failed(why)
        } else if is_among(&BUILT_IN, key) {
            self.built_in(&key.kind, state)
        } else {
            with("Ready", &["False", "Unknown"]).map_or(Status::Current, Status::InProgress)
        })
    }

    fn legacy_status(&self, key: &Key, state: &Value) -> Status {
        match (key.kind.as_str(), self.built_in(&key.kind, state)) {
            ("Deployment", _) if state["spec"]["paused"] == true => Status::Current,
            ("Pod", _) => unless(is_true(state, "Ready"), "it is not Ready"),
            ("Service", _) if state["spec"]["type"] == "LoadBalancer" => {
                let addresses = ["/status/loadBalancer/ingress", "/spec/externalIPs"];
                unless(addresses.iter().any(|it| !items(state, it).is_empty()), "it has no external address")
            }
            // Only a failed Job makes this waiter give up early.
            (kind, Status::Failed(why)) if kind != "Job" => Status::InProgress(why),
            (_, status) => status,
        }
    }

    fn built_in(&self, kind: &str, state: &Value) -> Status {
        let reason = |kind: &str| object::condition(state, kind).map_or("", |it| text(it, "/reason"));
        let failed = |why: &str| Status::Failed(why.to_owned());
        let phase = text(state, "/status/phase");
        let crashes = |it: &Value| it["state"]["waiting"]["reason"] == "CrashLoopBackOff";
        match kind {
            "PersistentVolumeClaim" => unless(phase == "Bound", "it is not bound"),
            "Service" => unless(
                state["spec"]["type"] != "LoadBalancer" || !text(state, "/spec/clusterIP").is_empty(),
                "it has no cluster IP",
            ),
            "CustomResourceDefinition" => unless(is_true(state, "Established"), "it is not established"),
            "Job" if is_true(state, "Failed") => failed("it has failed"),
            "Job" if self.awaits_jobs() => unless(is_true(state, "Complete"), "it has not completed"),
            "Job" => unless(state["status"]["startTime"].is_string(), "it has not started"),
            "Pod" if matches!(phase, "Succeeded" | "Failed") || is_true(state, "Ready") => Status::Current,
            "Pod" if reason("PodScheduled") == "Unschedulable" => failed("it cannot be scheduled"),
            "Pod" if items(state, "/status/containerStatuses").iter().any(crashes) => {
                failed("it keeps crashing")
            }
            "Pod" => Status::InProgress("it is not Ready".to_owned()),
            "Deployment" if reason("Progressing") == "ProgressDeadlineExceeded" => {
                failed("its progress deadline has passed")
            }
            "StatefulSet" if state["spec"]["updateStrategy"]["type"] == "OnDelete" => Status::Current,
            _ => rollout(kind, state),
        }
    }
}

fn unless(ready: bool, why: &str) -> Status {
    if ready { Status::Current } else { Status::InProgress(why.to_owned()) }
}

fn rollout(kind: &str, state: &Value) -> Status {
    let count = |field: &str| state["status"][field].as_u64().unwrap_or(0);
    let replicas = state["spec"]["replicas"].as_u64().unwrap_or(1);
    let (wanted, fields) = match kind {
        "DaemonSet" => {
            (count("desiredNumberScheduled"), ["updatedNumberScheduled", "numberAvailable", "numberReady"])
        }
        "Deployment" => (replicas, ["updatedReplicas", "availableReplicas", "readyReplicas"]),
        "StatefulSet" => (replicas, ["updatedReplicas", "replicas", "readyReplicas"]),
        _ => (replicas, ["fullyLabeledReplicas", "availableReplicas", "readyReplicas"]),
    };
    let [updated, available, ready] = fields.map(count);
    let kept = state["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or(0);
    let done = state["status"]["observedGeneration"].is_number()
        && updated + kept >= wanted
        && available.min(ready) >= wanted
        && count("replicas") <= wanted
        && (kind != "Deployment" || is_true(state, "Available"));
    unless(done, &format!("it has not rolled out ({wanted} wanted, {updated} updated, {ready} ready)"))
}

/// The object's top-level fields are the variables.
fn evaluate(expressions: &Value, state: &Value) -> Result<Status, String> {
    let fields: Vec<(&str, &Value)> =
        state.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value)).collect();
    let holds = |name: &str| -> Result<bool, String> {
        let Some(cel) = expressions[name].as_str().filter(|cel| !cel.is_empty()) else { return Ok(false) };
        let predicate = Predicate { cel: Some(cel.to_owned()), ..Predicate::default() };
        let answer = predicate.compile().and_then(|compiled| compiled.test(state, &fields));
        answer.map_err(|error| format!("its `{name}` expression cannot be evaluated: {error}"))
    };
    Ok(if holds("inProgress")? {
        Status::InProgress("its `inProgress` expression is true".to_owned())
    } else if holds("failed")? {
        Status::Failed("its `failed` expression is true".to_owned())
    } else {
        unless(holds("current")?, "its `current` expression is false")
    })
}
