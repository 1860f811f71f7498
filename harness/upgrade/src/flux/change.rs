//! What differs between the refs, and what refers to that.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_kube::workload::pod_template;

use super::graph::{Extent, Graph, holdings};
use super::names::{self, Name};
use super::tree::KustomizationTree;
use crate::chart;

#[derive(Default)]
pub struct Change {
    /// The units that differ, or that use something which does.
    pub touched: BTreeMap<Key, Extent>,
    /// Whether something differs that a chart may use without its values naming it.
    pub reaches_charts: bool,
}

impl Change {
    pub fn between(trees: &[KustomizationTree; 2], graph: &Graph) -> Self {
        let mut change = Self::default();
        let [old, new] = trees.each_ref().map(|tree| {
            BTreeMap::from_iter(
                holdings(tree).into_iter().map(|(unit, object)| ((unit, Key::of(object)), object)),
            )
        });
        let mut affected: BTreeSet<Name> = BTreeSet::new();
        for place @ (unit, key) in old.keys().chain(new.keys().filter(|it| !old.contains_key(it))) {
            let (before, after) = (old.get(place).copied(), new.get(place).copied());
            if before != after {
                // How a Kustomization applies, prunes and waits bears on all that it holds.
                change.touch(unit, if unit == key { Extent::Whole } else { Extent::Own });
                affected.extend(affected_names(before, after));
            }
        }
        let [old, new] = trees.each_ref().map(outcomes);
        for unit in old.keys().chain(new.keys()).filter(|unit| old.get(unit) != new.get(unit)) {
            change.touch(unit, Extent::Own);
        }
        let [old, new] = trees.each_ref().map(|tree| &tree.releases);
        for (key, before) in old {
            let Some(after) = new.get(key).filter(|after| after.chart != before.chart) else { continue };
            if before.chart.as_ref().map(chart::substance) != after.chart.as_ref().map(chart::substance) {
                change.touch(key, Extent::Own);
            }
        }
        // A release that only one ref moves to another Kustomization is the same object in both.
        let [old, new] = trees.each_ref().map(holders);
        for (unit, _) in old.iter().filter(|(unit, holder)| new.get(unit) != Some(holder)) {
            change.touch(unit, Extent::Whole);
        }
        change.reaches_charts =
            affected.iter().any(|name| !matches!(name, Name::Flux(_) | Name::Generated(_)));
        for (key, _) in
            graph.units.iter().filter(|(_, unit)| unit.uses.iter().any(|name| affected.contains(name)))
        {
            change.touch(key, Extent::Own);
        }
        change
    }

    fn touch(&mut self, unit: &Key, extent: Extent) {
        let known = self.touched.entry(unit.clone()).or_insert(extent);
        *known = extent.max(*known);
    }

    /// What is touched, and what depends on that or on the Kustomization that holds it.
    pub fn with_dependants(&self, graph: &Graph) -> Vec<(Key, Extent)> {
        let holders =
            self.touched.keys().filter_map(|key| graph.units.get(key)).flat_map(|unit| &unit.holders);
        let moving: BTreeSet<&Key> = self.touched.keys().chain(holders).collect();
        let dependants =
            graph.units.iter().filter(|(_, unit)| unit.depends_on.iter().any(|it| moving.contains(it)));
        self.touched
            .clone()
            .into_iter()
            .chain(dependants.map(|(key, _)| (key.clone(), Extent::Whole)))
            .collect()
    }
}

/// By Kustomization, whether it builds and which variables it lacks.
fn outcomes(tree: &KustomizationTree) -> BTreeMap<Key, (bool, &BTreeSet<String>)> {
    tree.kustomizations.iter().map(|it| (it.key(), (it.error.is_none(), &it.variables.unset))).collect()
}

fn holders(tree: &KustomizationTree) -> BTreeMap<Key, Key> {
    let is_unit = |key: &Key| matches!(key.kind.as_str(), "HelmRelease" | "Kustomization");
    let held = tree
        .kustomizations
        .iter()
        .flat_map(|holder| holder.objects.iter().map(|it| (Key::of(it), holder.key())));
    held.filter(|(key, _)| is_unit(key)).collect()
}

/// Others see a workload only by its name, labels and ports, and do not see the labels that every upgrade changes.
fn affected_names(before: Option<&Value>, after: Option<&Value>) -> BTreeSet<Name> {
    let seen = |object: &Value| match pod_template(object) {
        Some(pod) => Vec::from_iter(
            upgauge_kube::object::items(pod, "/spec/containers").iter().map(|it| it["ports"].clone()),
        ),
        None => {
            let fields = object.as_object().into_iter().flatten();
            let fields = fields.filter(|(field, _)| {
                *field != "metadata" || matches!(object["kind"].as_str(), Some("Namespace" | "StorageClass"))
            });
            fields.map(|(_, part)| part.clone()).collect()
        }
    };
    let [old, new] = [before, after].map(|it| it.map(names::offered).unwrap_or_default());
    if before.map(seen) == after.map(seen) { &old ^ &new } else { &old | &new }
}
