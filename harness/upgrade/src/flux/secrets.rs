//! Which entries of Secrets are read, and each ref's stand-ins for the Secrets that it promises.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::flux::value_sources;
use upgauge_kube::object::{Key, items, text};
use upgauge_kube::workload::pod_template;
use upgauge_model::missing::{self, What};

use super::needs;
use super::selection::Selection;
use super::tree::KustomizationTree;
use crate::context::Context;
use crate::draft::Ref;
use crate::promises::Promise;
use crate::{objects, placeholder};

/// By Secret or ConfigMap, the entries that are read, and whether each is read as a document of values.
type Reads = BTreeMap<Key, BTreeMap<String, bool>>;

pub fn make_promised(
    context: &mut Context,
    trees: &[KustomizationTree; 2],
    selection: &Selection,
    applied: &[Vec<(Key, &Value)>; 2],
    reads: &Reads,
    refs: &mut [Ref; 2],
) {
    let promises: [BTreeMap<Key, Promise>; 2] = applied.each_ref().map(|applied| {
        let mut promises: BTreeMap<Key, Promise> =
            applied.iter().filter_map(|(_, it)| Promise::of(it)).map(|it| (it.secret.clone(), it)).collect();
        for made in applied.iter().map(|(_, it)| *it).chain(&context.stubs.objects) {
            promises.remove(&Key::of(made));
        }
        promises
    });
    let read_by_flux: BTreeSet<Key> =
        applied.iter().flatten().flat_map(|(_, it)| value_sources(it)).collect();
    for (index, side) in refs.iter_mut().enumerate() {
        let known = needs::providers(context, &trees[index], selection, &applied[index]).keys;
        let mut namespaces = BTreeSet::new();
        for (key, promise) in &promises[index] {
            let closed = promises[1 - index].get(key).filter(|other| !other.is_open);
            // Simulated pods take a Secret that never existed to have every key, which is all that can be said of it.
            let is_unknown = promise.is_open && closed.is_none() && !read_by_flux.contains(key);
            // A namespace that only the new ref lacks must stay missing.
            let has_place = index == 0
                || known.contains(&needs::namespace(&key.namespace))
                || applied[0].iter().any(|(_, it)| it["metadata"]["namespace"] == key.namespace.as_str());
            if is_unknown || !has_place {
                continue;
            }
            let mut promise = promise.clone();
            for (name, value) in
                closed.filter(|_| promise.is_open).into_iter().flat_map(|it| it.entries.clone())
            {
                promise.entries.entry(name).or_insert(value);
            }
            for (name, is_document) in reads.get(key).into_iter().flatten() {
                if promise.is_open {
                    promise.entries.entry(name.clone()).or_insert(placeholder::value(name).to_owned());
                }
                let plain =
                    promise.entries.get_mut(name).filter(|it| *is_document && *it == placeholder::PLAIN);
                plain.into_iter().for_each(|it| *it = placeholder::DOCUMENT.to_owned());
            }
            let keys = if promise.is_open {
                "the keys that are read, since only the store knows those of"
            } else {
                "the keys promised by"
            };
            context.assume(format!("a placeholder stands for {key}, with {keys} {}", promise.by));
            side.serve
                .objects
                .extend(namespaces.insert(&key.namespace).then(|| objects::namespace(&key.namespace)));
            side.serve.objects.push(promise.manifest());
        }
    }
}

pub fn reads<'a>(objects: impl Iterator<Item = &'a Value>) -> Reads {
    let mut reads = Reads::new();
    for object in objects {
        let of_flux = missing::inputs(object).into_iter().filter_map(|what| match what {
            What::Object { key, entry } => Some((key, entry?)),
            _ => None,
        });
        let of_pods = pod_reads(object).into_iter().filter_map(|(key, entry)| Some((key, (entry?, false))));
        for (key, (name, is_document)) in of_flux.chain(of_pods) {
            *reads.entry(key).or_default().entry(name).or_default() |= is_document;
        }
    }
    reads
}

/// The Secrets and ConfigMaps that a workload's pods read, with any entry that they name.
pub fn pod_reads(object: &Value) -> Vec<(Key, Option<String>)> {
    let Some(pod) = pod_template(object).map(|it| &it["spec"]) else { return Vec::new() };
    let containers = items(pod, "/containers").iter().chain(items(pod, "/initContainers"));
    let variables = containers
        .flat_map(|it| items(it, "/env").iter().map(|it| &it["valueFrom"]).chain(items(it, "/envFrom")));
    let volumes =
        items(pod, "/volumes").iter().flat_map(|it| items(it, "/projected/sources").iter().chain([it]));
    let mut reads = Vec::new();
    for (field, reference) in variables.chain(volumes).filter_map(Value::as_object).flatten() {
        let kind = match field.as_str() {
            "secret" | "secretRef" | "secretKeyRef" => "Secret",
            "configMap" | "configMapRef" | "configMapKeyRef" => "ConfigMap",
            _ => continue,
        };
        let name = reference["secretName"].as_str().unwrap_or(text(reference, "/name"));
        let key = Key::new("", kind, text(object, "/metadata/namespace"), name);
        let entries = items(reference, "/items")
            .iter()
            .chain([reference])
            .map(|it| it["key"].as_str().map(str::to_owned));
        reads.extend(entries.map(|entry| (key.clone(), entry)));
    }
    reads
}
