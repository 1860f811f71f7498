//! Simulated volumes: a provisioner that makes a PersistentVolume with nothing behind it for each claim, and grows it.
//! Kubernetes's own binder does the rest.

use std::sync::Arc;

use serde_json::{Value, json};
use upgauge_api::resource::{CLAIM, STORAGE_CLASS, VOLUME};
use upgauge_api::{Client, Error, Informer, Objects};
use upgauge_kube::object::{Key, text};
use upgauge_kube::scheduling::{PROVISIONER, amount};
use upgauge_model::component::{Component, Fidelity};
use upgauge_model::recording::Event;

use crate::assumptions::Assumptions;
use crate::kind::docker;
use crate::setup::Setup;

const CLASS: &str = "simulated";
pub const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
/// The scheduler puts this on a claim that was waiting for its first pod.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// The binder puts this on a claim for which it has found no volume.
const WANTS_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
/// The volumes of such a class are made by hand.
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// What is behind a volume.
pub enum Backing {
    Nothing,
    /// A folder in the node's container of this name.
    Folder(String),
}

struct Provisioner {
    client: Client,
    backing: Backing,
    assumptions: Assumptions,
    /// On kind, another provisioner may really run.
    serves_every_class: bool,
}

/// Adds the class `simulated`, as the default unless there is one, and returns the provisioner's loop.
pub async fn start(
    client: &Client,
    setup: &Setup,
    backing: Backing,
    serves_every_class: bool,
) -> Result<impl Future<Output = ()> + use<>, Error> {
    let has_default =
        client.list(&STORAGE_CLASS).await?.iter().any(|it| is_default(it) && it["metadata"]["name"] != CLASS);
    let class = json!({
        "apiVersion": STORAGE_CLASS.api_version,
        "kind": STORAGE_CLASS.kind,
        "metadata": {"name": CLASS, "annotations": {DEFAULT_CLASS: (!has_default).to_string()}},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
    });
    client.apply(&STORAGE_CLASS, &class).await?;
    let sink = setup.sink.clone();
    let provisioner = Provisioner {
        client: client.clone(),
        assumptions: Assumptions::new(sink.clone()),
        backing,
        serves_every_class,
    };
    Ok(async move {
        let informer = Informer::start(&provisioner.client, &[&CLAIM, &STORAGE_CLASS, &VOLUME]).await;
        let provisions = informer.control(|seen| provisioner.pass(seen));
        tokio::join!(provisions, async {
            informer.until(|seen| seen.all(&CLAIM).next().map(drop)).await;
            sink(Event::Component(Component::built_in("volumes", Fidelity::Simulated)));
        });
    })
}

impl Provisioner {
    async fn pass(&self, seen: Objects) -> Result<(), Error> {
        let defaults: Vec<_> = seen.all(&STORAGE_CLASS).filter(|class| is_default(class)).collect();
        if let Some(ours) =
            defaults.iter().find(|class| class["metadata"]["name"] == CLASS && defaults.len() > 1)
        {
            let demoted = json!({"metadata": {"annotations": {DEFAULT_CLASS: "false"}}});
            self.client.merge(&STORAGE_CLASS, ours, &demoted).await?;
        }
        let (ours, given): (Vec<_>, Vec<_>) = seen
            .all(&VOLUME)
            .partition(|volume| volume["metadata"]["annotations"][PROVISIONED_BY] == PROVISIONER);
        for claim in seen.all(&CLAIM) {
            let class = seen.get(&STORAGE_CLASS, "", text(claim, "/spec/storageClassName"));
            let Some(class) = class.filter(|it| self.serves_every_class || it["provisioner"] == PROVISIONER)
            else {
                continue;
            };
            let name = format!("pvc-{}", text(claim, "/metadata/uid"));
            if let Some(volume) = seen.get(&VOLUME, "", text(claim, "/spec/volumeName")) {
                self.expand(claim, volume).await?;
            } else if seen.get(&VOLUME, "", &name).is_none() && is_due(claim, class, &given) {
                if class["provisioner"] != PROVISIONER {
                    let (key, provisioner) = (Key::of(class), text(class, "/provisioner"));
                    self.assumptions
                        .add(format!("the volumes of {key} are simulated, and not made by {provisioner}"));
                }
                let volume = volume(&name, claim, class);
                self.make_folder(text(&volume, "/spec/hostPath/path")).await;
                self.client.apply(&VOLUME, &volume).await?;
            }
        }
        for volume in ours {
            let released =
                volume["status"]["phase"] == "Released" && volume["metadata"]["deletionTimestamp"].is_null();
            if released && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" {
                self.client.delete(&VOLUME, volume, None).await?;
            }
        }
        Ok(())
    }

    /// The kubelet would make one that only root can write to, and applies no `fsGroup` to a host path.
    async fn make_folder(&self, path: &str) {
        if let Backing::Folder(node) = &self.backing
            && let Err(error) = docker::run(&["exec", node, "mkdir", "--parents", "--mode=0777", path]).await
        {
            tracing::warn!(%error, "a volume may be writable by root alone");
        }
    }

    /// The API server has refused the larger request already, if the class does not allow it.
    async fn expand(&self, claim: &Value, volume: &Value) -> Result<(), Error> {
        let wanted = text(claim, "/spec/resources/requests/storage");
        if claim["status"]["phase"] == "Bound"
            && amount(wanted) > amount(text(claim, "/status/capacity/storage"))
        {
            let capacity = json!({"capacity": {"storage": wanted}});
            self.client.merge(&VOLUME, volume, &json!({"spec": capacity})).await?;
            self.client.merge_status(&CLAIM, claim, &capacity).await?;
        }
        Ok(())
    }
}

fn is_default(class: &Value) -> bool {
    class["metadata"]["annotations"][DEFAULT_CLASS] == "true"
}

/// Whether a provisioner would serve the claim now. `given` are the volumes that somebody else made.
fn is_due(claim: &Value, class: &Value, given: &[&Arc<Value>]) -> bool {
    // A claim with a populator's data source is that populator's to fill.
    let populated = claim["spec"]["dataSourceRef"]["apiGroup"].is_string();
    let annotations = &claim["metadata"]["annotations"];
    let mut of_class = given.iter().filter(|it| it["spec"]["storageClassName"] == class["metadata"]["name"]);
    let due = if class["provisioner"] == NO_PROVISIONER {
        of_class.next().is_none()
    } else {
        let has_node =
            class["volumeBindingMode"] != "WaitForFirstConsumer" || annotations[SELECTED_NODE].is_string();
        has_node && (annotations[WANTS_PROVISIONER].is_string() || of_class.next().is_none())
    };
    due && !populated && claim["spec"]["volumeName"].is_null()
}

fn volume(name: &str, claim: &Value, class: &Value) -> Value {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    json!({
        "apiVersion": VOLUME.api_version,
        "kind": VOLUME.kind,
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}},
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
