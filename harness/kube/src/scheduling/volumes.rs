//! The claims of a pod, and which of them hold it to a node.

use k8s_openapi::api::core::v1::{PersistentVolume, Pod};

/// The provisioner of upgauge's volumes, which stand for disks.
pub const PROVISIONER: &str = "upgauge.invalid/simulated";

pub fn claims(pod: &Pod) -> impl Iterator<Item = &str> {
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    volumes.filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
}

/// Whether a pod on a second node has to wait for the volume. Nothing attaches a share or a node's own folder.
pub fn is_attached_to_one_node(volume: &PersistentVolume) -> bool {
    let Some(spec) = &volume.spec else { return false };
    let simulated = volume.metadata.annotations.iter().flatten().any(|(_, value)| value == PROVISIONER);
    let attached = simulated || (spec.nfs.is_none() && spec.local.is_none() && spec.host_path.is_none());
    attached && spec.access_modes.iter().flatten().all(|mode| mode.starts_with("ReadWriteOnce"))
}
