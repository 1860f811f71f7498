//! Whether something that a step applied has arrived: at its own generation, and at its source's revision.

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_api::resource::EXTERNAL_ARTIFACT;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP, VERSION_DIGITS, inventory_key};
use upgauge_kube::object::{Key, condition, group, is_true, items, text};

#[derive(Debug, PartialEq, Eq)]
pub enum Unready {
    Pending(String),
    /// Its controller has given up, so waiting is of no use.
    Stalled(String),
}

pub fn check(objects: &Objects, key: &Key) -> Result<(), Unready> {
    let object = objects.by_key(key).ok_or_else(|| Unready::Pending(format!("{key} to exist")))?;
    let pending = |what: &str| Err(Unready::Pending(format!("{key} {what}")));
    let current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
    if is_workload(key) {
        return if current && rolled_out(object) { Ok(()) } else { pending("to roll out") };
    }
    if key.kind == "CustomResourceDefinition" && !is_true(object, "Established") {
        return pending("to be established");
    }
    if !is_reconciled_by_flux(object) {
        return Ok(());
    }
    let says = |kind: &str| condition(object, kind).map_or("no status yet", |it| text(it, "/message"));
    if !has_its_artifact(objects, object) {
        return pending("to take its new chart");
    }
    if current && is_true(object, "Stalled") {
        return Err(Unready::Stalled(format!("{key} has stalled: {}: {}", says("Stalled"), says("Ready"))));
    }
    if !current || !is_true(object, "Ready") {
        return pending(&format!("to be ready ({})", says("Ready")));
    }
    let inventory = items(object, "/status/inventory/entries")
        .iter()
        .filter_map(|entry| inventory_key(text(entry, "/id")));
    inventory.filter(is_workload).try_for_each(|workload| check(objects, &workload))
}

fn is_workload(key: &Key) -> bool {
    key.group == "apps" && ["Deployment", "StatefulSet", "DaemonSet"].contains(&key.kind.as_str())
}

fn is_reconciled_by_flux(object: &Value) -> bool {
    let passive = object["kind"] == "ExternalArtifact"
        || object["spec"]["suspend"] == true
        || object["spec"]["type"] == "oci";
    let groups = [HELM_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP];
    groups.contains(&group(object)) && !passive
}

fn rolled_out(workload: &Value) -> bool {
    let count = |pointer: &str| workload.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    let (wanted, counts) = if workload["kind"] == "DaemonSet" {
        (
            count("/status/desiredNumberScheduled"),
            ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"],
        )
    } else {
        (count("/spec/replicas"), ["replicas", "updatedReplicas", "availableReplicas"])
    };
    counts.iter().all(|name| count(&format!("/status/{name}")) == wanted)
}

/// A release stays Ready on its old chart until it notices the new one.
fn has_its_artifact(objects: &Objects, release: &Value) -> bool {
    let chart = &release["spec"]["chartRef"];
    let namespace = chart["namespace"].as_str().unwrap_or_else(|| text(release, "/metadata/namespace"));
    let artifact = objects
        .get(&EXTERNAL_ARTIFACT, namespace, text(chart, "/name"))
        .filter(|_| chart["kind"] == "ExternalArtifact");
    let digest = artifact.and_then(|artifact| {
        text(artifact, "/status/artifact/revision").split_once(':')?.1.get(..VERSION_DIGITS)
    });
    let attempted = text(release, "/status/lastAttemptedRevision");
    digest.is_none_or(|digest| attempted.is_empty() || attempted.ends_with(digest))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::resource::HELM_RELEASE;
    use upgauge_api::{Change, Resource};

    use super::*;

    static DEPLOYMENT: Resource = Resource::namespaced("apps/v1", "Deployment", "deployments");

    fn verdict(change: impl FnOnce(&mut Value, &mut Value)) -> Result<(), Unready> {
        let object = |resource: &upgauge_api::Resource, spec, status| {
            let metadata = json!({"namespace": "ns", "name": "app", "generation": 2});
            json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec, "status": status})
        };
        let artifact = object(
            &EXTERNAL_ARTIFACT,
            json!({}),
            json!({"artifact": {"revision": "latest@sha256:aaaaaaaaaaaabbbb"}}),
        );
        let rollout =
            json!({"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
        let mut deployment = object(&DEPLOYMENT, json!({"replicas": 1}), rollout);
        let status = json!({
            "observedGeneration": 2,
            "lastAttemptedRevision": "1.0.0+aaaaaaaaaaaa",
            "conditions": [{"type": "Ready", "status": "True"}],
            "inventory": {"entries": [{"id": "ns_app_apps_Deployment"}]},
        });
        let mut release =
            object(&HELM_RELEASE, json!({"chartRef": {"kind": "ExternalArtifact", "name": "app"}}), status);
        change(&mut release, &mut deployment);
        let key = Key::of(&release);
        let mut objects = Objects::default();
        for (resource, object) in
            [(&EXTERNAL_ARTIFACT, artifact), (&DEPLOYMENT, deployment), (&HELM_RELEASE, release)]
        {
            objects.update(resource, Change::Listed(vec![object]));
        }
        check(&objects, &key)
    }

    #[test]
    fn the_ready_of_an_old_generation_or_an_old_chart_does_not_count() {
        assert_eq!(verdict(|_, _| {}), Ok(()));
        assert!(verdict(|release, _| release["status"]["observedGeneration"] = 1.into()).is_err());
        assert!(
            verdict(|release, _| release["status"]["lastAttemptedRevision"] = "0.9.0+cccccccccccc".into())
                .is_err()
        );
    }

    #[test]
    fn a_ready_release_waits_for_its_rollout_and_a_stalled_one_for_nothing() {
        let surging = verdict(|_, deployment| deployment["status"]["replicas"] = 2.into());
        assert_eq!(surging, Err(Unready::Pending("Deployment/ns/app to roll out".into())));
        let stalled = verdict(|release, _| {
            release["status"]["conditions"] = json!([{"type": "Stalled", "status": "True"}])
        });
        assert!(matches!(stalled, Err(Unready::Stalled(_))));
    }
}
