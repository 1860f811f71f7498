//! `config-reaches-pods`: the pods that run at the end were started with the new configuration.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, KeyToPath, PodSpec, Volume};
use serde_json::Value;
use upgauge_kube::object::{self, Key, text, view};
use upgauge_kube::selector::glob;
use upgauge_kube::workload::{Rollout, pod_template};

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::pods::Pods;
use super::upgrade::{Upgrade, first_difference};
use crate::history::Timeline;
use crate::holds::LAG;
use crate::wording::{brief, plural};

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "config-reaches-pods",
        description: "The pods that run at the end were started with the new configuration.",
        warns_when: Some(
            "Pods were not restarted, though their template changed, or configuration that they read only at start",
        ),
        advice: "Put a checksum of the configuration in the pod template's annotations, or annotate the workload for Reloader.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

const MAP: &str = "ConfigMap";
const SECRET: &str = "Secret";

/// A pod's use of a ConfigMap or a Secret.
struct Read<'a> {
    kind: &'static str,
    name: &'a str,
    /// Unset if it reads them all.
    key: Option<&'a str>,
    /// Unset if the kubelet keeps it up to date.
    once: Option<&'static str>,
}

fn judge(upgrade: &Upgrade) -> Findings {
    let mut workloads = upgrade.workloads();
    workloads.retain(|it| upgrade.before(it).is_some() && upgrade.after(it).is_some());
    if workloads.is_empty() {
        return Findings::not_applicable("no workload is in both refs");
    }
    let (pods, mut found) = (Pods::new(upgrade), BTreeMap::new());
    for workload in &workloads {
        let findings =
            not_rolled(upgrade, workload).map_or_else(|| stale(upgrade, &pods, workload), |it| vec![it]);
        findings.into_iter().for_each(|finding| finding.file(&mut found));
    }
    let summary = format!("no pod of {} runs on older configuration", plural(workloads.len(), "workload"));
    Findings::new(workloads.len(), summary, found.into_values().collect())
}

fn not_rolled(upgrade: &Upgrade, workload: &Timeline) -> Option<Finding> {
    let (before, after) = (upgrade.before(workload)?, upgrade.after(workload)?);
    let rollout = Rollout::of(after)
        .filter(|it| it.updated < it.wanted && (it.manual || it.done && it.updated == 0))?;
    let path = first_difference(pod_template(before)?, pod_template(after)?)?;
    let why = match text(after, "/spec/updateStrategy/type") {
        "OnDelete" => "its strategy is OnDelete",
        _ if rollout.manual => "it is paused",
        _ => "its partition holds them all back",
    };
    let (field, left) =
        (format!("/spec/template{path}"), plural((rollout.wanted - rollout.updated) as usize, "pod"));
    let what = format!("changed at {field}, and still has {left} of the old template, because {why}");
    let finding = Finding::new(Severity::Warning, &workload.key, upgrade.window.end, what);
    let finding = finding.values(brief(before.pointer(&field)), brief(after.pointer(&field))).field(field);
    Some(finding.remedy("Replace the pods after the upgrade, or let the controller roll them."))
}

/// One finding for each ConfigMap or Secret that has changed under a pod of the workload.
fn stale(upgrade: &Upgrade, pods: &Pods, workload: &Timeline) -> Vec<Finding> {
    let Some(state) = upgrade.after(workload) else { return Vec::new() };
    // A pod reads its configuration when it starts, which for those that were there is as good as the window's start.
    let started = pods.of(workload, state).into_iter().filter_map(|pod| {
        let now =
            upgrade.after(pod).filter(|it| it["status"]["phase"] == "Running" && !object::is_deleting(it))?;
        let mut states = pod.during(upgrade.window).filter_map(|(t, state)| Some((t, state?)));
        let (t, _) = states.find(|(_, it)| {
            it["metadata"]["uid"] == now["metadata"]["uid"] && it["status"]["phase"] == "Running"
        })?;
        Some((if t > upgrade.window.start { t + LAG } else { t }, now))
    });
    let Some((started, pod)) = started.min_by(|a, b| a.0.total_cmp(&b.0)) else { return Vec::new() };
    let (spec, mut reported): (PodSpec, _) = (view(&pod["spec"]), BTreeSet::new());
    let finding = |read: Read| {
        let config = upgrade.objects.get(&Key::new("", read.kind, &workload.key.namespace, read.name))?;
        let (old, new) = (config.at(started).unwrap_or(&Value::Null), upgrade.after(config)?);
        // The kubelet stops watching what is immutable, so it does not see a successor of the same name.
        let how = read.once.or((old["immutable"] == true).then_some("from an immutable volume"))?;
        let (section, key) = ["data", "binaryData"].into_iter().find_map(|section| {
            let keys =
                [old, new].into_iter().filter_map(|it| it[section].as_object()).flat_map(|it| it.keys());
            let mut keys = keys.filter(|key| read.key.is_none_or(|wanted| wanted == *key));
            keys.find(|key| old[section][key] != new[section][key]).map(|key| (section, key))
        })?;
        if is_reloaded(state, new) || !reported.insert(&config.key) {
            return None;
        }
        let finding = Finding::new(
            Severity::Warning,
            &config.key,
            upgrade.window.end,
            format!("changed at /{section}/{key}"),
        );
        let finding = finding.field(format!("/{section}/{key}"));
        let finding = finding.consequence(
            &workload.key,
            format!("runs on the old value: it reads it {how}, and was not restarted"),
        );
        Some(if read.kind == SECRET {
            finding
        } else {
            finding.values(brief(old[section].get(key)), brief(new[section].get(key)))
        })
    };
    reads(&spec).into_iter().filter_map(finding).collect()
}

fn reads(pod: &PodSpec) -> Vec<Read<'_>> {
    let mut reads = Vec::new();
    let init =
        pod.init_containers.iter().flatten().map(|it| (it, it.restart_policy.as_deref() != Some("Always")));
    for (container, ends) in pod.containers.iter().map(|it| (it, false)).chain(init) {
        reads.extend(variables(container));
        for mount in container.volume_mounts.iter().flatten() {
            let file = mount.sub_path.as_deref().filter(|path| !path.is_empty());
            let once = file.map(|_| "through a subPath").or(ends.then_some("in an init container"));
            let volume = pod.volumes.iter().flatten().find(|volume| volume.name == mount.name);
            for (kind, name, listed) in volume.into_iter().flat_map(sources) {
                let is_seen = |item: &&KeyToPath| {
                    file.is_none_or(|file| item.path == file || item.path.starts_with(&format!("{file}/")))
                };
                let keys = match listed.as_ref().filter(|items| !items.is_empty()) {
                    Some(items) => items.iter().filter(is_seen).map(|item| Some(item.key.as_str())).collect(),
                    None => vec![file],
                };
                reads.extend(keys.into_iter().map(|key| Read { kind, name, key, once }));
            }
        }
    }
    reads
}

fn variables<'a>(container: &'a Container) -> Vec<Read<'a>> {
    let read =
        |kind, name: &'a String, key: Option<&'a str>| Read { kind, name, key, once: Some("as a variable") };
    let mut reads = Vec::new();
    for from in container.env_from.iter().flatten() {
        reads.extend(from.config_map_ref.iter().map(|it| read(MAP, &it.name, None)));
        reads.extend(from.secret_ref.iter().map(|it| read(SECRET, &it.name, None)));
    }
    for from in container.env.iter().flatten().filter_map(|it| it.value_from.as_ref()) {
        reads.extend(from.config_map_key_ref.iter().map(|it| read(MAP, &it.name, Some(&it.key))));
        reads.extend(from.secret_key_ref.iter().map(|it| read(SECRET, &it.name, Some(&it.key))));
    }
    reads
}

/// The kind and name of each ConfigMap and Secret in the volume, and the keys that it is limited to.
fn sources(volume: &Volume) -> Vec<(&'static str, &str, &Option<Vec<KeyToPath>>)> {
    let mut sources = Vec::from_iter(volume.config_map.iter().map(|it| (MAP, it.name.as_str(), &it.items)));
    sources
        .extend(volume.secret.iter().filter_map(|it| Some((SECRET, it.secret_name.as_deref()?, &it.items))));
    for source in volume.projected.iter().flat_map(|it| it.sources.iter().flatten()) {
        sources.extend(source.config_map.iter().map(|it| (MAP, it.name.as_str(), &it.items)));
        sources.extend(source.secret.iter().map(|it| (SECRET, it.name.as_str(), &it.items)));
    }
    sources
}

/// Whether Reloader or Wave would restart the workload for this ConfigMap or Secret.
fn is_reloaded(workload: &Value, config: &Value) -> bool {
    let says = |name: &str| {
        let on = |it| Value::as_str(&Value::get(it, "metadata")?["annotations"][name]);
        on(workload).or_else(|| on(&workload["spec"]["template"])).unwrap_or_default()
    };
    let marked =
        |what: &str| config["metadata"]["annotations"][format!("reloader.stakater.com/{what}")] == "true";
    let (kind, name) = (text(config, "/kind").to_lowercase(), text(config, "/metadata/name"));
    let lists =
        |annotation: String| says(&annotation).split(',').any(|it| glob(&it.trim().replace(".*", "*"), name));
    let wanted = says("reloader.stakater.com/auto") == "true"
        || says(&format!("{kind}.reloader.stakater.com/auto")) == "true"
        || says("reloader.stakater.com/search") == "true" && marked("match")
        || lists(format!("{kind}.reloader.stakater.com/reload"));
    wanted && !marked("ignore") && !lists(format!("{kind}s.exclude.reloader.stakater.com/reload"))
        || says("wave.pusher.com/update-on-config-change") == "true"
}
