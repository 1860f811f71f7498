//! Whether something that a step applied has arrived: at its own generation, and at its source's revision.

use upgauge_api::Objects;
use upgauge_kube::flux::{self, inventory_key};
use upgauge_kube::object::{Key, condition, is_true, items, text};
use upgauge_kube::workload::{self, Rollout};

use super::reconciliation::is_at_target;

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
        return if Rollout::of(object).is_some_and(|it| it.has_settled()) {
            Ok(())
        } else {
            pending("to roll out")
        };
    }
    if key.kind == "CustomResourceDefinition" && !is_true(object, "Established") {
        return pending("to be established");
    }
    if !flux::is_reconciled(object) || flux::is_suspended(object) {
        return Ok(());
    }
    let says = |kind: &str| condition(object, kind).map_or("no status yet", |it| text(it, "/message"));
    // A release stays Ready, or Stalled, on its old chart until it notices the new one.
    if object["status"]["lastAttemptedRevision"].is_string() && !is_at_target(objects, object) {
        return pending("to take its source's new revision");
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
    key.group == "apps" && workload::KINDS.contains(&key.kind.as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use upgauge_api::resource::{EXTERNAL_ARTIFACT, HELM_RELEASE};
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
