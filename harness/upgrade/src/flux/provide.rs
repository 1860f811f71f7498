//! Makes up for what the refs lack: real CRDs, and with `--auto-stubs` variables and the Secrets that are promised.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::flux::value_sources;
use upgauge_kube::object::{Key, items, text};
use upgauge_kube::workload::pod_template;
use upgauge_model::missing::{self, Missing, What};
use upgauge_model::plan::Files;

use super::needs;
use super::selection::Selection;
use super::tree::KustomizationTree;
use crate::context::Context;
use crate::draft::Ref;
use crate::error::Error;
use crate::promises::Promise;
use crate::{objects, placeholder};

/// By Secret or ConfigMap, the entries that are read, and whether each is read as a document of values.
type Reads = BTreeMap<Key, BTreeMap<String, bool>>;

/// Fails with what is still missing.
pub fn all(
    context: &mut Context,
    trees: &[KustomizationTree; 2],
    selection: &Selection,
    refs: &mut [Ref; 2],
) -> Result<(), Error> {
    let mut missing = trees.each_ref().map(|tree| needs::missing(context, tree, selection));
    if !selection.flags.is_empty() && !missing[1].is_empty() {
        // What a part of the old ref that is left out lacks as well is no regression.
        let lacked = needs::missing(context, &trees[0], &Selection::default());
        let lacked: BTreeSet<What> =
            lacked.iter().filter(|it| !it.is_source()).map(|it| it.what.subject()).collect();
        let also: Vec<Missing> =
            missing[1].iter().filter(|it| lacked.contains(&it.what.subject())).cloned().collect();
        missing[0].extend(also);
    }
    // A source that is not there may bring any kind, so a stub for one could be in its way.
    if missing.iter().flatten().any(Missing::is_source) {
        missing.iter_mut().for_each(|list| list.retain(|it| !matches!(it.what, What::Crd { .. })));
    }
    borrow_crds(context, trees, &mut missing, refs);
    let applied = trees.each_ref().map(|tree| needs::applied(tree, selection));
    let reads = reads(applied.iter().flatten().map(|(_, object)| *object));
    if context.options.auto_stubs {
        variables(context, trees, &mut missing, refs);
        promised_secrets(context, trees, selection, &applied, &reads, refs);
    }
    // Once a Secret exists, a pod is refused any key that it lacks.
    for list in &mut missing {
        let of_pods = |it: &Missing| {
            let What::Object { key, .. } = &it.what else { return Vec::new() };
            let entries = reads.get(key).into_iter().flatten().filter(|(_, is_document)| !**is_document);
            let what = |(name, _): (&String, _)| What::Object {
                key: key.clone(),
                entry: Some((name.clone(), false)),
            };
            entries.map(|entry| Missing { what: what(entry), needed_by: it.needed_by.clone() }).collect()
        };
        list.extend(Vec::from_iter(list.iter().filter(|_| context.options.auto_stubs).flat_map(of_pods)));
    }
    context.require(missing)?;
    for (tree, applied) in trees.iter().zip(&applied) {
        let providers = needs::providers(context, tree, selection, applied);
        let own = applied.iter().filter(|(unit, _)| unit.kind != "HelmRelease");
        let mut absent: BTreeSet<Key> = own.flat_map(|(_, it)| pod_reads(it)).map(|(key, _)| key).collect();
        absent.retain(|key| key.kind == "Secret" && !providers.keys.contains(key));
        absent.iter().for_each(|key| {
            context.assume(format!("{key} does not exist, and simulated pods start without it"))
        });
    }
    Ok(())
}

/// A repository often keeps CRDs that something other than Flux applies, and a chart that is left out may have them.
fn borrow_crds(
    context: &mut Context,
    trees: &[KustomizationTree; 2],
    missing: &mut [Vec<Missing>; 2],
    refs: &mut [Ref; 2],
) {
    let lacked = missing[0].iter().map(|it| it.what.subject()).filter(|it| matches!(it, What::Crd { .. }));
    let lacked: BTreeSet<What> = lacked.collect();
    if lacked.is_empty() {
        return;
    }
    let [old, new] = trees.each_ref().map(|tree| definitions(tree, &lacked));
    for what in lacked {
        let Some((crd, place)) = old.get(&what).or(new.get(&what)) else { continue };
        context.assume(format!(
            "the CRD of {} is that in {place}; no controller runs for it",
            text(crd, "/spec/names/kind")
        ));
        context.stubs.objects.push(crd.clone());
        let is_lacked = missing[1].iter().any(|it| it.what.subject() == what);
        refs[1]
            .serve
            .objects
            .extend(new.get(&what).filter(|it| is_lacked && it.0 != *crd).map(|it| it.0.clone()));
        missing.iter_mut().for_each(|list| list.retain(|it| it.what.subject() != what));
    }
}

/// Each with the place where it was found.
fn definitions(tree: &KustomizationTree, wanted: &BTreeSet<What>) -> BTreeMap<What, (Value, String)> {
    let mut found = BTreeMap::new();
    let mut consider = |crd: &Value, place: &str| {
        let (api_version, kind) =
            (text(crd, "/spec/group").to_owned(), text(crd, "/spec/names/kind").to_owned());
        let what = What::Crd { api_version, kind, namespaced: false }.subject();
        if crd["apiVersion"] == "apiextensions.k8s.io/v1"
            && wanted.contains(&what)
            && !items(crd, "/spec/versions").is_empty()
        {
            found.entry(what).or_insert_with(|| (crd.clone(), format!("{place} at {}", tree.version)));
        }
    };
    let charts = tree.releases.values().filter_map(|it| it.chart.as_ref());
    let sources = tree.sources.content.keys().filter_map(|key| tree.sources.files(key));
    let sources = sources.filter(|files| !std::ptr::eq(*files, &tree.sources.own));
    let all: Vec<&Files> = std::iter::once(&tree.sources.own).chain(sources).chain(charts).collect();
    let names_one = |text: &str| {
        wanted.iter().any(|it| matches!(it, What::Crd { api_version, kind, .. } if text.contains(api_version.as_str()) && text.contains(kind.as_str())))
    };
    for (path, content) in all.into_iter().flatten() {
        let is_manifest =
            [".yaml", ".yml", ".json"].iter().any(|ending| path.to_lowercase().ends_with(ending));
        let text = str::from_utf8(&content.0).ok().filter(|_| is_manifest);
        if text.is_some_and(|text| text.contains("CustomResourceDefinition") && names_one(text)) {
            for document in objects::documents(content) {
                items(&document, "/items").iter().chain([&document]).for_each(|it| consider(it, path));
            }
        }
    }
    found
}

/// A Kustomization gets no placeholder for a variable that it had in the old ref: losing that may be the regression.
fn variables(
    context: &mut Context,
    trees: &[KustomizationTree; 2],
    missing: &mut [Vec<Missing>; 2],
    refs: &mut [Ref; 2],
) {
    let lacked = missing[0]
        .iter()
        .filter_map(|it| if let What::Variable(name) = &it.what { Some(name.clone()) } else { None });
    let lacked: BTreeSet<String> = lacked.collect();
    let had: BTreeMap<Key, &BTreeSet<String>> =
        trees[0].kustomizations.iter().map(|it| (it.key(), &it.variables.set)).collect();
    let mut given: BTreeSet<Missing> = BTreeSet::new();
    for (tree, side) in trees.iter().zip(refs) {
        for kustomization in &tree.kustomizations {
            let key = kustomization.key();
            let is_stubbed =
                |name: &String| lacked.contains(name) && had.get(&key).is_none_or(|set| !set.contains(name));
            for name in needs::unset(tree, kustomization).into_iter().filter(is_stubbed) {
                let value = placeholder::value(&name).to_owned();
                side.disarm.variables.entry(kustomization.name()).or_default().insert(name.clone(), value);
                given.insert(Missing { what: What::Variable(name), needed_by: key.to_string() });
            }
        }
    }
    let listed = missing::distinct(missing[0].iter().filter(|it| given.contains(it)).cloned().collect());
    listed.iter().for_each(|it| context.assume(format!("a placeholder stands for {it}")));
    missing.iter_mut().for_each(|list| list.retain(|it| !given.contains(it)));
}

fn promised_secrets(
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

fn reads<'a>(objects: impl Iterator<Item = &'a Value>) -> Reads {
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
fn pod_reads(object: &Value) -> Vec<(Key, Option<String>)> {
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
