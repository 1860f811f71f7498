//! Whether waiting for a Flux object is of any more use.

use std::sync::Arc;

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_kube::flux::{self, HELM_GROUP, KUSTOMIZE_GROUP, Progress, SOURCE_GROUP};
use upgauge_kube::object::{condition, is_deleting, is_true, text};
use upgauge_kube::selector::Selector;

const KINDS: [(&str, &str); 6] = [
    (SOURCE_GROUP, "GitRepository"),
    (SOURCE_GROUP, "HelmRepository"),
    (SOURCE_GROUP, "OCIRepository"),
    (SOURCE_GROUP, "HelmChart"),
    (KUSTOMIZE_GROUP, "Kustomization"),
    (HELM_GROUP, "HelmRelease"),
];
/// A release that would retry for ever is given up on after this many failures.
const FAILURES: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconciliation {
    Running,
    Ready,
    /// It has failed or is behind its source, and would try again at its next interval.
    Due,
    /// Trying again would change nothing.
    Exhausted,
}

/// The objects that a controller is to reconcile.
pub fn reconciled(objects: &Objects) -> Vec<Arc<Value>> {
    let kinds = KINDS.iter().flat_map(|(group, kind)| all(objects, group, kind));
    kinds.filter(|object| flux::is_reconciled(object) && !flux::is_suspended(object)).collect()
}

pub fn all(objects: &Objects, group: &str, kind: &str) -> Vec<Arc<Value>> {
    objects.select(&Selector::all(group, kind)).cloned().collect()
}

pub fn of(objects: &Objects, object: &Value) -> Reconciliation {
    let (status, generation) = (&object["status"], &object["metadata"]["generation"]);
    let at_target = is_at_target(objects, object);
    if at_target && status["lastAttemptedGeneration"] == *generation && retries_for_ever(object) {
        let ready = is_true(object, "Ready");
        if !ready && failures(object) >= FAILURES {
            return Reconciliation::Exhausted;
        }
    }
    let Some(ready) = condition(object, "Ready").filter(|_| !flux::has_open_request(object)) else {
        return Reconciliation::Running;
    };
    let current = |condition: &Value| condition["observedGeneration"] == *generation;
    let stalled = condition(object, "Stalled").is_some_and(|it| it["status"] == "True" && current(it));
    let progressing = condition(object, "Reconciling").is_some_and(|it| it["reason"] == "Progressing");
    match text(ready, "/status") {
        _ if stalled && at_target => Reconciliation::Exhausted,
        _ if stalled => Reconciliation::Due,
        "True" if is_deleting(object) || progressing || status["observedGeneration"] != *generation => {
            Reconciliation::Running
        }
        "True" if at_target => Reconciliation::Ready,
        "False" if !current(ready) => Reconciliation::Running,
        "False" if ready["reason"] == "DependencyNotReady" => {
            let met = flux::dependencies(object)
                .all(|key| objects.by_key(&key).is_some_and(|it| is_true(it, "Ready")));
            if met { Reconciliation::Running } else { Reconciliation::Exhausted }
        }
        "True" | "False" => Reconciliation::Due,
        _ => Reconciliation::Running,
    }
}

/// How many of a release's limited retries are used up.
pub fn retries_used(release: &Value) -> u64 {
    if retries_for_ever(release) { 0 } else { failures(release) }
}

pub fn failures(release: &Value) -> u64 {
    ["installFailures", "upgradeFailures"].iter().filter_map(|name| release["status"][name].as_u64()).sum()
}

fn retries_for_ever(release: &Value) -> bool {
    let action = &release["spec"][text(release, "/status/lastAttemptedReleaseAction")];
    action["strategy"]["name"] == "RetryOnFailure"
        || action["remediation"]["retries"].as_i64().is_some_and(|retries| retries < 0)
}

/// Whether the object has tried what its source has now. A source that has nothing gives no target.
pub fn is_at_target(objects: &Objects, object: &Value) -> bool {
    let source = flux::source(object).and_then(|key| objects.by_key(&key));
    source.is_none_or(|source| flux::behind(object, source, Progress::Attempted).is_none())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::Change;
    use upgauge_api::resource::EXTERNAL_ARTIFACT;
    use upgauge_kube::flux::REQUESTED_AT;

    use super::*;

    fn reconciliation(change: impl FnOnce(&mut Value)) -> Reconciliation {
        let metadata = json!({"namespace": "ns", "name": "app", "generation": 2});
        let status = json!({"artifact": {"revision": "latest@sha256:aaaaaaaaaaaabbbb"}});
        let source = json!({"apiVersion": EXTERNAL_ARTIFACT.api_version, "kind": "ExternalArtifact", "metadata": metadata, "status": status});
        let mut objects = Objects::default();
        objects.update(&EXTERNAL_ARTIFACT, Change::Listed(vec![source]));
        let mut release = json!({
            "kind": "HelmRelease",
            "metadata": metadata,
            "spec": {"chartRef": {"kind": "ExternalArtifact", "name": "app"}},
            "status": {
                "observedGeneration": 2,
                "lastAttemptedGeneration": 2,
                "lastAttemptedReleaseAction": "upgrade",
                "lastAttemptedRevision": "0.0.0+aaaaaaaaaaaa",
                "conditions": [{"type": "Ready", "status": "True", "observedGeneration": 2}],
            },
        });
        change(&mut release);
        of(&objects, &release)
    }

    #[test]
    fn the_old_versions_ready_does_not_count() {
        assert_eq!(reconciliation(|_| {}), Reconciliation::Ready);
        assert_eq!(
            reconciliation(|it| it["status"]["lastAttemptedRevision"] = "0.0.0+cccccccccccc".into()),
            Reconciliation::Due
        );
        assert_eq!(reconciliation(|it| it["metadata"]["generation"] = 3.into()), Reconciliation::Running);
        assert_eq!(
            reconciliation(|it| it["metadata"]["annotations"][REQUESTED_AT] = "now".into()),
            Reconciliation::Running
        );
    }

    #[test]
    fn endless_retries_are_given_up_on() {
        let retrying = |failures: u64| {
            reconciliation(|it| {
                it["spec"]["upgrade"]["strategy"]["name"] = "RetryOnFailure".into();
                it["status"]["conditions"][0]["status"] = "Unknown".into();
                it["status"]["upgradeFailures"] = failures.into();
            })
        };
        assert_eq!(
            [retrying(FAILURES - 1), retrying(FAILURES)],
            [Reconciliation::Running, Reconciliation::Exhausted]
        );
    }
}
