//! Takes out of each Kustomization what must not be applied, here and in the cluster.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use upgauge_kube::flux::SOURCE_GROUP;
use upgauge_kube::object::{Key, group, items, text};
use upgauge_kube::selector::glob;
use upgauge_model::disarm::{self, ENCRYPTED_ANNOTATION};
use upgauge_model::plan::{Assumption, Guard, Topic};

use super::own;
use super::selection::Selection;
use super::tree::{Kustomization, KustomizationTree, is_kustomization, is_release};
use crate::context::Context;

static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{[^}]*\}").expect("the expression is valid"));

pub fn apply(context: &mut Context, tree: &mut KustomizationTree, selection: &Selection, guard: &mut Guard) {
    let installers: BTreeSet<Key> =
        tree.releases.keys().filter(|key| tree.installs_flux(key)).cloned().collect();
    let runs = |it: &&Value| selection.keeps(&Key::of(it)) && !installers.contains(&Key::of(it));
    let units = tree.kustomizations.iter().map(|it| &it.manifest).chain(tree.active_releases()).filter(runs);
    let kept = tree.kustomizations.iter().filter(|it| selection.keeps(&it.key())).flat_map(|it| &it.objects);
    let generators = kept.filter(|it| it["kind"] == "ArtifactGenerator");
    let used: BTreeSet<Key> = units.chain(generators).flat_map(|it| tree.sources_of(it)).collect();
    tree.sources.used = used.iter().cloned().collect();
    tree.supplied.retain(|it| {
        if is_kustomization(it) { selection.keeps(&Key::of(it)) } else { used.contains(&Key::of(it)) }
    });
    let supplied: BTreeSet<Key> = tree.supplied.iter().map(Key::of).collect();

    let mut absent: BTreeSet<Key> = &selection.absent | &installers;
    absent.extend(
        tree.kustomizations.iter().flat_map(|it| unanswered_checks(tree, it, &absent)).collect::<Vec<_>>(),
    );
    guard.absent = absent.into_iter().collect();
    let (mut notes, version) = (Vec::new(), tree.version.clone());
    tree.revise(context, |mut kustomization| {
        if !selection.keeps(&kustomization.key()) {
            return None;
        }
        let name = kustomization.name();
        let mut assume = |topic, text| notes.push(Assumption { topic, text });
        if !kustomization.variables.given.is_empty() {
            guard.variables.entry(name.clone()).or_default().extend(kustomization.variables.given.clone());
        }
        if kustomization.error.is_some() {
            assume(Topic::Assumed, format!("Kustomization/{name} does not build at {version}"));
        }
        let is_encrypted = |it: &Value| it["metadata"]["annotations"][ENCRYPTED_ANNOTATION].is_string();
        if !kustomization.manifest["spec"]["decryption"].is_object()
            && kustomization.objects.iter().any(is_encrypted)
        {
            assume(
                Topic::Assumed,
                format!(
                    "Kustomization/{name} has SOPS files and no spec.decryption at {version}, so it fails"
                ),
            );
            guard.undecrypted.push(name.clone());
        }
        let mut left_out: BTreeSet<Key> = BTreeSet::new();
        kustomization.objects.retain(|object| {
            let key = Key::of(object);
            if own::is_flux(object) {
                assume(
                    Topic::Disarmed,
                    format!("Kustomization/{name}: Flux's own manifests are left out; upgauge installs Flux"),
                );
            } else if supplied.contains(&key) {
                assume(Topic::Assumed, format!("{key} is upgauge's, in place of the repository's"));
            } else if disarm::targets_another_cluster(object) {
                assume(
                    Topic::Disarmed,
                    format!("{key}: left out, since its kubeConfig names another cluster"),
                );
            } else if installers.contains(&key) {
                assume(
                    Topic::Disarmed,
                    format!("{key}: left out, since its chart installs Flux, which upgauge does"),
                );
            } else if selection.absent.contains(&key) {
                // The selection has said why.
            } else if (is_kustomization(object) || is_release(object)) && !selection.keeps(&key) {
                assume(Topic::Assumed, format!("{key} is left out by {}", selection.flags));
            } else if is_fetched(object) && !used.contains(&key) {
                assume(Topic::Assumed, format!("{key} is left out, since nothing uses it"));
            } else {
                return true;
            }
            left_out.insert(key);
            false
        });
        if !left_out.is_empty() {
            guard
                .left_out
                .insert(name, left_out.into_iter().map(|key| when_patched(&kustomization, key)).collect());
        }
        Some(kustomization)
    });
    context.notes.extend(notes);
}

/// Such a source would only fail for want of a copy, if nothing uses it.
fn is_fetched(object: &Value) -> bool {
    group(object) == SOURCE_GROUP
        && (object["spec"]["url"].is_string() || matches!(text(object, "/kind"), "HelmChart" | "Bucket"))
}

/// The health checks of a Kustomization on what one of its absent releases would have made.
fn unanswered_checks(
    tree: &KustomizationTree,
    kustomization: &Kustomization,
    absent: &BTreeSet<Key>,
) -> Vec<Key> {
    let checks = items(&kustomization.manifest, "/spec/healthChecks");
    if checks.is_empty() || !kustomization.objects.iter().any(|it| absent.contains(&Key::of(it))) {
        return Vec::new();
    }
    let own = kustomization.key().namespace;
    let key = |it: &Value| {
        Key::new(group(it), text(it, "/kind"), it["namespace"].as_str().unwrap_or(&own), text(it, "/name"))
    };
    checks.iter().map(key).filter(|key| tree.get(key).is_none()).collect()
}

/// A Kustomization's patches come before its namespace, its prefix and suffix, and its variables.
fn when_patched(kustomization: &Kustomization, key: Key) -> Key {
    let fits = |written: &str, text: &str| glob(&EXPRESSION.replace_all(written, "*"), text);
    let is_origin = |it: &&Key| {
        (&it.group, &it.kind) == (&key.group, &key.kind)
            && fits(&it.name, &key.name)
            && fits(&it.namespace, &key.namespace)
    };
    let written = &kustomization.written;
    let mut key = written.get(&key).or_else(|| written.iter().find(is_origin)).unwrap_or(&key).clone();
    let renaming = &kustomization.renaming;
    if renaming.sets_namespace {
        key.namespace.clear();
    }
    let bare = key.name.strip_prefix(&renaming.prefix).and_then(|name| name.strip_suffix(&renaming.suffix));
    key.name = bare.unwrap_or(&key.name).to_owned();
    key
}
