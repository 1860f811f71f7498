//! `--real`: which releases and Kustomizations get their real images, and so which operators run.

use std::collections::BTreeSet;

use upgauge_kube::crd::{defines, is_custom};
use upgauge_kube::object::{Key, group, items, text};

use super::graph::holdings;
use super::tree::{KustomizationTree, is_kustomization, is_release};
use crate::error::Error;

/// Those that have one of the names, and whatever a Kustomization among them applies, in either ref.
pub fn chosen(trees: &[KustomizationTree; 2], names: &[String]) -> Result<Vec<Key>, Error> {
    let objects = trees.iter().flat_map(KustomizationTree::objects);
    let all: BTreeSet<Key> =
        objects.filter(|it| is_release(it) || is_kustomization(it)).map(Key::of).collect();
    let mut chosen: BTreeSet<Key> = BTreeSet::new();
    for name in names {
        let is_called = |key: &&Key| {
            [key.name.clone(), format!("{}/{}", key.namespace, key.name), key.to_string()].contains(name)
        };
        if !all.iter().any(|key| is_called(&key)) {
            return Err(Error::Input(format!(
                "--real {name}: the run has no such HelmRelease or Kustomization"
            )));
        }
        chosen.extend(all.iter().filter(is_called).cloned());
    }
    // A parent comes before its children.
    for kustomization in trees.iter().flat_map(|tree| &tree.kustomizations) {
        if chosen.contains(&kustomization.key()) {
            chosen.extend(kustomization.objects.iter().map(Key::of).filter(|key| all.contains(key)));
        }
    }
    Ok(chosen.into_iter().collect())
}

/// The kinds, as `Kind.group`, that a health check asks about and for which no operator runs. An operator is taken to
/// come with its CRDs. `served` is the group of a fake that runs.
pub fn unattended(trees: &[KustomizationTree; 2], real: &[Key], served: Option<&str>) -> Vec<String> {
    let all = Vec::from_iter(trees.iter().flat_map(holdings));
    let checks = all.iter().flat_map(|(_, object)| items(object, "/spec/healthCheckExprs"));
    let asked =
        checks.filter(|it| is_custom(text(it, "/apiVersion"))).map(|it| (text(it, "/kind"), group(it)));
    let mut kinds: BTreeSet<(&str, &str)> = asked.collect();
    kinds.retain(|(kind, group)| {
        Some(*group) != served
            && !all.iter().any(|(unit, object)| real.contains(unit) && defines(object, group, kind))
    });
    kinds.into_iter().map(|(kind, group)| format!("{kind}.{group}")).collect()
}
