//! One ref's Kustomizations from the root down, each with what it renders.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::flux::{KUSTOMIZE_GROUP, SOURCE_GROUP};
use upgauge_kube::object::{Key, group, items};
use upgauge_model::missing::What;

use super::render::BuildError;
use super::sources::Sources;
use crate::context::Context;
use crate::{kinds, objects};

/// One Kustomization and what it renders.
pub struct Kustomization {
    pub manifest: Value,
    pub parent: Option<usize>,
    pub objects: Vec<Value>,
    pub error: Option<BuildError>,
    /// The variables that nothing sets, and those that only the stubs do.
    pub unset: BTreeSet<String>,
    pub given: BTreeMap<String, String>,
}

pub struct KustomizationTree {
    pub version: String,
    /// The root comes first, and a parent before its children.
    pub kustomizations: Vec<Kustomization>,
    /// What upgauge applies: the root Kustomization, and GitRepositories that the repository does not define.
    pub supplied: Vec<Value>,
    pub sources: Sources,
    /// The Kustomizations that `--only` leaves out.
    pub skipped: Vec<Key>,
}

impl Kustomization {
    pub fn name(&self) -> String {
        let key = Key::of(&self.manifest);
        format!("{}/{}", key.namespace, key.name)
    }
}

pub fn is_kustomization(object: &Value) -> bool {
    group(object) == KUSTOMIZE_GROUP
}

impl KustomizationTree {
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.supplied
            .iter()
            .chain(self.kustomizations.iter().flat_map(|kustomization| &kustomization.objects))
    }

    pub fn find<'a>(&'a self, context: &'a Context, key: &Key) -> Option<&'a Value> {
        let is_it = |it: &&Value| it["metadata"]["name"] == key.name.as_str() && Key::of(it) == *key;
        self.objects().chain(&context.stubs.objects).find(is_it)
    }

    pub fn has(&self, name: &str) -> bool {
        self.kustomizations.iter().any(|kustomization| is_called(kustomization, name))
    }

    /// Keeps the named Kustomizations, those below them, and those that any of these needs.
    pub fn narrow(&mut self, only: &[String]) {
        if only.is_empty() {
            return;
        }
        let kustomizations = &self.kustomizations;
        let mut whole: Vec<bool> = kustomizations
            .iter()
            .map(|kustomization| only.iter().any(|name| is_called(kustomization, name)))
            .collect();
        let mut kept = whole.clone();
        kept[0] = true;
        loop {
            let before = (kept.clone(), whole.clone());
            for (index, kustomization) in kustomizations.iter().enumerate() {
                whole[index] |= kustomization.parent.is_some_and(|parent| whole[parent]);
                kept[index] |= whole[index];
                if !kept[index] {
                    continue;
                }
                kustomization.parent.into_iter().for_each(|parent| kept[parent] = true);
                let own = kustomization
                    .objects
                    .iter()
                    .filter(|it| !is_kustomization(it))
                    .chain([&kustomization.manifest]);
                let needed: Vec<Key> =
                    own.flat_map(|it| [references(it), dependencies(it)].concat()).collect();
                for (other, candidate) in kustomizations.iter().enumerate() {
                    whole[other] |= needed.contains(&Key::of(&candidate.manifest));
                    kept[other] |= candidate.objects.iter().any(|it| needed.contains(&Key::of(it)));
                }
            }
            if before == (kept.clone(), whole.clone()) {
                break;
            }
        }
        let mut kept = kept.into_iter();
        let dropped = self.kustomizations.extract_if(.., |_| kept.next() == Some(false));
        self.skipped = dropped.map(|kustomization| Key::of(&kustomization.manifest)).collect();
    }

    /// Remote sources that nothing refers to, and that would only fail for want of a copy.
    pub fn unused_sources(&self) -> Vec<Key> {
        let is_remote = |it: &&Value| group(it) == SOURCE_GROUP && it["spec"]["url"].is_string();
        let rendered = self.kustomizations.iter().flat_map(|kustomization| &kustomization.objects);
        rendered.filter(is_remote).map(Key::of).filter(|key| !self.sources.is_used(key)).collect()
    }
}

fn is_called(kustomization: &Kustomization, name: &str) -> bool {
    kustomization.name() == name || kustomization.manifest["metadata"]["name"] == name
}

/// The sources, Secrets and ConfigMaps that one of Flux's objects reads.
pub fn references(object: &Value) -> Vec<Key> {
    let sources =
        ["/spec/sourceRef", "/spec/chartRef", "/spec/chart/spec/sourceRef"].map(|it| object.pointer(it));
    let optional = items(object, "/spec/postBuild/substituteFrom").iter().filter(|it| it["optional"] == true);
    let inputs = kinds::needs(object).into_iter().filter_map(|what| match what {
        What::Object { key, .. } => Some(key),
        _ => None,
    });
    sources
        .into_iter()
        .flatten()
        .chain(optional)
        .map(|it| objects::referred(object, it))
        .chain(inputs)
        .collect()
}

fn dependencies(object: &Value) -> Vec<Key> {
    let own = Key::of(object);
    let key = |it| Key { group: own.group.clone(), kind: own.kind.clone(), ..objects::referred(object, it) };
    items(object, "/spec/dependsOn").iter().map(key).collect()
}
