//! One ref's Kustomizations from the root down, each with what it renders.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP};
use upgauge_kube::object::{Key, group, items, text};

use super::reads::Renaming;
use super::releases::Release;
use super::render::BuildError;
use super::sources::Sources;
use super::substitute::Variables;
use crate::context::Context;
use crate::error::Error;
use crate::objects;
use crate::promises::Promise;

/// One Kustomization and what it renders.
#[derive(Default)]
pub struct Kustomization {
    pub manifest: Value,
    pub parent: Option<Key>,
    pub objects: Vec<Value>,
    pub error: Option<BuildError>,
    pub variables: Variables,
    pub renaming: Renaming,
    /// The keys of its objects before variables are substituted.
    pub written: BTreeSet<Key>,
}

pub struct KustomizationTree {
    pub version: String,
    /// The root comes first, and a parent before its children.
    pub kustomizations: Vec<Kustomization>,
    /// What upgauge applies: the root Kustomization, GitRepositories that the repository does not define, and what
    /// stands for ResourceSets.
    pub supplied: Vec<Value>,
    pub sources: Sources,
    /// The HelmReleases whose charts have been looked for.
    pub releases: BTreeMap<Key, Release>,
    /// Why a source, or else a release's chart, could not be had. That counts only if the run needs it.
    pub faults: BTreeMap<Key, Error>,
    pub generators: Vec<Key>,
    /// With `--auto-stubs`, the Secrets that operators would make.
    promised: HashMap<Key, Value>,
    /// Each object's Kustomization, and its place in that.
    index: HashMap<Key, (usize, usize)>,
}

impl Kustomization {
    pub fn key(&self) -> Key {
        Key::of(&self.manifest)
    }

    pub fn name(&self) -> String {
        let key = self.key();
        format!("{}/{}", key.namespace, key.name)
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name() == name || self.manifest["metadata"]["name"] == name
    }

    pub fn source(&self) -> Key {
        objects::referred(&self.manifest, &self.manifest["spec"]["sourceRef"])
    }
}

pub fn is_kustomization(object: &Value) -> bool {
    group(object) == KUSTOMIZE_GROUP
}

pub fn is_release(object: &Value) -> bool {
    group(object) == HELM_GROUP
}

impl KustomizationTree {
    pub fn new(version: String, sources: Sources) -> Self {
        Self {
            version,
            kustomizations: Vec::new(),
            supplied: Vec::new(),
            sources,
            releases: BTreeMap::new(),
            faults: BTreeMap::new(),
            generators: Vec::new(),
            promised: HashMap::new(),
            index: HashMap::new(),
        }
    }

    pub fn add(&mut self, context: &Context, kustomization: Kustomization) {
        for (place, object) in kustomization.objects.iter().enumerate() {
            self.index.entry(Key::of(object)).or_insert((self.kustomizations.len(), place));
            self.generators.extend((object["kind"] == "ArtifactGenerator").then(|| Key::of(object)));
            let promise = Promise::of(object).filter(|_| context.options.auto_stubs);
            self.promised.extend(promise.map(|it| (it.secret.clone(), it.manifest())));
        }
        self.kustomizations.push(kustomization);
    }

    /// Every Kustomization passes through `change`, which may take objects out of it or drop it.
    pub fn revise(&mut self, context: &Context, change: impl FnMut(Kustomization) -> Option<Kustomization>) {
        self.index.clear();
        self.generators.clear();
        self.promised.clear();
        for kustomization in std::mem::take(&mut self.kustomizations).into_iter().filter_map(change) {
            self.add(context, kustomization);
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.supplied
            .iter()
            .chain(self.kustomizations.iter().flat_map(|kustomization| &kustomization.objects))
    }

    /// What upgauge supplies comes before what the repository renders.
    pub fn get(&self, key: &Key) -> Option<&Value> {
        objects::find(&self.supplied, key).or_else(|| self.written(key))
    }

    /// As the repository renders it, even where upgauge supplies another in its place.
    pub fn written(&self, key: &Key) -> Option<&Value> {
        self.index.get(key).map(|(holder, place)| &self.kustomizations[*holder].objects[*place])
    }

    /// Also among the stubs.
    pub fn find<'a>(&'a self, context: &'a Context, key: &Key) -> Option<&'a Value> {
        self.get(key)
            .or_else(|| objects::find(&context.stubs.objects, key))
            .or_else(|| self.promised.get(key))
    }
}

/// The sources, Secrets and ConfigMaps that one of Flux's objects reads.
pub fn references(object: &Value) -> Vec<Key> {
    let single =
        ["/spec/sourceRef", "/spec/chartRef", "/spec/chart/spec/sourceRef"].map(|it| object.pointer(it));
    let lists =
        ["/spec/valuesFrom", "/spec/postBuild/substituteFrom", "/spec/sources"].map(|it| items(object, it));
    single
        .into_iter()
        .flatten()
        .chain(lists.into_iter().flatten())
        .map(|it| objects::referred(object, it))
        .chain(items(object, "/spec/include").iter().map(|it| included(object, it)))
        .collect()
}

/// The GitRepository that an entry of another's `include` names.
pub fn included(source: &Value, include: &Value) -> Key {
    Key { name: text(include, "/repository/name").to_owned(), ..Key::of(source) }
}
