//! Follows one ref's Kustomizations from the root down.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};
use upgauge_kube::flux::{KUSTOMIZE_GROUP, SOURCE_GROUP};
use upgauge_kube::object::{Key, group, items};
use upgauge_model::plan::GIT_URL;

use super::hosting::OWN;
use super::sources::Sources;
use super::{render, substitute};
use crate::missing::What;
use crate::objects::{self, FLUX_NAMESPACE};
use crate::repository::Snapshot;
use crate::{Context, Error, guard, kinds};

/// One Kustomization and what it renders.
pub struct Unit {
    pub kustomization: Value,
    pub parent: Option<usize>,
    pub objects: Vec<Value>,
    pub error: Option<String>,
    /// The variables that nothing sets, and those that only the stubs do.
    pub unset: BTreeSet<String>,
    pub given: BTreeMap<String, String>,
}

pub struct Walk {
    pub version: String,
    /// The root comes first, and a parent before its children.
    pub units: Vec<Unit>,
    /// What upgauge applies: the root Kustomization, and GitRepositories that the repository does not define.
    pub supplied: Vec<Value>,
    pub sources: Sources,
    /// The Kustomizations that `--only` leaves out.
    pub skipped: Vec<Key>,
}

impl Unit {
    pub fn name(&self) -> String {
        let key = Key::of(&self.kustomization);
        format!("{}/{}", key.namespace, key.name)
    }
}

fn is_kustomization(object: &Value) -> bool {
    group(object) == KUSTOMIZE_GROUP
}

fn root(dir: &str, mut spec: Value) -> Value {
    spec["path"] = format!("./{dir}").into();
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": FLUX_NAMESPACE});
    spec["suspend"] = false.into();
    // It may apply anything, also where controllers impersonate a service account by default.
    spec["serviceAccountName"] = "kustomize-controller".into();
    let metadata = json!({"namespace": FLUX_NAMESPACE, "name": FLUX_NAMESPACE});
    json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec})
}

impl Walk {
    pub fn run(context: &mut Context, snapshot: &Snapshot, dir: &str, flux: &Path) -> Result<Self, Error> {
        let sources = Sources::new(context, snapshot)?;
        let mut walk = Self {
            version: snapshot.name.clone(),
            units: Vec::new(),
            supplied: Vec::new(),
            sources,
            skipped: Vec::new(),
        };
        let mut top = root(dir, json!({"interval": "10m", "prune": true}));
        walk.supply(context, &objects::referred(&top, &top["spec"]["sourceRef"]));
        walk.render(context, flux, top.clone(), None)?;
        if let Some(own) =
            walk.units[0].objects.iter().find(|it| Key::of(it) == Key::of(&top) && it["spec"].is_object())
        {
            top = root(dir, own["spec"].clone());
            walk.units.clear();
            walk.render(context, flux, top.clone(), None)?;
        }
        walk.supplied.push(top);
        while let Some((kustomization, parent)) = walk.next(context) {
            walk.render(context, flux, kustomization, Some(parent))?;
        }
        Ok(walk)
    }

    /// Of the Kustomizations that are not rendered yet, one whose inputs are known if there is one.
    fn next(&self, context: &Context) -> Option<(Value, usize)> {
        let all = self
            .units
            .iter()
            .enumerate()
            .flat_map(|(index, unit)| unit.objects.iter().map(move |it| (it, index)));
        let waiting = all.filter(|(it, _)| {
            let active =
                is_kustomization(it) && it["spec"]["suspend"] != true && !guard::targets_another_cluster(it);
            active && !self.units.iter().any(|unit| Key::of(&unit.kustomization) == Key::of(it))
        });
        let known: BTreeSet<Key> = self.objects().chain(&context.stubs.objects).map(Key::of).collect();
        let unknown = |it: &Value| references(it).iter().filter(|key| !known.contains(key)).count();
        waiting.min_by_key(|(it, _)| unknown(it)).map(|(it, parent)| (it.clone(), parent))
    }

    /// Bootstrapping makes a GitRepository that the repository itself often lacks.
    pub fn supply(&mut self, context: &mut Context, key: &Key) {
        if key.kind != "GitRepository" || self.find(context, key).is_some() {
            return;
        }
        context.assume(format!("{key} serves this repository's two refs"));
        self.supplied.push(json!({
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": "GitRepository",
            "metadata": {"namespace": key.namespace, "name": key.name},
            "spec": {"interval": "1h", "timeout": "10m", "url": format!("{GIT_URL}/{OWN}"), "ref": {"branch": "main"}},
        }));
    }

    fn render(
        &mut self,
        context: &mut Context,
        flux: &Path,
        kustomization: Value,
        parent: Option<usize>,
    ) -> Result<(), Error> {
        let source = objects::referred(&kustomization, &kustomization["spec"]["sourceRef"]);
        let mut unit = Unit {
            kustomization,
            parent,
            objects: Vec::new(),
            error: None,
            unset: BTreeSet::new(),
            given: BTreeMap::new(),
        };
        if self.resolve(context, &source)? {
            match render::build(flux, &self.sources.on_disk(&source)?, &unit.kustomization)? {
                Ok(objects) => unit.objects = objects,
                Err(error) => unit.error = Some(error),
            }
        }
        let post_build = &unit.kustomization["spec"]["postBuild"];
        if post_build.is_object() {
            let from = items(post_build, "/substituteFrom")
                .iter()
                .map(|it| objects::referred(&unit.kustomization, it));
            let mut variables: BTreeMap<String, String> =
                from.filter_map(|key| self.find(context, &key)).flat_map(objects::entries).collect();
            variables.extend(objects::entries(&json!({"data": post_build["substitute"]})));
            unit.given = context.stubs.variables.clone();
            unit.given.retain(|name, _| !variables.contains_key(name));
            variables.extend(unit.given.clone());
            unit.objects
                .iter_mut()
                .for_each(|object| substitute::object(object, &variables, &mut unit.unset));
        }
        self.units.push(unit);
        Ok(())
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.supplied.iter().chain(self.units.iter().flat_map(|unit| &unit.objects))
    }

    pub fn find<'a>(&'a self, context: &'a Context, key: &Key) -> Option<&'a Value> {
        let is_it = |it: &&Value| it["metadata"]["name"] == key.name.as_str() && Key::of(it) == *key;
        self.objects().chain(&context.stubs.objects).find(is_it)
    }

    pub fn has(&self, name: &str) -> bool {
        self.units.iter().any(|unit| is_called(unit, name))
    }

    /// Keeps the named Kustomizations, those below them, and those that any of these needs.
    pub fn narrow(&mut self, only: &[String]) {
        if only.is_empty() {
            return;
        }
        let units = &self.units;
        let mut whole: Vec<bool> =
            units.iter().map(|unit| only.iter().any(|name| is_called(unit, name))).collect();
        let mut kept = whole.clone();
        kept[0] = true;
        loop {
            let before = (kept.clone(), whole.clone());
            for (index, unit) in units.iter().enumerate() {
                whole[index] |= unit.parent.is_some_and(|parent| whole[parent]);
                kept[index] |= whole[index];
                if !kept[index] {
                    continue;
                }
                unit.parent.into_iter().for_each(|parent| kept[parent] = true);
                let own = unit.objects.iter().filter(|it| !is_kustomization(it)).chain([&unit.kustomization]);
                let needed: Vec<Key> =
                    own.flat_map(|it| [references(it), dependencies(it)].concat()).collect();
                for (other, candidate) in units.iter().enumerate() {
                    whole[other] |= needed.contains(&Key::of(&candidate.kustomization));
                    kept[other] |= candidate.objects.iter().any(|it| needed.contains(&Key::of(it)));
                }
            }
            if before == (kept.clone(), whole.clone()) {
                break;
            }
        }
        let mut kept = kept.into_iter();
        let dropped = self.units.extract_if(.., |_| kept.next() == Some(false));
        self.skipped = dropped.map(|unit| Key::of(&unit.kustomization)).collect();
    }

    /// Remote sources that nothing refers to, and that would only fail for want of a copy.
    pub fn unused_sources(&self) -> Vec<Key> {
        let is_remote = |it: &&Value| group(it) == SOURCE_GROUP && it["spec"]["url"].is_string();
        let rendered = self.units.iter().flat_map(|unit| &unit.objects);
        rendered.filter(is_remote).map(Key::of).filter(|key| !self.sources.is_used(key)).collect()
    }
}

fn is_called(unit: &Unit, name: &str) -> bool {
    unit.name() == name || unit.kustomization["metadata"]["name"] == name
}

/// The sources, Secrets and ConfigMaps that one of Flux's objects reads.
fn references(object: &Value) -> Vec<Key> {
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
