//! Whether a container still finds a volume's files where it left them.

use std::path::{Path, PathBuf};

use k8s_openapi::api::core::v1::{Container, PodSpec, VolumeMount};
use serde_json::Value;
use upgauge_kube::object::{Key, view};
use upgauge_kube::workload::pod_template;

use super::super::finding::{Finding, Severity};
use super::super::upgrade::Upgrade;

/// The ends of the names of variables and flags that say where a program keeps its data, in letters alone.
const DATA_SETTINGS: [&str; 9] = [
    "pgdata",
    "datadir",
    "datadirectory",
    "datapath",
    "datafolder",
    "pathsdata",
    "pathdata",
    "dbpath",
    "storagetsdbpath",
];
pub const KEEP: &str = "Keep the old paths for existing installs, or move the files in an init container.";

pub fn spec(workload: &Value) -> PodSpec {
    pod_template(workload).map(|template| view(&template["spec"])).unwrap_or_default()
}

pub fn mounts(container: &Container) -> impl Iterator<Item = &VolumeMount> {
    container.volume_mounts.iter().flatten()
}

/// The folder of the volume that the mount shows.
fn folder(mount: &VolumeMount) -> PathBuf {
    let within = [&mount.sub_path, &mount.sub_path_expr].into_iter().flatten().find(|path| !path.is_empty());
    Path::new("/").join(within.map_or("", String::as_str))
}

/// The mount that a path is in, and the path within that mount's volume.
pub fn resolve<'a>(container: &'a Container, path: &str) -> Option<(&'a VolumeMount, PathBuf)> {
    let inside =
        mounts(container).filter_map(|it| Some((it, Path::new(path).strip_prefix(&it.mount_path).ok()?)));
    let (mount, rest) = inside.min_by_key(|(_, rest)| rest.components().count())?;
    Some((mount, folder(mount).join(rest)))
}

/// The container of the new pod that does the old one's job: its namesake, or else a new one that has the volume.
fn successor<'a>(
    old: &PodSpec,
    new: &'a PodSpec,
    container: &Container,
    volume: &str,
) -> Option<&'a Container> {
    let is_new = |it: &&Container| old.containers.iter().all(|was| was.name != it.name);
    let mut renamed =
        new.containers.iter().filter(is_new).filter(|it| mounts(it).any(|mount| mount.name == volume));
    new.containers.iter().find(|it| it.name == container.name).or_else(|| renamed.next())
}

/// The two states of a workload each come with the name of the volume that is the claim.
pub fn hidden(
    upgrade: &Upgrade,
    claim: &Key,
    workload: &Key,
    states: [(&Value, &str); 2],
) -> Option<Finding> {
    let [(before, old_volume), (after, volume)] = states;
    if pod_template(before) == pod_template(after) {
        return None;
    }
    let (old, new) = (spec(before), spec(after));
    let mut found = Vec::new();
    for (index, was) in old.containers.iter().enumerate() {
        let Some(is) = successor(&old, &new, was, volume) else { continue };
        // A sidecar may well stop looking at the data.
        let others_have_it = new.containers.iter().flat_map(mounts).any(|mount| mount.name == volume);
        if index > 0 && others_have_it && mounts(is).all(|mount| mount.name != volume) {
            continue;
        }
        let change = Change { upgrade, claim, workload, volume, pods: [&old, &new], containers: [was, is] };
        found.extend(
            mounts(was).filter(|mount| mount.name == old_volume).filter_map(|mount| change.of(mount)),
        );
    }
    let mut worst = found.into_iter().min_by_key(|finding| finding.severity)?;
    // An init container that is new and sees the whole volume is taken for a migration, which cannot run here.
    let mut added = new
        .init_containers
        .iter()
        .flatten()
        .filter(|it| old.init_containers.iter().flatten().all(|was| was.name != it.name));
    let migrates = |it: &&Container| {
        let mut words = it.command.iter().chain(&it.args).flatten().flat_map(|it| it.split_whitespace());
        let only_grants = words.clone().any(|it| it.ends_with("chown"))
            && !words.any(|it| matches!(it, "mv" | "cp" | "rsync"));
        !only_grants && mounts(it).any(|mount| mount.name == volume && folder(mount) == Path::new("/"))
    };
    if let Some(migration) = added.find(migrates) {
        worst.what += &format!(", unless the new init container {} sees to that", migration.name);
        worst.severity = Severity::Warning;
    }
    Some(worst)
}

/// What became of one container that had the claim.
struct Change<'a> {
    upgrade: &'a Upgrade<'a>,
    claim: &'a Key,
    workload: &'a Key,
    /// The claim's volume in the new pod.
    volume: &'a str,
    pods: [&'a PodSpec; 2],
    containers: [&'a Container; 2],
}

impl Change<'_> {
    fn of(&self, mount: &VolumeMount) -> Option<Finding> {
        let ([was, is], path, had) = (self.containers, &mount.mount_path, folder(mount));
        let elsewhere = mounts(is).find(|it| it.name == self.volume && had.starts_with(folder(it)));
        let finding = match (resolve(is, path), elsewhere) {
            (Some((now, has)), _) if now.name == self.volume && has == had => {
                return self
                    .covered(mount)
                    .or_else(|| self.redirected(mount))
                    .or_else(|| self.locked_out(mount));
            }
            (Some((now, has)), _) if now.name == self.volume && now.mount_path == *path => {
                let [had, has] =
                    [&had, &has].map(|it| it.components().collect::<PathBuf>().display().to_string());
                let what = format!("finds the volume's folder {has} at {path}, and its files are in {had}");
                self.finding(Severity::InferredFailure, what, "subPath").values(had, has)
            }
            (_, Some(now)) => {
                let moved = Path::new(&now.mount_path)
                    .join(had.strip_prefix(folder(now)).ok()?)
                    .components()
                    .collect::<PathBuf>();
                let moved = moved.display().to_string();
                // A variable is recorded as a digest, so any that changed may be the one that names the new path.
                let is_told = self.mentions(&moved) || !self.mentions(path) && was.env != is.env;
                let (severity, hope) = match is_told {
                    true => (Severity::Warning, "; its settings changed too, and must name the new path"),
                    false => (Severity::InferredFailure, ", and nothing tells it so"),
                };
                let what = format!("now has its files at {moved}, and no longer at {path}{hope}");
                self.finding(severity, what, "mountPath").values(path, moved)
            }
            (now, None) => {
                let now = now.map_or("nothing".to_owned(), |(mount, _)| format!("the volume {}", mount.name));
                let what = format!("has {now} at {path}, and no longer sees its files");
                self.finding(Severity::InferredFailure, what, "name").values(&mount.name, now)
            }
        };
        Some(finding)
    }

    fn finding(&self, severity: Severity, what: String, field: &str) -> Finding {
        let ([_, pod], [_, container]) = (self.pods, self.containers);
        let loses = if severity == Severity::Warning { "may lose" } else { "loses" };
        let what =
            format!("{loses} sight of the data in {}: container {} {what}", self.claim, container.name);
        let index = pod.containers.iter().position(|it| it.name == container.name).unwrap_or(0);
        let place = match (field, mounts(container).position(|mount| mount.name == self.volume)) {
            ("subPath" | "mountPath" | "name", Some(mount)) => format!("volumeMounts/{mount}/{field}"),
            ("name", None) => "volumeMounts".to_owned(),
            _ => field.to_owned(),
        };
        let finding = Finding::new(severity, self.workload, self.upgrade.window.end, what);
        finding.field(format!("/spec/template/spec/containers/{index}/{place}")).remedy(KEEP)
    }

    /// Whether the new container's command line or ConfigMaps have this path, or one below it.
    fn mentions(&self, path: &str) -> bool {
        let ([_, pod], [_, container]) = (self.pods, self.containers);
        let mounted = pod.volumes.iter().flatten().filter_map(|it| Some(&it.config_map.as_ref()?.name));
        let read =
            container.env_from.iter().flatten().filter_map(|it| Some(&it.config_map_ref.as_ref()?.name));
        let maps = mounted.chain(read).filter_map(|name| {
            let map = self.upgrade.objects.get(&Key::new("", "ConfigMap", &self.workload.namespace, name))?;
            self.upgrade.after(map)?["data"].as_object()
        });
        let line = container.command.iter().chain(&container.args).flatten().chain(&container.working_dir);
        let texts =
            maps.flat_map(|data| data.values().filter_map(Value::as_str)).chain(line.map(String::as_str));
        let mut words = texts.flat_map(|it| it.split(|c: char| c.is_whitespace() || "=:,;\"'".contains(c)));
        words.any(|word| Path::new(word).starts_with(path))
    }

    /// Another volume that takes writes now lies over a folder of this one.
    fn covered(&self, mount: &VolumeMount) -> Option<Finding> {
        let ([_, pod], [was, is]) = (self.pods, self.containers);
        let takes_writes = |name: &str| {
            pod.volumes
                .iter()
                .flatten()
                .find(|it| it.name == name)
                .is_none_or(|it| it.empty_dir.is_some() || it.persistent_volume_claim.is_some())
        };
        let cover = mounts(is).find(|it| {
            let was_data = resolve(was, &it.mount_path).is_some_and(|(old, _)| old == mount);
            was_data && it.name != self.volume && takes_writes(&it.name)
        })?;
        let what = format!("has the volume {} over its folder {}", cover.name, cover.mount_path);
        Some(self.finding(Severity::Warning, what, "volumeMounts").values(&mount.name, &cover.name))
    }

    /// The mount is as it was, and the program is told to look elsewhere.
    fn redirected(&self, mount: &VolumeMount) -> Option<Finding> {
        let is_data = |name: &str| {
            let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
            DATA_SETTINGS.iter().any(|end| letters.to_lowercase().ends_with(end))
        };
        let [old, new] = self.containers.map(|container| {
            let variables = container
                .env
                .iter()
                .flatten()
                .filter_map(|it| Some((it.name.as_str(), it.value.as_deref()?, "env")));
            let flags =
                container.command.iter().chain(&container.args).flatten().filter_map(|it| it.split_once('='));
            let all = variables.chain(flags.map(|(flag, value)| (flag, value.trim_end_matches('/'), "args")));
            all.filter(|(name, ..)| is_data(name)).collect::<Vec<_>>()
        });
        let &(name, _, place) = old.iter().chain(&new).find(|it| old.contains(it) != new.contains(it))?;
        let [was, is] = [&old, &new].map(|all| all.iter().find(|it| it.0 == name).map(|it| it.1));
        // One that was added or removed may only spell out the program's default.
        let is_certain = was.is_some()
            && is.is_some()
            && (place == "env" || Path::new(was?).starts_with(&mount.mount_path));
        let severity = if is_certain { Severity::InferredFailure } else { Severity::Warning };
        let finding = self.finding(severity, format!("has another {name}"), place);
        Some(finding.values(was.unwrap_or("nothing"), is.unwrap_or("nothing")))
    }

    /// The files belong to the old user, and nothing hands them to the new one.
    fn locked_out(&self, mount: &VolumeMount) -> Option<Finding> {
        let [was, is] = [0, 1].map(|side| {
            let of_pod = self.pods[side].security_context.as_ref().and_then(|it| it.run_as_user);
            self.containers[side].security_context.as_ref().and_then(|it| it.run_as_user).or(of_pod)
        });
        let pod = self.pods[1];
        let is_handed_over = pod.security_context.as_ref().is_some_and(|it| it.fs_group.is_some())
            || pod.init_containers.iter().flatten().flat_map(mounts).any(|it| it.name == self.volume);
        let user =
            is.filter(|user| *user != 0 && was != is && !is_handed_over && mount.read_only != Some(true))?;
        let what = format!("now runs as user {user}, with no fsGroup to give it the old files");
        let finding = self.finding(Severity::Warning, what, "securityContext/runAsUser");
        Some(
            finding
                .values(was.map_or("the image's".to_owned(), |it| it.to_string()), user)
                .remedy("Set `fsGroup`, or keep the user."),
        )
    }
}
