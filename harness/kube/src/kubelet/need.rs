//! The ConfigMaps and Secrets without which a pod does not start.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Container, KeyToPath, PodSpec, Volume};
use serde_json::Value;

use super::refusal::Refusal;
use crate::object::Key;

const CONFIG_MAP: &str = "ConfigMap";
const SECRET: &str = "Secret";
/// Kubernetes mounts it in every pod, and puts it in every namespace a moment after that is made.
const ROOT_CA: &str = "kube-root-ca.crt";

/// The names of the entries of a ConfigMap or a Secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys {
    data: BTreeSet<String>,
    /// A volume can hold these, and a variable cannot.
    binary: BTreeSet<String>,
}

impl Keys {
    pub fn of(object: &Value) -> Self {
        let names =
            |field: &str| object[field].as_object().into_iter().flat_map(|map| map.keys().cloned()).collect();
        Self { data: names("data"), binary: names("binaryData") }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Present(Keys),
    /// It is ours to provide, and is not there.
    Missing,
    /// Something that does not run here supplies it, with whatever keys are asked for.
    Assumed,
}

/// A reference that is not optional.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub object: Key,
    key: Option<String>,
    /// Without one, it is for a variable.
    volume: Option<String>,
}

impl Need {
    /// A kubelet sets up only the volumes that some container uses.
    pub fn of_volumes(namespace: &str, pod: &PodSpec) -> Vec<Self> {
        let containers = pod.init_containers.iter().flatten().chain(&pod.containers);
        let mounts = containers.flat_map(|container| container.volume_mounts.iter().flatten());
        let mounted: BTreeSet<&String> = mounts.map(|mount| &mount.name).collect();
        let mut needs = Vec::new();
        for volume in pod.volumes.iter().flatten().filter(|volume| mounted.contains(&volume.name)) {
            for (kind, name, items, optional) in sources(volume) {
                if optional != Some(true) && name != ROOT_CA {
                    let keys = [None].into_iter().chain(items.iter().flatten().map(|item| Some(&item.key)));
                    let volume = Some(volume.name.clone());
                    needs.extend(
                        keys.map(|key| Self {
                            volume: volume.clone(),
                            ..Self::new(kind, namespace, name, key)
                        }),
                    );
                }
            }
        }
        needs
    }

    pub fn of_variables(namespace: &str, container: &Container) -> Vec<Self> {
        let whole = container.env_from.iter().flatten().flat_map(|from| {
            let config_map = from.config_map_ref.as_ref().map(|it| (CONFIG_MAP, &it.name, None, it.optional));
            config_map.or(from.secret_ref.as_ref().map(|it| (SECRET, &it.name, None, it.optional)))
        });
        let single = container.env.iter().flatten().filter_map(|variable| {
            let from = variable.value_from.as_ref()?;
            let config_map =
                from.config_map_key_ref.as_ref().map(|it| (CONFIG_MAP, &it.name, Some(&it.key), it.optional));
            config_map
                .or(from.secret_key_ref.as_ref().map(|it| (SECRET, &it.name, Some(&it.key), it.optional)))
        });
        let required = whole.chain(single).filter(|(.., optional)| *optional != Some(true));
        required.map(|(kind, name, key, _)| Self::new(kind, namespace, name, key)).collect()
    }

    fn new(kind: &str, namespace: &str, name: &str, key: Option<&String>) -> Self {
        let [group, kind, namespace, name] = ["", kind, namespace, name].map(str::to_owned);
        Self { object: Key { group, kind, namespace, name }, key: key.cloned(), volume: None }
    }

    pub fn refusal(&self, presence: &Presence) -> Option<Refusal> {
        let Key { kind, namespace, name, .. } = &self.object;
        let cause = match (presence, &self.key) {
            (Presence::Missing, _) => format!("{} {name:?} not found", kind.to_lowercase()),
            (Presence::Present(keys), Some(key)) if !keys.data.contains(key) => match self.volume {
                None => format!("couldn't find key {key} in {kind} {namespace}/{name}"),
                Some(_) if keys.binary.contains(key) => return None,
                Some(_) if kind == SECRET => format!("references non-existent secret key: {key}"),
                Some(_) => format!("configmap references non-existent config key: {key}"),
            },
            _ => return None,
        };
        Some(match &self.volume {
            Some(volume) => {
                Refusal::mount(format!("MountVolume.SetUp failed for volume {volume:?} : {cause}"))
            }
            None => Refusal::config(cause),
        })
    }
}

/// A kind, a name, the entries that are picked, and whether it is optional.
type Source<'a> = (&'static str, &'a str, &'a Option<Vec<KeyToPath>>, Option<bool>);

fn sources(volume: &Volume) -> Vec<Source<'_>> {
    let mut all: Vec<Source> = Vec::new();
    all.extend(volume.config_map.iter().map(|it| (CONFIG_MAP, it.name.as_str(), &it.items, it.optional)));
    all.extend(
        volume
            .secret
            .iter()
            .filter_map(|it| Some((SECRET, it.secret_name.as_deref()?, &it.items, it.optional))),
    );
    for source in volume.projected.iter().flat_map(|it| it.sources.iter().flatten()) {
        all.extend(source.config_map.iter().map(|it| (CONFIG_MAP, it.name.as_str(), &it.items, it.optional)));
        all.extend(source.secret.iter().map(|it| (SECRET, it.name.as_str(), &it.items, it.optional)));
    }
    let credentials = volume.csi.iter().filter_map(|it| it.node_publish_secret_ref.as_ref());
    all.extend(credentials.map(|it| (SECRET, it.name.as_str(), &None, None)));
    all
}
