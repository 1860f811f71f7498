//! Real CRDs, in place of stubs, for kinds that nothing in the run defines.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::object::{items, text};
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Files;

use super::tree::KustomizationTree;
use crate::context::Context;
use crate::draft::Ref;
use crate::objects;

/// A repository often keeps CRDs that something other than Flux applies, and a chart that is left out may have them.
pub fn borrow(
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
