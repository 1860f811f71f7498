//! Builds one ref's Kustomizations from the root down, as kustomize-controller would.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upgauge_kube::flux::value_sources;
use upgauge_kube::object::Key;
use upgauge_model::disarm;

use super::render::{Builder, Job};
use super::sources::Sources;
use super::tree::{Kustomization, KustomizationTree, is_kustomization, references};
use super::{reads, resource_set, substitute};
use crate::context::Context;
use crate::error::Error;
use crate::objects::{self, FLUX_NAMESPACE};
use crate::promises::Promise;
use crate::repository::Snapshot;

fn root(dir: &str, mut spec: Value) -> Kustomization {
    spec["path"] = format!("./{dir}").into();
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": FLUX_NAMESPACE});
    spec["suspend"] = false.into();
    // It may apply anything, also where controllers impersonate a service account by default.
    spec["serviceAccountName"] = "kustomize-controller".into();
    let metadata = json!({"namespace": FLUX_NAMESPACE, "name": FLUX_NAMESPACE});
    let manifest = json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec});
    Kustomization { manifest, ..Kustomization::default() }
}

impl KustomizationTree {
    pub fn run(
        context: &mut Context,
        builder: &mut Builder,
        snapshot: &Snapshot,
        dir: &str,
    ) -> Result<Self, Error> {
        let mut tree = Self::new(snapshot.name.clone(), Sources::new(context, snapshot)?);
        // Where the repository does not hold its own root, nothing says that the root has no key.
        let mut wave =
            vec![root(dir, json!({"interval": "10m", "prune": true, "decryption": {"provider": "sops"}}))];
        tree.render(context, builder, &mut wave)?;
        if let Some(own) = objects::find(&wave[0].objects, &wave[0].key()).filter(|it| it["spec"].is_object())
        {
            wave = vec![root(dir, own["spec"].clone())];
            tree.render(context, builder, &mut wave)?;
        }
        tree.supplied.push(wave[0].manifest.clone());
        let mut seen = BTreeSet::from([wave[0].key()]);
        let mut waiting: Vec<Kustomization> = Vec::new();
        while !wave.is_empty() {
            tree.substitute(context, builder, &mut wave)?;
            for kustomization in wave {
                let is_active = |it: &&Value| {
                    is_kustomization(it)
                        && it["spec"]["suspend"] != true
                        && !disarm::targets_another_cluster(it)
                };
                let mut children: Vec<Value> =
                    kustomization.objects.iter().filter(is_active).cloned().collect();
                children.extend(resource_set::stand_ins(&mut tree, context, &kustomization.objects)?);
                let parent = Some(kustomization.key());
                let children = children.into_iter().filter(|it| seen.insert(Key::of(it)));
                waiting.extend(children.map(|manifest| Kustomization {
                    manifest,
                    parent: parent.clone(),
                    ..Kustomization::default()
                }));
                tree.add(context, kustomization);
            }
            wave = tree.next_wave(context, builder, &mut waiting)?;
        }
        tree.finish_sources(context);
        Ok(tree)
    }

    /// Takes those whose inputs are known, rendered. Failing that, it takes those that may bring what the others lack.
    fn next_wave(
        &mut self,
        context: &mut Context,
        builder: &mut Builder,
        waiting: &mut Vec<Kustomization>,
    ) -> Result<Vec<Kustomization>, Error> {
        let is_known =
            |key: &Key| self.find(context, key).is_some() || self.sources.content.contains_key(key);
        let mut wave: Vec<_> =
            waiting.extract_if(.., |it| references(&it.manifest).iter().all(is_known)).collect();
        let is_stuck = wave.is_empty();
        if is_stuck {
            wave = waiting.extract_if(.., |it| is_known(&it.source())).collect();
        }
        if wave.is_empty() {
            // A GitRepository that nothing defines comes last, since it is then taken to be this repository.
            wave = waiting.extract_if(.., |it| it.source().kind != "GitRepository").collect();
        }
        if wave.is_empty() {
            wave.extend(waiting.drain(..waiting.len().min(1)));
        }
        self.render(context, builder, &mut wave)?;
        if !is_stuck {
            return Ok(wave);
        }
        let lacking = wave.iter().flat_map(|it| value_sources(&it.manifest));
        let lacking: BTreeSet<Key> = lacking.filter(|key| self.find(context, key).is_none()).collect();
        let brings =
            |it: &Value| lacking.contains(&Promise::of(it).map_or_else(|| Key::of(it), |it| it.secret));
        for may_help in [&brings as &dyn Fn(&Value) -> bool, &is_kustomization] {
            let first: Vec<_> = wave.extract_if(.., |it| it.objects.iter().any(may_help)).collect();
            if !first.is_empty() {
                waiting.append(&mut wave);
                return Ok(first);
            }
        }
        Ok(wave)
    }

    /// Variables are not substituted yet.
    fn render(
        &mut self,
        context: &mut Context,
        builder: &mut Builder,
        wave: &mut [Kustomization],
    ) -> Result<(), Error> {
        let sources: BTreeSet<Key> = wave.iter().map(Kustomization::source).collect();
        self.prefetch(context, sources.iter().map(|key| (key.clone(), Value::Null)).collect());
        for source in sources {
            if let Err(error) = self.resolve(context, &source) {
                self.faults.insert(source, error);
            }
        }
        self.build(builder, wave.iter_mut().collect())
    }

    fn substitute(
        &self,
        context: &Context,
        builder: &mut Builder,
        wave: &mut [Kustomization],
    ) -> Result<(), Error> {
        for it in wave.iter_mut() {
            let from: Vec<&Value> =
                value_sources(&it.manifest).filter_map(|key| self.find(context, &key)).collect();
            it.variables = substitute::variables(&it.manifest, &it.objects, &from, &context.stubs.variables);
            it.written = it.objects.iter().map(Key::of).collect();
        }
        self.build(builder, wave.iter_mut().filter(|it| it.variables.values.is_some()).collect())
    }

    fn build(&self, builder: &mut Builder, wave: Vec<&mut Kustomization>) -> Result<(), Error> {
        let mut wave: Vec<_> =
            wave.into_iter().filter_map(|it| Some((self.sources.files(&it.source())?, it))).collect();
        let jobs = wave.iter().map(|(source, it)| Job {
            source,
            manifest: &it.manifest,
            variables: it.variables.values.as_ref(),
        });
        let what = format!("planning {}: building {} Kustomizations", self.version, wave.len());
        let built = builder.build(&what, &Vec::from_iter(jobs))?;
        for ((source, kustomization), built) in wave.iter_mut().zip(built) {
            kustomization.renaming = reads::renaming(source, &kustomization.manifest);
            match built {
                Ok(objects) => kustomization.objects = objects,
                // If only the substitution fails, what it would have applied still tells what is missing.
                Err(error) => kustomization.error = Some(error),
            }
        }
        Ok(())
    }
}
