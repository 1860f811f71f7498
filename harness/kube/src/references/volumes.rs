//! What a pod's volumes are made from, and the files in them that its containers count on.

use k8s_openapi::api::core::v1::{Container, KeyToPath, Volume, VolumeMount};

use super::lookup::{Has, Lookup};
use super::reference::{Need, Part};
use super::workload::Workload;
use super::{container, storage};
use crate::object::{items, text};

/// The control plane publishes this in every namespace, and adds it to every pod.
const ROOT_CA: &str = "kube-root-ca.crt";

/// A ConfigMap or a Secret that a volume shows as files.
struct Source<'v> {
    kind: &'static str,
    name: &'v str,
    items: &'v [KeyToPath],
    is_optional: bool,
}

fn sources(volume: &Volume) -> Vec<Source<'_>> {
    fn source<'v>(
        kind: &'static str,
        name: &'v str,
        items: &'v Option<Vec<KeyToPath>>,
        optional: Option<bool>,
    ) -> Source<'v> {
        Source {
            kind,
            name,
            items: items.as_deref().unwrap_or_default(),
            is_optional: optional == Some(true),
        }
    }
    let mut all = Vec::new();
    all.extend(volume.config_map.iter().map(|it| source("ConfigMap", &it.name, &it.items, it.optional)));
    all.extend(
        volume.secret.iter().map(|it| {
            source("Secret", it.secret_name.as_deref().unwrap_or_default(), &it.items, it.optional)
        }),
    );
    for projection in volume.projected.iter().flat_map(|it| it.sources.iter().flatten()) {
        all.extend(
            projection.config_map.iter().map(|it| source("ConfigMap", &it.name, &it.items, it.optional)),
        );
        all.extend(projection.secret.iter().map(|it| source("Secret", &it.name, &it.items, it.optional)));
    }
    all
}

pub fn of_volumes(lookup: &mut Lookup, workload: &Workload) {
    for volume in workload.spec.volumes.iter().flatten() {
        // The kubelet leaves alone a volume that no container mounts, but the scheduler wants every claim.
        let is_mounted = workload
            .containers()
            .flat_map(|it| it.volume_mounts.iter().flatten())
            .any(|it| it.name == volume.name);
        let need = if is_mounted { Need::Start } else { Need::Preference };
        let field = format!("{}.volumes[{}]", workload.path, volume.name);
        if claim_templates(workload).any(|name| name == volume.name) {
            continue;
        }
        for source in sources(volume).iter().filter(|it| !it.is_optional && it.name != ROOT_CA) {
            let object = lookup.local(source.kind, source.name);
            source.items.iter().for_each(|item| lookup.entry(&field, need, object.clone(), &item.key));
            if source.items.is_empty() {
                lookup.object(&field, need, object);
            }
        }
        if let Some(claim) = &volume.persistent_volume_claim {
            lookup.object(&field, Need::Start, lookup.local("PersistentVolumeClaim", &claim.claim_name));
        }
        if let Some(template) = volume.ephemeral.as_ref().and_then(|it| it.volume_claim_template.as_ref()) {
            storage::of_unbound(lookup, &template.spec, &field);
        }
        if let Some(secret) = volume.csi.as_ref().and_then(|it| it.node_publish_secret_ref.as_ref()) {
            lookup.object(&field, need, lookup.local("Secret", &secret.name));
        }
        let projected = volume.projected.iter().flat_map(|it| it.sources.iter().flatten());
        let projected = projected.filter_map(|it| it.downward_api.as_ref()?.items.as_ref());
        let files = volume.downward_api.iter().filter_map(|it| it.items.as_ref()).chain(projected).flatten();
        for selector in files.filter_map(|file| file.resource_field_ref.as_ref()) {
            container::resource_field(lookup, workload, selector, &field);
        }
    }
}

fn claim_templates<'a>(workload: &Workload<'a>) -> impl Iterator<Item = &'a str> {
    items(workload.object, "/spec/volumeClaimTemplates").iter().map(|it| text(it, "/metadata/name"))
}

pub fn of_mounts(lookup: &mut Lookup, workload: &Workload, container: &Container, path: &str) {
    for mount in container.volume_mounts.iter().flatten() {
        let field = format!("{path}.volumeMounts[{}]", mount.mount_path);
        // The API server checks this for every other kind.
        if workload.key.kind == "StatefulSet" {
            let volumes = workload.spec.volumes.iter().flatten().map(|it| it.name.as_str());
            let has = Has::among(&mount.name, volumes.chain(claim_templates(workload)));
            lookup.own(&field, Need::Start, Part::Volume(mount.name.clone()), has);
        }
        let (Some(volume), Some(file)) = (volume_of(workload, mount), sub_path(mount)) else { continue };
        // The kubelet mounts an empty folder in place of a file that the volume lacks.
        let field = format!("{field}.subPath");
        match &sources(volume)[..] {
            [Source { kind, name, items: [], is_optional: false }] if volume.projected.is_none() => {
                lookup.entry(&field, Need::Function, lookup.local(kind, name), file);
            }
            _ => {
                let has = has_file(lookup, volume, file);
                lookup.own(&field, Need::Function, Part::File(file.to_owned()), has);
            }
        }
    }
    for (list, words) in [("command", &container.command), ("args", &container.args)] {
        let is_break = |it: char| it.is_whitespace() || "=,;:\"'".contains(it);
        // A script may test for a file before it reads it.
        let plain = words.iter().flatten().filter(|word| !word.contains(['\n', '[']));
        let files = plain.flat_map(|word| word.split(is_break));
        for file in files.filter(|it| it.starts_with('/') && !it.starts_with("//") && !it.ends_with('/')) {
            let has = sees_file(lookup, workload, container, file);
            lookup.own(&format!("{path}.{list}"), Need::Possible, Part::File(file.to_owned()), has);
        }
    }
}

fn volume_of<'w>(workload: &'w Workload, mount: &VolumeMount) -> Option<&'w Volume> {
    workload.spec.volumes.iter().flatten().find(|volume| volume.name == mount.name)
}

fn sub_path(mount: &VolumeMount) -> Option<&str> {
    let path = mount.sub_path.as_deref()?.trim_start_matches("./").trim_end_matches('/');
    Some(path).filter(|path| !path.is_empty() && !path.starts_with("..data") && *path != ".")
}

/// Whether a ConfigMap or a Secret puts a file at this path of the container.
fn sees_file(lookup: &Lookup, workload: &Workload, container: &Container, file: &str) -> Has {
    let covering = container.volume_mounts.iter().flatten().filter_map(|mount| {
        let rest = file.strip_prefix(mount.mount_path.trim_end_matches('/'))?;
        Some((mount, if rest.is_empty() { rest } else { rest.strip_prefix('/')? }))
    });
    let Some((mount, rest)) = covering.min_by_key(|(_, rest)| rest.len()) else { return Has::No(Vec::new()) };
    match (volume_of(workload, mount), sub_path(mount)) {
        (Some(volume), None) if !rest.is_empty() => has_file(lookup, volume, rest),
        // A subPath that misses is reported at the mount.
        (Some(volume), _) if rest.is_empty() && !sources(volume).is_empty() => Has::Yes,
        _ => Has::Unknown,
    }
}

fn has_file(lookup: &Lookup, volume: &Volume, file: &str) -> Has {
    let sources = sources(volume);
    let mut projections = volume.projected.iter().flat_map(|it| it.sources.iter().flatten());
    let mut is_open =
        sources.is_empty() || projections.any(|it| it.config_map.is_none() && it.secret.is_none());
    let mut files: Vec<&str> = Vec::new();
    for source in &sources {
        match lookup.entries(&lookup.local(source.kind, source.name)) {
            _ if !source.items.is_empty() => {
                files.extend(source.items.iter().map(|it| it.path.trim_start_matches("./")))
            }
            Some(entries) => files.extend(entries),
            None => is_open = true,
        }
        is_open |= source.is_optional;
    }
    let is_folder = files.iter().any(|it| it.strip_prefix(file).is_some_and(|rest| rest.starts_with('/')));
    match Has::among(file, files) {
        _ if is_folder => Has::Yes,
        Has::No(_) if is_open => Has::Unknown,
        has => has,
    }
}
