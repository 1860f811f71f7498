//! Builds one ref's Kustomizations from the root down, as kustomize-controller would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use upgauge_kube::object::{Key, items};
use upgauge_model::archive;
use upgauge_model::disarm;

use super::sources::{SourceContent, Sources};
use super::tree::{Kustomization, KustomizationTree, is_kustomization, references};
use super::{render, setup, substitute};
use crate::context::Context;
use crate::error::Error;
use crate::objects::{self, FLUX_NAMESPACE};
use crate::repository::Snapshot;

fn root(dir: &str, mut spec: Value) -> Value {
    spec["path"] = format!("./{dir}").into();
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": FLUX_NAMESPACE});
    spec["suspend"] = false.into();
    // It may apply anything, also where controllers impersonate a service account by default.
    spec["serviceAccountName"] = "kustomize-controller".into();
    let metadata = json!({"namespace": FLUX_NAMESPACE, "name": FLUX_NAMESPACE});
    json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec})
}

impl KustomizationTree {
    pub fn run(context: &mut Context, snapshot: &Snapshot, dir: &str, flux: &Path) -> Result<Self, Error> {
        let sources = Sources::new(context, snapshot)?;
        let mut tree = Self {
            version: snapshot.name.clone(),
            kustomizations: Vec::new(),
            supplied: Vec::new(),
            sources,
            skipped: Vec::new(),
        };
        let scratch = tempfile::tempdir()?;
        let mut top = root(dir, json!({"interval": "10m", "prune": true}));
        tree.supply(context, &objects::referred(&top, &top["spec"]["sourceRef"]));
        tree.render(context, flux, scratch.path(), top.clone(), None)?;
        if let Some(own) = tree.kustomizations[0]
            .objects
            .iter()
            .find(|it| Key::of(it) == Key::of(&top) && it["spec"].is_object())
        {
            top = root(dir, own["spec"].clone());
            tree.kustomizations.clear();
            tree.render(context, flux, scratch.path(), top.clone(), None)?;
        }
        tree.supplied.push(top);
        while let Some((kustomization, parent)) = tree.next(context) {
            tree.render(context, flux, scratch.path(), kustomization, Some(parent))?;
        }
        Ok(tree)
    }

    /// Of the Kustomizations that are not rendered yet, one whose inputs are known if there is one.
    fn next(&self, context: &Context) -> Option<(Value, usize)> {
        let all = self
            .kustomizations
            .iter()
            .enumerate()
            .flat_map(|(index, kustomization)| kustomization.objects.iter().map(move |it| (it, index)));
        let waiting = all.filter(|(it, _)| {
            let active =
                is_kustomization(it) && it["spec"]["suspend"] != true && !disarm::targets_another_cluster(it);
            active
                && !self
                    .kustomizations
                    .iter()
                    .any(|kustomization| Key::of(&kustomization.manifest) == Key::of(it))
        });
        let known: BTreeSet<Key> = self.objects().chain(&context.stubs.objects).map(Key::of).collect();
        let unknown = |it: &Value| references(it).iter().filter(|key| !known.contains(key)).count();
        waiting.min_by_key(|(it, _)| unknown(it)).map(|(it, parent)| (it.clone(), parent))
    }

    fn render(
        &mut self,
        context: &mut Context,
        flux: &Path,
        scratch: &Path,
        manifest: Value,
        parent: Option<usize>,
    ) -> Result<(), Error> {
        let source = objects::referred(&manifest, &manifest["spec"]["sourceRef"]);
        let mut kustomization = Kustomization {
            manifest,
            parent,
            objects: Vec::new(),
            error: None,
            unset: BTreeSet::new(),
            given: BTreeMap::new(),
        };
        if self.resolve(context, &source)? {
            match render::build(flux, &on_disk(&self.sources, &source, scratch)?, &kustomization.manifest)? {
                Ok(objects) => kustomization.objects = objects,
                Err(error) => kustomization.error = Some(error),
            }
        }
        let post_build = &kustomization.manifest["spec"]["postBuild"];
        if post_build.is_object() {
            let from = items(post_build, "/substituteFrom")
                .iter()
                .map(|it| objects::referred(&kustomization.manifest, it));
            let mut variables: BTreeMap<String, String> =
                from.filter_map(|key| self.find(context, &key)).flat_map(objects::entries).collect();
            variables.extend(objects::entries(&json!({"data": post_build["substitute"]})));
            kustomization.given = context.stubs.variables.clone();
            kustomization.given.retain(|name, _| !variables.contains_key(name));
            variables.extend(kustomization.given.clone());
            kustomization
                .objects
                .iter_mut()
                .for_each(|object| substitute::object(object, &variables, &mut kustomization.unset));
        }
        self.kustomizations.push(kustomization);
        Ok(())
    }
}

fn on_disk(sources: &Sources, key: &Key, scratch: &Path) -> Result<PathBuf, Error> {
    let name =
        if matches!(sources.content[key], SourceContent::Own) { String::new() } else { key.to_string() };
    let dir = scratch.join(archive::digest(name.as_bytes()));
    if let Some(files) = sources.files(key).filter(|_| !dir.exists()) {
        std::fs::create_dir(&dir)?;
        archive::write_folder(&dir, files)?;
        archive::write_folder(&dir, &setup::outlines(files))?;
    }
    Ok(dir)
}
