//! Whether waiting for a Flux object is of any more use.

use std::sync::Arc;

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP, REQUESTED_AT, SOURCE_GROUP, VERSION_DIGITS};
use upgauge_kube::object::{Key, condition, group, is_true, items, text};
use upgauge_kube::selector::Selector;

use super::readiness;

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
pub enum Standing {
    Working,
    Ready,
    /// It has failed or is behind its source, and would try again at its next interval.
    Due,
    /// Trying again would change nothing.
    Spent,
}

/// The objects that a controller is to reconcile.
pub fn reconciled(objects: &Objects) -> Vec<Arc<Value>> {
    let kinds = KINDS.iter().flat_map(|(group, kind)| all(objects, group, kind));
    kinds.filter(|object| object["spec"]["suspend"] != true && object["spec"]["type"] != "oci").collect()
}

pub fn all(objects: &Objects, group: &str, kind: &str) -> Vec<Arc<Value>> {
    objects.select(&Selector::all(group, kind)).cloned().collect()
}

pub fn of(objects: &Objects, object: &Value) -> Standing {
    let (status, generation) = (&object["status"], &object["metadata"]["generation"]);
    let at_target = is_at_target(objects, object);
    if at_target && status["lastAttemptedGeneration"] == *generation && retries_for_ever(object) {
        let ready = is_true(object, "Ready");
        if !ready && failures(object) >= FAILURES {
            return Standing::Spent;
        }
    }
    let going = object["metadata"]["deletionTimestamp"].is_string();
    let Some(ready) = condition(object, "Ready").filter(|_| !is_asked(object)) else {
        return Standing::Working;
    };
    let current = |condition: &Value| condition["observedGeneration"] == *generation;
    let stalled = condition(object, "Stalled").is_some_and(|it| it["status"] == "True" && current(it));
    let progressing = condition(object, "Reconciling").is_some_and(|it| it["reason"] == "Progressing");
    match text(ready, "/status") {
        _ if stalled => {
            if at_target {
                Standing::Spent
            } else {
                Standing::Due
            }
        }
        "True" if going || progressing || status["observedGeneration"] != *generation => Standing::Working,
        "True" => {
            if at_target {
                Standing::Ready
            } else {
                Standing::Due
            }
        }
        "False" if !current(ready) => Standing::Working,
        "False" if ready["reason"] == "DependencyNotReady" => {
            let met = |dependency: &Value| {
                let key =
                    Key { kind: text(object, "/kind").into(), ..named(object, group(object), dependency) };
                objects.by_key(&key).is_some_and(|it| is_true(it, "Ready"))
            };
            if items(object, "/spec/dependsOn").iter().all(met) { Standing::Working } else { Standing::Spent }
        }
        "False" => Standing::Due,
        _ => Standing::Working,
    }
}

/// A request to reconcile has not been answered yet.
pub fn is_asked(object: &Value) -> bool {
    let asked = &object["metadata"]["annotations"][REQUESTED_AT];
    asked.is_string() && *asked != object["status"]["lastHandledReconcileAt"]
}

/// How many of a release's limited retries are used up.
pub fn retries_used(release: &Value) -> u64 {
    if retries_for_ever(release) { 0 } else { failures(release) }
}

/// Flux does not watch the Secrets and ConfigMaps that an object takes values from.
pub fn has_unwatched_inputs(object: &Value) -> bool {
    ["/spec/valuesFrom", "/spec/postBuild/substituteFrom"].iter().any(|list| !items(object, list).is_empty())
}

/// The first workload, claim or namespace that is still on its way.
pub fn unfinished(objects: &Objects) -> Option<String> {
    let workloads =
        ["Deployment", "StatefulSet", "DaemonSet"].into_iter().flat_map(|kind| all(objects, "apps", kind));
    let rolling = workloads.filter(|workload| readiness::check(objects, &Key::of(workload)).is_err());
    let changing = ["PersistentVolumeClaim", "Namespace"].into_iter().flat_map(|kind| all(objects, "", kind));
    let changing = changing
        .filter(|it| it["status"]["phase"] == "Pending" || it["metadata"]["deletionTimestamp"].is_string());
    rolling.chain(changing).next().map(|object| Key::of(&object).to_string())
}

fn failures(release: &Value) -> u64 {
    ["installFailures", "upgradeFailures"].iter().filter_map(|name| release["status"][name].as_u64()).sum()
}

fn retries_for_ever(release: &Value) -> bool {
    let action = &release["spec"][text(release, "/status/lastAttemptedReleaseAction")];
    action["strategy"]["name"] == "RetryOnFailure"
        || action["remediation"]["retries"].as_i64().is_some_and(|retries| retries < 0)
}

fn named(object: &Value, group: &str, reference: &Value) -> Key {
    let namespace = reference["namespace"].as_str().unwrap_or_else(|| text(object, "/metadata/namespace"));
    Key {
        group: group.to_owned(),
        kind: text(reference, "/kind").to_owned(),
        namespace: namespace.to_owned(),
        name: text(reference, "/name").to_owned(),
    }
}

/// Whether the object has tried what its source has now. A source that has nothing gives no target.
fn is_at_target(objects: &Objects, object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let source = match text(status, "/helmChart").split_once('/') {
        Some((namespace, name)) if spec["chartRef"].is_null() => Key {
            group: SOURCE_GROUP.into(),
            kind: "HelmChart".into(),
            namespace: namespace.into(),
            name: name.into(),
        },
        _ => named(object, SOURCE_GROUP, spec.get("chartRef").unwrap_or(&spec["sourceRef"])),
    };
    let revision = objects.by_key(&source).map_or("", |source| text(source, "/status/artifact/revision"));
    let attempted = text(status, "/lastAttemptedRevision");
    let digits = revision.split_once(':').and_then(|(_, digest)| digest.get(..VERSION_DIGITS));
    match text(object, "/kind") {
        _ if revision.is_empty() => true,
        "HelmChart" => status["observedSourceArtifactRevision"] == revision,
        "HelmRelease" if digits.is_some_and(|digits| attempted.ends_with(digits)) => true,
        _ => attempted == revision,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::Change;
    use upgauge_api::resource::EXTERNAL_ARTIFACT;

    use super::*;

    fn standing(change: impl FnOnce(&mut Value)) -> Standing {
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
        assert_eq!(standing(|_| {}), Standing::Ready);
        assert_eq!(
            standing(|it| it["status"]["lastAttemptedRevision"] = "0.0.0+cccccccccccc".into()),
            Standing::Due
        );
        assert_eq!(standing(|it| it["metadata"]["generation"] = 3.into()), Standing::Working);
        assert_eq!(
            standing(|it| it["metadata"]["annotations"][REQUESTED_AT] = "now".into()),
            Standing::Working
        );
    }

    #[test]
    fn endless_retries_are_given_up_on() {
        let retrying = |failures: u64| {
            standing(|it| {
                it["spec"]["upgrade"]["strategy"]["name"] = "RetryOnFailure".into();
                it["status"]["conditions"][0]["status"] = "Unknown".into();
                it["status"]["upgradeFailures"] = failures.into();
            })
        };
        assert_eq!([retrying(FAILURES - 1), retrying(FAILURES)], [Standing::Working, Standing::Spent]);
    }
}
