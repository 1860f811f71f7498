//! Everything that one ref needs and that neither it nor the stubs provide.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::flux::value_sources;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::disarm;
use upgauge_model::missing::{Missing, What};

use super::graph::holdings;
use super::own;
use super::releases::target_namespace;
use super::render::BuildError;
use super::selection::Selection;
use super::tree::{Kustomization, KustomizationTree, is_kustomization, is_release};
use crate::chart;
use crate::context::Context;
use crate::kinds::{self, Providers};
use crate::objects::{self, FLUX_NAMESPACE};
use crate::promises::Promise;

const NAMESPACES: [&str; 5] = ["default", FLUX_NAMESPACE, "kube-node-lease", "kube-public", "kube-system"];

/// What Flux and Helm will apply, each object once.
pub fn applied<'a>(tree: &'a KustomizationTree, selection: &Selection) -> Vec<(Key, &'a Value)> {
    let mut seen = BTreeSet::new();
    let mut all = holdings(tree);
    all.retain(|(unit, object)| {
        let idle = object["spec"]["suspend"] == true && object["kind"] != "CronJob"
            || disarm::targets_another_cluster(object);
        selection.keeps(unit)
            && !idle
            && !own::is_flux(object)
            && !tree.installs_flux(unit)
            && seen.insert(Key::of(object))
    });
    all
}

pub fn providers<'a>(
    context: &'a Context,
    tree: &'a KustomizationTree,
    selection: &Selection,
    applied: &[(Key, &'a Value)],
) -> Providers<'a> {
    let unrendered = tree.releases.iter().filter(|(key, it)| selection.keeps(key) && it.objects().is_none());
    let objects = applied.iter().map(|(_, object)| *object).chain(&context.stubs.objects);
    let mut providers =
        Providers::new(objects.clone(), unrendered.filter_map(|(_, it)| it.chart.as_ref()).collect());
    let promises = objects.clone().filter(|_| context.options.auto_stubs).filter_map(Promise::of);
    let created = objects
        .filter(|it| is_release(it) && it["spec"]["install"]["createNamespace"] == true)
        .map(target_namespace);
    let stubbed = context.stubs.objects.iter().filter_map(|it| it["metadata"]["namespace"].as_str());
    providers
        .keys
        .extend(promises.map(|it| it.secret).chain(created.chain(stubbed).chain(NAMESPACES).map(namespace)));
    providers
}

pub fn namespace(name: &str) -> Key {
    Key::new("", "Namespace", "", name)
}

pub fn missing(context: &Context, tree: &KustomizationTree, selection: &Selection) -> Vec<Missing> {
    let applied = applied(tree, selection);
    let providers = providers(context, tree, selection, &applied);
    let (mut missing, mut likely) = (Vec::new(), Vec::new());
    for kustomization in tree.kustomizations.iter().filter(|it| selection.keeps(&it.key())) {
        let variables = unset(tree, kustomization).into_iter().map(What::Variable);
        let base = kustomization.error.as_ref().and_then(BuildError::remote_base);
        let base = base.map(|url| tree.sources.unfetched_base(url));
        missing.extend(providers.missing(variables.chain(base).collect(), &kustomization.key().to_string()));
    }
    let grants = grants(&applied, &context.stubs.objects);
    for (unit, object) in &applied {
        let (key, mut wanted) = (Key::of(object), kinds::needs(object));
        let needed_by = if unit.kind == "HelmRelease" { unit } else { &key }.to_string();
        if key == *unit {
            missing.extend(tree.missing_sources(object));
        }
        let unrendered = tree.releases.get(&key).filter(|it| it.objects().is_none());
        if let Some(chart) = unrendered.and_then(|it| it.chart.as_ref()) {
            wanted.extend(chart::certain_kinds(chart));
            likely.extend(
                providers.missing(chart::likely_classes(chart, &object["spec"]["values"]), &needed_by),
            );
        }
        // Without the flag these are left for the run to show, since what an operator makes cannot be told here.
        if context.options.auto_stubs {
            let places = [key.namespace.as_str(), target_namespace(object)];
            let places =
                places.into_iter().take(if is_release(object) { 2 } else { 1 }).filter(|it| !it.is_empty());
            wanted.extend(places.map(|name| What::Object { key: namespace(name), entry: None }));
            let is_granted = |account: &Key| {
                grants.get(account).is_some_and(|units| units.iter().any(|it| *it != Some(unit)))
            };
            let account = account(object).filter(|it| !is_granted(it));
            missing.extend(account.map(|key| Missing {
                what: What::Object { key, entry: None },
                needed_by: needed_by.clone(),
            }));
        }
        missing.extend(providers.missing(wanted, &needed_by));
    }
    // A class in the values may go unused, so it is listed only beside something that is certain.
    if !missing.is_empty() || context.options.auto_stubs {
        missing.extend(likely);
    }
    missing
}

/// A chart may render what `substituteFrom` names, which was not known when the Kustomization was built.
pub fn unset(tree: &KustomizationTree, kustomization: &Kustomization) -> BTreeSet<String> {
    let mut unset = kustomization.variables.unset.clone();
    for key in value_sources(&kustomization.manifest)
        .filter(|key| !kustomization.variables.unset.is_empty() && tree.get(key).is_none())
    {
        let rendered = tree.releases.values().filter_map(|it| objects::find(it.objects()?, &key));
        let brought: BTreeMap<String, String> = rendered.flat_map(objects::entries).collect();
        unset.retain(|name| !brought.contains_key(name));
    }
    unset
}

/// The account that Flux acts as, unless it is one of Flux's own.
fn account(object: &Value) -> Option<Key> {
    let name = object["spec"]["serviceAccountName"]
        .as_str()
        .filter(|_| is_release(object) || is_kustomization(object))?;
    let key = Key::new("", "ServiceAccount", text(object, "/metadata/namespace"), name);
    (key.namespace != FLUX_NAMESPACE || !own::CONTROLLERS.contains(&name)).then_some(key)
}

/// By account, the units that bind a role to it. A stub is no unit.
fn grants<'a>(applied: &'a [(Key, &'a Value)], stubs: &'a [Value]) -> BTreeMap<Key, Vec<Option<&'a Key>>> {
    let mut grants: BTreeMap<Key, Vec<Option<&Key>>> = BTreeMap::new();
    let all =
        applied.iter().map(|(unit, object)| (Some(unit), *object)).chain(stubs.iter().map(|it| (None, it)));
    for (unit, object) in all {
        // An account that the repository makes has the rights that the repository gives it.
        if object["kind"] == "ServiceAccount" {
            grants.entry(Key::of(object)).or_default().push(unit);
        }
        for subject in items(object, "/subjects") {
            let namespace = subject["namespace"].as_str().unwrap_or(text(object, "/metadata/namespace"));
            grants
                .entry(Key::new("", "ServiceAccount", namespace, text(subject, "/name")))
                .or_default()
                .push(unit);
        }
    }
    grants
}
