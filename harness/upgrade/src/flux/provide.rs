//! Makes up for what the refs lack: real CRDs, and with `--auto-stubs` variables and the Secrets that are promised.

use std::collections::{BTreeMap, BTreeSet};

use upgauge_kube::object::Key;
use upgauge_model::missing::{self, Missing, What};

use super::selection::Selection;
use super::tree::KustomizationTree;
use super::{crds, needs, secrets};
use crate::context::Context;
use crate::draft::Ref;
use crate::error::Error;
use crate::placeholder;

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
    crds::borrow(context, trees, &mut missing, refs);
    let applied = trees.each_ref().map(|tree| needs::applied(tree, selection));
    let reads = secrets::reads(applied.iter().flatten().map(|(_, object)| *object));
    if context.options.auto_stubs {
        variables(context, trees, &mut missing, refs);
        secrets::make_promised(context, trees, selection, &applied, &reads, refs);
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
        let mut absent: BTreeSet<Key> =
            own.flat_map(|(_, it)| secrets::pod_reads(it)).map(|(key, _)| key).collect();
        absent.retain(|key| key.kind == "Secret" && !providers.keys.contains(key));
        absent.iter().for_each(|key| {
            context.assume(format!("{key} does not exist, and simulated pods start without it"))
        });
    }
    Ok(())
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
