//! What claims and volumes refer to.

use k8s_openapi::api::core::v1::{PersistentVolumeClaimSpec, PersistentVolumeSpec};
use serde_json::Value;

use super::lookup::{Has, Lookup, typed};
use super::reference::{Need, Part};
use crate::object::{Key, items, text};

const GROUP: &str = "storage.k8s.io";

pub fn of_claim(lookup: &mut Lookup, claim: &Value) -> Option<()> {
    let spec: PersistentVolumeClaimSpec = typed(&claim["spec"])?;
    match spec.volume_name.as_deref().unwrap_or_default() {
        "" => of_unbound(lookup, &spec, "spec"),
        // It has its data, and needs its class only to grow.
        volume => {
            lookup.object("spec.volumeName", Need::Function, Key::new("", "PersistentVolume", "", volume));
            let class = Key::new(GROUP, "StorageClass", "", spec.storage_class_name.as_deref()?);
            lookup.object("spec.storageClassName", Need::Preference, class);
        }
    }
    Some(())
}

/// A claim that has yet to be provisioned, or a template for such.
pub fn of_unbound(lookup: &mut Lookup, spec: &PersistentVolumeClaimSpec, path: &str) {
    let classes = [
        ("storageClassName", "StorageClass", &spec.storage_class_name),
        ("volumeAttributesClassName", "VolumeAttributesClass", &spec.volume_attributes_class_name),
    ];
    for (field, kind, name) in classes {
        let class = Key::new(GROUP, kind, "", name.as_deref().unwrap_or_default());
        lookup.object(&format!("{path}.{field}"), Need::Function, class);
    }
    let far =
        spec.data_source_ref.as_ref().map(|it| (&it.api_group, &it.kind, it.namespace.as_ref(), &it.name));
    let near = spec.data_source.as_ref().map(|it| (&it.api_group, &it.kind, None, &it.name));
    if let Some((group, kind, namespace, name)) = far.or(near) {
        let namespace = namespace.unwrap_or(&lookup.from.namespace);
        let source = lookup.scoped(group.as_deref().unwrap_or_default(), kind, namespace, name);
        lookup.object(&format!("{path}.dataSource"), Need::Function, source);
    }
}

pub fn of_stateful_set(lookup: &mut Lookup, set: &Value) -> Option<()> {
    for template in items(set, "/spec/volumeClaimTemplates") {
        let path = format!("spec.volumeClaimTemplates[{}].spec", text(template, "/metadata/name"));
        of_unbound(lookup, &typed(&template["spec"])?, &path);
    }
    Some(())
}

pub fn of_volume(lookup: &mut Lookup, volume: &Value) -> Option<()> {
    let spec: PersistentVolumeSpec = typed(&volume["spec"])?;
    if let Some(csi) = &spec.csi {
        let secrets = [
            ("controllerPublishSecretRef", &csi.controller_publish_secret_ref),
            ("nodeStageSecretRef", &csi.node_stage_secret_ref),
            ("nodePublishSecretRef", &csi.node_publish_secret_ref),
        ];
        for (field, secret) in secrets.into_iter().filter_map(|(field, it)| Some((field, it.as_ref()?))) {
            let [namespace, name] =
                [&secret.namespace, &secret.name].map(|it| it.as_deref().unwrap_or_default());
            lookup.object(
                &format!("spec.csi.{field}"),
                Need::Function,
                Key::new("", "Secret", namespace, name),
            );
        }
    }
    // A claim that was made again and asks for this volume never gets it while the volume holds the old UID.
    let link = spec.claim_ref?;
    let (uid, claim) = (link.uid?, Key::new("", "PersistentVolumeClaim", &link.namespace?, &link.name?));
    if lookup.snapshot.get(&claim)?["spec"]["volumeName"] == *lookup.from.name {
        let has = |claim: &Value| Has::among(&uid, [text(claim, "/metadata/uid")]);
        lookup.part("spec.claimRef", Need::Function, claim, Part::Uid(uid.clone()), has);
    }
    Some(())
}
