//! `--path`: a Flux repository.
//!
//! In the cluster, Flux renders the repository itself. It is also rendered here, to learn beforehand what it
//! needs, how its Flux is set up and whether anything differs between the refs.

mod artifacts;
mod bases;
mod build;
mod change;
mod charts;
mod crds;
mod fetch;
mod generator;
mod graph;
mod hosting;
mod instance;
mod leave_out;
mod names;
mod needs;
mod own;
mod places;
mod provide;
mod reads;
mod real;
mod releases;
mod remote;
mod render;
mod resource_set;
mod secrets;
mod selection;
mod setup;
mod sources;
mod stored_versions;
mod substitute;
mod tree;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;
use upgauge_kube::address;
use upgauge_kube::object::Key;
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::{Files, Topic};

use self::hosting::Hosting;
use self::render::Builder;
use self::selection::Selection;
use self::tree::KustomizationTree;
use crate::chart;
use crate::context::Context;
use crate::draft::{Draft, Ref};
use crate::error::Error;
use crate::repository::Snapshot;

pub fn draft(
    context: &mut Context,
    snapshots: [&Snapshot; 2],
    dir: &str,
    only: &[String],
    flux: &Path,
) -> Result<Draft, Error> {
    let dir = context.repository.locate(dir)?;
    let mut builder = Builder::new(flux, &context.options.host);
    let old = KustomizationTree::run(context, &mut builder, snapshots[0], &dir)?;
    if let Some(error) = &old.kustomizations[0].error {
        return Err(Error::Input(format!("--path {dir} does not build at {}: {error}", snapshots[0].name)));
    }
    context.migration.closed = true;
    for (removed, served) in context.migration.used.clone() {
        context.assume(format!("{removed}, which Flux no longer serves, is read as {served}"));
    }
    let mut trees = [old, KustomizationTree::run(context, &mut builder, snapshots[1], &dir)?];
    let exists =
        |name: &&String| trees.iter().flat_map(|tree| &tree.kustomizations).any(|it| it.is_called(name));
    if let Some(name) = only.iter().find(|name| !exists(name)) {
        return Err(Error::Input(format!("--only {name}: there is no such Kustomization below {dir}")));
    }
    if let Some(lost) = lost_sync(context, trees.each_ref().map(KustomizationTree::sync)) {
        return Err(Error::Missing(vec![lost]));
    }
    if context.options.changed && setup::differs(&trees) {
        context.options.changed = false;
        context.assume("--changed leaves nothing out, since the new ref changes Flux itself".to_owned());
    }
    let selection = selection::choose(context, &mut trees, only)?;
    trees.iter_mut().try_for_each(|tree| refuse_faults(tree, &selection))?;
    if context.options.places {
        context.places = places::find(&context.repository.tree(snapshots[1])?, &trees)?;
    }
    let ((mut flux, crds), mut new_flux) = setup::read(context, &mut builder, &trees)?;
    let shrinking = stored_versions::shrinking(&trees);
    let mut refs = [Ref::default(), Ref::default()];
    provide::all(context, &trees, &selection, &mut refs)?;

    let mut hosting = Hosting::default();
    for (tree, side) in trees.iter_mut().zip(&mut refs) {
        leave_out::apply(context, tree, &selection, &mut side.disarm);
        let provided = std::mem::take(&mut side.serve.objects);
        side.serve = hosting.serve(tree, &mut side.disarm)?;
        side.serve.objects.splice(..0, provided);
        side.serve.version = tree.version.clone();
        side.rendered = tree.objects().cloned().collect();
    }
    hosting.finish(&mut refs)?;
    stored_versions::show(context, &shrinking, &mut refs);
    let real = real::chosen(&trees, &context.options.real)?;
    let unattended = real::unattended(&trees, &real, context.has_importer.then_some("cdi.kubevirt.io"));
    for side in &mut refs {
        (side.disarm.real, side.disarm.unattended) = (Some(real.clone()), unattended.clone());
    }
    // Flux may admit an object of one ref under the other's rules.
    let absent: BTreeSet<Key> = refs.iter().flat_map(|side| side.disarm.absent.clone()).collect();
    refs.iter_mut().for_each(|side| side.disarm.absent = absent.iter().cloned().collect());
    refs[0].serve.changed = true;
    let is_untested = context.notes.iter().any(|it| it.topic == Topic::Untested);
    refs[1].serve.changed = charts_differ(context, &trees)
        || is_untested
        || new_flux.is_some()
        || !shrinking.is_empty()
        || applied(&trees[0]) != applied(&trees[1]);
    if refs.iter().any(|side| !side.disarm.generated.is_empty()) {
        for setup in new_flux.iter_mut().map(|it| &mut it.setup).chain([&mut flux]) {
            setup
                .args
                .entry("kustomize-controller".into())
                .or_default()
                .push("--feature-gates=ExternalArtifact=true".into());
        }
    }
    Ok(Draft { refs, flux, new_flux, prerequisites: [crds, context.stubs.in_order()].concat() })
}

/// A source or a chart that cannot be read stops planning only if the run needs it.
fn refuse_faults(tree: &mut KustomizationTree, selection: &Selection) -> Result<(), Error> {
    let units = tree.kustomizations.iter().map(|it| &it.manifest).chain(tree.active_releases());
    let culprit = units.filter(|it| selection.keeps(&Key::of(it))).find_map(|it| tree.fault(it));
    culprit.and_then(|key| tree.faults.remove(&key)).map_or(Ok(()), |error| Err(error.at(&tree.version)))
}

/// upgauge's own GitRepository takes the place of `flux-system`, so the run would not show it moving to nowhere.
fn lost_sync(context: &Context, syncs: [Option<&Value>; 2]) -> Option<Missing> {
    let [Some(old), Some(new)] = syncs else { return None };
    let (field, name) = address::reference(new).filter(|it| Some(*it) != address::reference(old))?;
    let url = address::public(new["spec"]["url"].as_str()?);
    let what = What::Source { url, detail: format!("{field} {name}") };
    let is_lost = context.remotes.commit(&context.repository, Some((field, name))).is_err();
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

/// By default Flux does not notice a chart in git whose version stays the same.
fn charts_differ(context: &mut Context, [old, new]: &[KustomizationTree; 2]) -> bool {
    let mut changed = false;
    for release in new.active_releases() {
        let key = Key::of(release);
        let [before, after] = [old, new].map(|tree| tree.releases.get(&key).and_then(|it| it.chart.as_ref()));
        if before == after || before.map(chart::substance) == after.map(chart::substance) {
            continue;
        }
        let version = |files: &Files| chart::field(files, "version");
        if release.pointer("/spec/chart/spec").is_some_and(|it| it["reconcileStrategy"] != "Revision")
            && before.map(version) == after.map(version)
        {
            context.assume(format!(
                "the chart of {key} changed and its version did not, so Flux will not upgrade it"
            ));
        } else {
            changed = true;
        }
    }
    changed
}
