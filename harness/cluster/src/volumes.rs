//! Simulated volumes: a provisioner that makes a PersistentVolume with nothing behind it for each claim.
//! Kubernetes's own binder does the rest.

use std::sync::Arc;

use serde_json::{Value, json};
use upgauge_api::resource::{CLAIM, STORAGE_CLASS, VOLUME};
use upgauge_api::{Client, Error, Informer, Objects};
use upgauge_kube::object::text;
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;

use crate::setup::Sink;

/// Claims of any StorageClass with this provisioner are served. All others stay pending.
const PROVISIONER: &str = "upgauge.invalid/simulated";
const CLASS: &str = "simulated";
pub const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

/// Adds the class `simulated`, as the default unless there is one, and returns the provisioner's loop.
pub async fn start(client: &Client, sink: Sink) -> Result<impl Future<Output = ()> + use<>, Error> {
    let has_default = client
        .list(&STORAGE_CLASS)
        .await?
        .iter()
        .any(|class| class["metadata"]["annotations"][DEFAULT_CLASS] == "true");
    let class = json!({
        "apiVersion": STORAGE_CLASS.api_version,
        "kind": STORAGE_CLASS.kind,
        "metadata": {"name": CLASS, "annotations": {DEFAULT_CLASS: (!has_default).to_string()}},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
    });
    client.apply(&STORAGE_CLASS, &class).await?;
    let client = client.clone();
    Ok(async move {
        let informer = Informer::start(&client, &[&CLAIM, &STORAGE_CLASS, &VOLUME]).await;
        informer.until(|seen| seen.all(&CLAIM).next().map(drop)).await;
        sink(Event::Component(Component::built_in("volumes", Fidelity::Simulated)));
        informer.control(|seen| provision(&client, seen)).await
    })
}

async fn provision(client: &Client, seen: Objects) -> Result<(), Error> {
    let class_of = |object: &Value| -> Option<&Arc<Value>> {
        seen.get(&STORAGE_CLASS, "", text(object, "/spec/storageClassName"))
            .filter(|class| class["provisioner"] == PROVISIONER)
    };
    for claim in seen.all(&CLAIM) {
        let name = format!("pvc-{}", text(claim, "/metadata/uid"));
        // A claim with a populator's data source is that populator's to fill.
        let populated = claim["spec"]["dataSourceRef"]["apiGroup"].is_string();
        let wanted =
            claim["spec"]["volumeName"].is_null() && !populated && seen.get(&VOLUME, "", &name).is_none();
        if let Some(class) = class_of(claim).filter(|_| wanted) {
            client.apply(&VOLUME, &volume(&name, claim, class)).await?;
        }
    }
    for volume in seen.all(&VOLUME).filter(|volume| class_of(volume).is_some()) {
        let released =
            volume["status"]["phase"] == "Released" && volume["metadata"]["deletionTimestamp"].is_null();
        if released && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" {
            client.delete(&VOLUME, volume, None).await?;
        }
    }
    Ok(())
}

fn volume(name: &str, claim: &Value, class: &Value) -> Value {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    json!({
        "apiVersion": VOLUME.api_version,
        "kind": VOLUME.kind,
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": PROVISIONER}},
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
            "hostPath": {"path": format!("/var/upgauge/{name}"), "type": "DirectoryOrCreate"},
            "persistentVolumeReclaimPolicy": class["reclaimPolicy"],
            "storageClassName": spec["storageClassName"],
            "volumeMode": spec["volumeMode"],
        },
    })
}
