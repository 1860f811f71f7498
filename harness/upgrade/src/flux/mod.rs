//! `--path`: a Flux repository.
//!
//! In the cluster, Flux renders the repository itself. It is also rendered here, to learn beforehand what it
//! needs, how its Flux is set up and whether anything differs between the refs.

mod build;
mod charts;
mod fetch;
mod generator;
mod hosting;
mod needs;
mod render;
mod setup;
mod sources;
mod substitute;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use upgauge_kube::address;
use upgauge_kube::object::Key;
use upgauge_model::disarm;
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::{Artifact, Assumption, Files, Guard, Topic};

use self::hosting::Hosting;
use self::tree::KustomizationTree;
use crate::chart;
use crate::context::Context;
use crate::draft::{Draft, Ref};
use crate::error::Error;
use crate::remotes;
use crate::repository::Snapshot;

pub fn draft(
    context: &mut Context,
    snapshots: [&Snapshot; 2],
    dir: &str,
    only: &[String],
    flux: &Path,
) -> Result<Draft, Error> {
    let dir = context.repository.locate(dir)?;
    let mut old = KustomizationTree::run(context, snapshots[0], &dir, flux)?;
    if let Some(error) = &old.kustomizations[0].error {
        return Err(Error::Input(format!("--path {dir} does not build at {}: {error}", snapshots[0].name)));
    }
    context.migration.closed = true;
    for (removed, served) in context.migration.used.clone() {
        context.assume(format!("{removed}, which Flux no longer serves, is read as {served}"));
    }
    let mut new = KustomizationTree::run(context, snapshots[1], &dir, flux)?;
    let (mut flux, own) = setup::read(context, &old);
    if setup::own_flags(&new) != own {
        context.assume("the new ref changes Flux's own flags or version, which is not tested".to_owned());
    }
    if let Some(name) = only.iter().find(|name| !old.has(name) && !new.has(name)) {
        return Err(Error::Input(format!("--only {name}: there is no such Kustomization below {dir}")));
    }
    let own_syncs = [&old, &new].map(|tree| tree.sync().cloned());
    let mut hosting = Hosting::default();
    let mut refs = [Ref::default(), Ref::default()];
    let mut missing = [Vec::new(), Vec::new()];
    for (index, (tree, side)) in [&mut old, &mut new].into_iter().zip(&mut refs).enumerate() {
        tree.narrow(only);
        side.charts = tree.charts(context).map_err(|error| error.at(&tree.version))?;
        missing[index] = needs::missing(context, tree, &side.charts);
        leave_out(context, tree, &mut side.disarm);
        side.serve = hosting.serve(tree, &mut side.disarm)?;
        side.serve.version = snapshots[index].name.clone();
        side.rendered = tree.objects().cloned().collect();
    }
    missing[1].extend(lost_sync(context, &own_syncs));
    context.require(missing)?;
    hosting.finish(&mut refs)?;
    refs[0].serve.changed = true;
    refs[1].serve.changed = charts_differ(context, &refs[0], &refs[1]) || applied(&old) != applied(&new);
    if refs.iter().any(|side| !side.disarm.generated.is_empty()) {
        flux.args
            .entry("kustomize-controller".into())
            .or_default()
            .push("--feature-gates=ExternalArtifact=true".into());
    }
    Ok(Draft { refs, flux, prerequisites: context.stubs.in_order() })
}

/// upgauge's own GitRepository takes the place of `flux-system`, so the run would not show it moving to nowhere.
fn lost_sync(context: &Context, syncs: &[Option<Value>; 2]) -> Option<Missing> {
    let [Some(old), Some(new)] = syncs else { return None };
    let (field, name) = address::reference(new).filter(|it| Some(*it) != address::reference(old))?;
    let url = address::public(new["spec"]["url"].as_str()?);
    let what = What::Source { url, detail: format!("{field} {name}") };
    let is_lost = remotes::commit(&context.repository, Some((field, name))).is_none();
    is_lost.then(|| Missing { what, needed_by: Key::of(new).to_string() })
}

/// By Kustomization, what it applies if it builds. An object that moves from one to another is a change.
fn applied(tree: &KustomizationTree) -> BTreeMap<String, Option<BTreeMap<Key, &Value>>> {
    let kustomizations = tree.kustomizations.iter().map(|kustomization| {
        let objects =
            kustomization.objects.iter().chain([&kustomization.manifest]).map(|it| (Key::of(it), it));
        (kustomization.name(), kustomization.error.is_none().then(|| objects.collect()))
    });
    kustomizations.collect()
}

/// Takes out of each Kustomization what must not be applied, here and in the cluster.
fn leave_out(context: &mut Context, tree: &mut KustomizationTree, guard: &mut Guard) {
    let unused = tree.unused_sources();
    let (supplied, skipped) = (tree.supplied.iter().map(Key::of).collect::<Vec<_>>(), tree.skipped.clone());
    for kustomization in &mut tree.kustomizations {
        let name = kustomization.name();
        if !kustomization.given.is_empty() {
            guard.variables.entry(name.clone()).or_default().extend(kustomization.given.clone());
        }
        if kustomization.error.is_some() {
            context.assume(format!("Kustomization/{name} does not build at {}", tree.version));
        }
        kustomization.objects.retain(|object| {
            let key = Key::of(object);
            let (topic, text) = if setup::is_flux(object) {
                (
                    Topic::Disarmed,
                    format!("Kustomization/{name}: Flux's own manifests are left out; upgauge installs Flux"),
                )
            } else if supplied.contains(&key) {
                (Topic::Assumed, format!("{key} is upgauge's, in place of the repository's"))
            } else if disarm::targets_another_cluster(object) {
                (Topic::Disarmed, format!("{key}: left out, since its kubeConfig names another cluster"))
            } else if skipped.contains(&key) {
                (Topic::Assumed, format!("{key} is left out by --only"))
            } else if unused.contains(&key) {
                (Topic::Assumed, format!("{key} is left out, since nothing uses it"))
            } else {
                return true;
            };
            context.notes.push(Assumption { topic, text });
            let left_out = guard.left_out.entry(name.clone()).or_default();
            if !left_out.contains(&key) {
                left_out.push(key);
            }
            false
        });
    }
}

/// By default Flux does not notice a chart in git whose version stays the same.
fn charts_differ(context: &mut Context, old: &Ref, new: &Ref) -> bool {
    let mut changed = old.charts.len() != new.charts.len();
    let same = |a: &Artifact, b: &Artifact| (&a.namespace, &a.name) == (&b.namespace, &b.name);
    for after in &new.charts {
        let Some(before) = old.charts.iter().find(|before| same(before, after)) else { continue };
        if chart::substance(&before.files) == chart::substance(&after.files) {
            continue;
        }
        let is_release = |it: &&Value| {
            let key = Key::of(it);
            key.kind == "HelmRelease" && key.namespace == after.namespace && key.name == after.name
        };
        let template = new.rendered.iter().find(is_release).and_then(|it| it.pointer("/spec/chart/spec"));
        let version = |files: &Files| chart::field(files, "version");
        if template.is_some_and(|it| it["reconcileStrategy"] != "Revision")
            && version(&before.files) == version(&after.files)
        {
            context.assume(format!(
                "the chart of HelmRelease/{}/{} changed and its version did not, so Flux will not upgrade it",
                after.namespace, after.name
            ));
        } else {
            changed = true;
        }
    }
    changed
}
