//! `--chart`: one HelmRelease with Flux's defaults, whose chart changes under it.

use std::path::PathBuf;

use serde_json::Value;
use upgauge_kube::flux::{HELM_GROUP, REQUEUE_DEPENDENCY};
use upgauge_kube::object::Key;
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::{Artifact, Files, FluxSetup, Guard, Serve};

use crate::chart;
use crate::context::Context;
use crate::draft::{Draft, Ref};
use crate::error::Error;
use crate::kinds::Providers;
use crate::loader::Loader;
use crate::repository::{Snapshot, Tree};
use crate::{objects, places, template, values};

/// The release's name, which is the same whatever the chart is called on either side.
pub const RELEASE: &str = "app";

pub fn draft(
    context: &mut Context,
    snapshots: [&Snapshot; 2],
    dir: &str,
    value_files: &[PathBuf],
    namespace: &str,
) -> Result<Draft, Error> {
    let dir = context.repository.locate(dir)?;
    let [old_values, values] = values::of_refs(&context.repository, snapshots, value_files)?;
    let (old, old_missing) = load(context, snapshots[0], &dir, &old_values, true)?;
    let (new, new_missing) = load(context, snapshots[1], &dir, &values, false)?;
    context.require([old_missing, new_missing])?;
    if context.options.places {
        let tree = context.repository.tree(snapshots[1])?;
        let release = Key::new(HELM_GROUP, "HelmRelease", namespace, RELEASE);
        context.places = places::of_chart(context, (&tree, &dir), &new, &values, &release)?;
    }
    let changed = chart::substance(&old) != chart::substance(&new);
    let new = if changed { new } else { old.clone() };
    let values = (!value_files.is_empty()).then_some([old_values, values]);
    Ok(release(context, snapshots, [old, new], changed, values, namespace))
}

pub fn release(
    context: &mut Context,
    snapshots: [&Snapshot; 2],
    [old, new]: [Files; 2],
    changed: bool,
    values: Option<[Value; 2]>,
    namespace: &str,
) -> Draft {
    let artifact = |files| Artifact { namespace: namespace.to_owned(), name: RELEASE.to_owned(), files };
    let mut releases = [0, 1].map(|_| artifact(Files::new()).release());
    let mut prerequisites = vec![objects::namespace(namespace)];
    if let Some(values) = values {
        context.assume(match values[0] == values[1] {
            true => "the values are the same for both refs".to_owned(),
            false => "each ref has the values that the repository has there".to_owned(),
        });
        releases.iter_mut().zip(values).for_each(|(release, values)| release["spec"]["values"] = values);
    }
    context
        .assume(format!("the chart is installed as HelmRelease/{namespace}/{RELEASE}, with Flux's defaults"));
    prerequisites.extend(context.stubs.in_order());
    let real = (!context.options.real.is_empty()).then(|| vec![Key::of(&releases[0])]);
    let changed = changed || releases[0] != releases[1];
    let side = |snapshot: &Snapshot, files: Files, release: &Value, changed| {
        let (version, artifacts, objects) =
            (snapshot.name.clone(), vec![artifact(files)], vec![release.clone()]);
        let serve = Serve { version, changed, artifacts, keep_versions: true, objects, ..Serve::default() };
        Ref {
            serve,
            rendered: vec![release.clone()],
            disarm: Guard { real: real.clone(), ..Guard::default() },
        }
    };
    let flux = FluxSetup { requeue_dependency: REQUEUE_DEPENDENCY, ..FluxSetup::default() };
    Draft {
        refs: [side(snapshots[0], old, &releases[0], true), side(snapshots[1], new, &releases[1], changed)],
        flux,
        new_flux: None,
        prerequisites,
    }
}

fn load(
    context: &mut Context,
    snapshot: &Snapshot,
    dir: &str,
    values: &Value,
    is_old: bool,
) -> Result<(Files, Vec<Missing>), Error> {
    let tree = context.repository.tree(snapshot)?;
    let mut loader = Loader {
        folder: &|dir| context.remotes.folder(&tree, dir),
        remotes: &context.remotes,
        missing: Vec::new(),
    };
    let files = loader.load(dir, values).map_err(|error| error.at(&snapshot.name))?;
    let files =
        files.ok_or_else(|| Error::Input(format!("--chart: {} has no {dir}/Chart.yaml", snapshot.name)))?;
    let mut missing = loader.missing;
    for kind in needs(context, &files, values)? {
        if !(is_old && borrow_crd(context, snapshot, &tree, &kind.what)?) {
            missing.push(kind);
        }
    }
    // A class in the values may go unused, so it is listed only beside something that is certain.
    if is_old && !missing.is_empty() {
        missing.extend(lacking(context, &files, chart::likely_classes(&files, values)));
    }
    Ok((files, missing))
}

/// With `--auto-stubs` the chart is rendered, so that one round finds everything.
pub fn needs(context: &mut Context, files: &Files, values: &Value) -> Result<Vec<Missing>, Error> {
    let rendered =
        if context.options.auto_stubs { template::needs(context, files, RELEASE, values)? } else { None };
    Ok(rendered.unwrap_or_else(|| lacking(context, files, chart::certain_kinds(files))))
}

/// Those of the wanted things that neither the chart nor a stub provides.
pub fn lacking(context: &Context, files: &Files, wanted: Vec<What>) -> Vec<Missing> {
    Providers::new(&context.stubs.objects, vec![files]).missing(wanted, "the chart")
}

/// A chart of a platform often uses a kind that another part of the same repository defines.
fn borrow_crd(context: &mut Context, snapshot: &Snapshot, tree: &Tree, what: &What) -> Result<bool, Error> {
    let What::Crd { api_version, kind, .. } = what else { return Ok(false) };
    let group = api_version.split('/').next().unwrap_or_default();
    for path in context.repository.search(snapshot, &["CustomResourceDefinition", group, kind]) {
        let documents = tree.file(&path)?.as_ref().map(objects::documents).unwrap_or_default();
        if let Some(crd) = documents.into_iter().find(|crd| objects::defines(crd, group, kind)) {
            context.assume(format!(
                "the CRD of {kind} is that in {path} at {}; no controller runs for it",
                snapshot.name
            ));
            context.stubs.objects.push(crd);
            return Ok(true);
        }
    }
    Ok(false)
}
