//! Which Kustomizations and HelmReleases need which, over both refs. These two kinds are the units that can be left out.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use upgauge_kube::object::Key;

use super::names::{self, Name};
use super::tree::{KustomizationTree, is_kustomization, is_release};

/// Each object with its unit. A release has what its chart renders, and a Kustomization what is no unit itself.
pub fn holdings(tree: &KustomizationTree) -> Vec<(Key, &Value)> {
    let mut all: Vec<(Key, &Value)> = Vec::new();
    for kustomization in &tree.kustomizations {
        let holder = kustomization.key();
        all.push((holder.clone(), &kustomization.manifest));
        let unit =
            |it: &Value| if is_kustomization(it) || is_release(it) { Key::of(it) } else { holder.clone() };
        all.extend(kustomization.objects.iter().map(|it| (unit(it), it)));
    }
    for (key, release) in &tree.releases {
        all.extend(release.objects().unwrap_or_default().iter().map(|it| (key.clone(), it)));
    }
    all
}

#[derive(Default)]
pub struct Unit {
    pub holders: BTreeSet<Key>,
    pub held: BTreeSet<Key>,
    pub uses: BTreeSet<Name>,
    pub depends_on: BTreeSet<Key>,
}

#[derive(Default)]
pub struct Graph {
    pub units: BTreeMap<Key, Unit>,
    pub offered_by: HashMap<Name, BTreeSet<Key>>,
}

/// How much of a Kustomization is wanted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// Its plain objects.
    Own,
    /// Those, and every unit below it.
    Whole,
}

impl Graph {
    pub fn of(trees: &[KustomizationTree; 2]) -> Self {
        let mut graph = Self::default();
        for tree in trees {
            for (key, object) in holdings(tree) {
                for name in names::offered(object) {
                    graph.offered_by.entry(name).or_default().insert(key.clone());
                }
                let unit = graph.units.entry(key).or_default();
                unit.uses.extend(names::used(object));
                unit.depends_on.extend(names::depended_on(object));
            }
            for kustomization in &tree.kustomizations {
                let held = kustomization.objects.iter().filter(|it| is_kustomization(it) || is_release(it));
                let pairs = held.map(|it| (kustomization.key(), Key::of(it)));
                let above = kustomization.parent.clone().map(|parent| (parent, kustomization.key()));
                for (holder, held) in pairs.chain(above).filter(|(holder, held)| holder != held) {
                    graph.units.entry(held.clone()).or_default().holders.insert(holder.clone());
                    graph.units.entry(holder).or_default().held.insert(held);
                }
            }
        }
        graph
    }

    /// These units, and all that they need. `with_releases` keeps every release of a Kustomization that is kept.
    pub fn closure(&self, mut next: Vec<(Key, Extent)>, with_releases: bool) -> BTreeSet<Key> {
        let mut kept: BTreeMap<Key, Extent> = BTreeMap::new();
        let mut followed: BTreeSet<&Name> = BTreeSet::new();
        while let Some((key, extent)) = next.pop() {
            let Some(unit) = self.units.get(&key).filter(|_| kept.get(&key) < Some(&extent)) else {
                continue;
            };
            let held = unit
                .held
                .iter()
                .filter(|it| extent == Extent::Whole || with_releases && it.kind == "HelmRelease");
            next.extend(held.chain(&unit.depends_on).map(|it| (it.clone(), Extent::Whole)));
            let offering = unit
                .uses
                .iter()
                .filter(|name| followed.insert(name))
                .filter_map(|name| self.offered_by.get(name));
            next.extend(offering.flatten().chain(&unit.holders).map(|it| (it.clone(), Extent::Own)));
            kept.insert(key, extent);
        }
        kept.into_keys().collect()
    }
}
