//! What there is to test in a repository, for a user who names nothing.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::object::text;

use crate::error::Error;
use crate::objects;
use crate::repository::{Repository, Snapshot, join};

/// Folders, from the one in which the repository was opened.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// Those at which a cluster's Flux starts.
    pub paths: Vec<String>,
    /// Those of the charts that can be installed, and that are not part of another.
    pub charts: Vec<String>,
}

/// A document, and the folder of its file.
type Placed = (String, Value);

pub fn subjects(repository: &Repository, snapshot: &Snapshot) -> Result<Found, Error> {
    let (tree, here) = (repository.tree(snapshot)?, repository.locate(".")?);
    let read = |paths: Vec<String>| {
        let mut documents: Vec<Placed> = Vec::new();
        for path in paths {
            let dir = join(&path, "..").unwrap_or_default();
            let found = tree.file(&path)?.as_ref().map(objects::documents).unwrap_or_default();
            documents.extend(found.into_iter().map(|document| (dir.clone(), document)));
        }
        Ok::<_, Error>(documents)
    };
    let mut metadata = repository.search(snapshot, &[""]);
    metadata.retain(|path| path.rsplit('/').next() == Some("Chart.yaml"));
    let charts = read(metadata.clone())?;
    let of_flux = |words: &[&str]| {
        let mut paths = repository.search(snapshot, words);
        paths.retain(|path| {
            !charts.iter().any(|(chart, _)| is_within(path, &join(chart, "templates").unwrap_or_default()))
        });
        read(paths)
    };
    let installable =
        charts.iter().filter(|(_, chart)| chart["type"] != "library").map(|(dir, _)| dir.clone());
    let charts_here = outermost(installable.collect(), &here);

    let mut kustomizations = of_flux(&["kustomize.toolkit.fluxcd.io/", "sourceRef"])?;
    kustomizations.retain(|(_, it)| it["kind"] == "Kustomization" && it["spec"]["sourceRef"].is_object());
    let mut paths = declared(&kustomizations, &of_flux(&["sync", "path", "flux"])?);
    if paths.is_empty() {
        paths = unreached(&kustomizations);
    }
    if paths.is_empty() && charts_here.is_empty() {
        let releases = of_flux(&["helm.toolkit.fluxcd.io/"])?.into_iter();
        paths = releases.filter(|(_, it)| it["kind"] == "HelmRelease").map(|(dir, _)| dir).collect();
    }
    let mut found = Found { paths: outermost(paths, &here), charts: charts_here };
    // A Chart.yaml that cannot be read may be a template for others. With nothing else to test, it is what the user means.
    if found == Found::default() {
        let dirs = metadata.iter().filter_map(|path| join(path, ".."));
        let unread = dirs.filter(|dir| charts.iter().all(|(read, _)| read != dir));
        found.charts = outermost(unread.collect(), &here);
    }
    Ok(found)
}

/// What `flux bootstrap` wrote, and what a FluxInstance syncs, as a manifest or as the values of its chart.
fn declared(kustomizations: &[Placed], others: &[Placed]) -> BTreeSet<String> {
    let bootstrapped = kustomizations.iter().filter(|(_, it)| it["metadata"]["name"] == "flux-system");
    let bootstrapped = bootstrapped.filter_map(|(dir, it)| target(it).filter(|path| is_within(dir, path)));
    let synced = others.iter().filter_map(|(_, it)| match text(it, "/kind") {
        "FluxInstance" => it.pointer("/spec/sync/path"),
        "HelmRelease" => it.pointer("/spec/values/instance/sync/path"),
        _ => it.pointer("/instance/sync/path"),
    });
    // A path that holds no Kustomization is that of another repository, or an example.
    let synced = synced.filter_map(|path| join("", path.as_str()?));
    bootstrapped
        .chain(synced.filter(|path| kustomizations.iter().any(|(dir, _)| is_within(dir, path))))
        .collect()
}

/// The folders of the Kustomizations that no other one applies.
fn unreached(kustomizations: &[Placed]) -> BTreeSet<String> {
    let targets =
        kustomizations.iter().filter_map(|(dir, it)| target(it).filter(|path| !is_within(dir, path)));
    let targets: BTreeSet<String> = targets.collect();
    let dirs: BTreeSet<&String> = kustomizations.iter().map(|(dir, _)| dir).collect();
    dirs.into_iter().filter(|dir| !targets.iter().any(|path| is_within(dir, path))).cloned().collect()
}

fn target(kustomization: &Value) -> Option<String> {
    join("", text(kustomization, "/spec/path"))
}

fn is_within(path: &str, dir: &str) -> bool {
    std::path::Path::new(path).starts_with(dir)
}

/// Those of the folders at or below `here` that lie in no other, by their paths from there.
fn outermost(mut dirs: BTreeSet<String>, here: &str) -> Vec<String> {
    dirs.retain(|dir| is_within(dir, here));
    let outer = dirs.iter().filter(|dir| !dirs.iter().any(|other| other != *dir && is_within(dir, other)));
    let relative = outer.map(|dir| dir[here.len()..].trim_start_matches('/'));
    relative.map(|dir| if dir.is_empty() { "." } else { dir }.to_owned()).collect()
}
