//! Data that is in no claim.

use std::path::{Path, PathBuf};

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::Value;
use upgauge_kube::object::{Key, items};
use upgauge_kube::workload::pod_template;

use super::super::finding::{Finding, Severity};
use super::super::upgrade::Upgrade;
use super::mounts::{KEEP, mounts, resolve, spec};

/// A folder of the node or of a file server that a container wrote to, and in whose place it now has another.
pub fn left_behind(upgrade: &Upgrade, workload: &Key, before: &Value, after: &Value) -> Option<Finding> {
    let volumes = items(pod_template(before)?, "/spec/volumes");
    volumes.iter().find(|it| it["hostPath"].is_object() || it["nfs"].is_object())?;
    let (old, new) = (spec(before), spec(after));
    let place = |pod: &PodSpec, container: &Container, path: &str| {
        let (mount, within) = resolve(container, path)?;
        let volume = pod.volumes.iter().flatten().find(|it| it.name == mount.name)?;
        let on_node = volume
            .host_path
            .as_ref()
            .filter(|it| it.type_.as_deref().is_none_or(|it| it.is_empty() || it.starts_with("Directory")));
        let root = on_node
            .map(|it| it.path.clone())
            .or(volume.nfs.as_ref().map(|it| format!("{}:{}", it.server, it.path)))?;
        Some(Path::new(&root).join(within.strip_prefix("/").ok()?).components().collect::<PathBuf>())
    };
    // These hold the node's own sockets and devices, and nobody's data.
    let is_system = |path: &PathBuf| {
        ["/proc", "/sys", "/dev", "/run", "/var/run", "/tmp", "/var/lib/kubelet"]
            .iter()
            .any(|it| path.starts_with(it))
    };
    old.containers.iter().find_map(|was| {
        let is = new.containers.iter().find(|it| it.name == was.name)?;
        mounts(was).filter(|it| it.read_only != Some(true) && resolve(is, &it.mount_path).is_some()).find_map(
            |mount| {
                let had = place(&old, was, &mount.mount_path).filter(|it| !is_system(it))?;
                let has = place(&new, is, &mount.mount_path);
                let shown =
                    has.as_ref().map_or("another kind of volume".to_owned(), |it| it.display().to_string());
                let what = format!(
                    "leaves behind what container {} wrote to {}: it now has {shown} at {}",
                    is.name,
                    had.display(),
                    mount.mount_path
                );
                let finding = Finding::new(Severity::Warning, workload, upgrade.window.end, what);
                (has.as_ref() != Some(&had)).then(|| {
                    finding.field("/spec/template/spec/volumes").values(had.display(), shown).remedy(KEEP)
                })
            },
        )
    })
}
