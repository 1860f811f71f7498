//! Flux's own CRDs, where the new ref drops a version of one.
//!
//! The cluster has the CRDs of the Flux that runs, and not the repository's. So a release applies copies of those that
//! lose a version, in groups of their own, and the API server refuses the new ones as it would in the user's cluster.

use serde_json::{Value, json};
use upgauge_kube::object::{items, text};
use upgauge_model::plan::{Artifact, Content, Files};

use super::tree::KustomizationTree;
use crate::context::Context;
use crate::draft::Ref;
use crate::objects;

const RELEASE: &str = "flux-crds";

/// The old and the new definition of each kind that loses a version.
pub fn shrinking(trees: &[KustomizationTree; 2]) -> Vec<[Value; 2]> {
    let crds = |tree| {
        Vec::from_iter(
            KustomizationTree::own_flux(tree).filter(|it| it["kind"] == "CustomResourceDefinition"),
        )
    };
    let [old, new] = trees.each_ref().map(crds);
    let pair = |old: &Value| {
        let new = *new.iter().find(|it| it["metadata"]["name"] == old["metadata"]["name"])?;
        dropped(old, new).next().map(|_| [old.clone(), new.clone()])
    };
    old.into_iter().filter_map(pair).collect()
}

pub fn show(context: &mut Context, shrinking: &[[Value; 2]], refs: &mut [Ref; 2]) {
    if shrinking.is_empty() {
        return;
    }
    for [old, new] in shrinking {
        let (name, versions) = (text(old, "/metadata/name"), Vec::from_iter(dropped(old, new)).join(", "));
        context.assume(format!(
            "the new ref drops {versions} from {name}; if your cluster has ever stored that, run `flux migrate` first"
        ));
    }
    context.assume(format!("HelmRelease/{}/{RELEASE} is upgauge's, and applies copies of those of Flux's CRDs that lose a version", objects::FLUX_NAMESPACE));
    for (index, side) in refs.iter_mut().enumerate() {
        let copies = Vec::from_iter(shrinking.iter().map(|pair| copy(&pair[index])));
        let chart = format!("apiVersion: v2\nname: {RELEASE}\nversion: {}.0.0\n", index + 1);
        let files = [("Chart.yaml", chart), ("templates/crds.yaml", objects::stream(&copies))];
        let files = Files::from(files.map(|(path, text)| (path.to_owned(), Content(text.into_bytes()))));
        let artifact =
            Artifact { namespace: objects::FLUX_NAMESPACE.to_owned(), name: RELEASE.to_owned(), files };
        let mut release = artifact.release();
        release["spec"]["install"] = json!({"disableWait": true});
        release["spec"]["upgrade"] = json!({"disableWait": true});
        side.serve.objects.push(release);
        side.serve.artifacts.push(artifact);
    }
}

fn dropped<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    let names = |crd: &'a Value| items(crd, "/spec/versions").iter().map(|it| text(it, "/name"));
    names(old).filter(move |name| names(new).all(|it| it != *name))
}

fn copy(crd: &Value) -> Value {
    let mut versions = Vec::from_iter(items(crd, "/spec/versions"));
    versions.sort_by_key(|it| it["storage"] != true);
    let versions = Vec::from_iter(versions.into_iter().map(|it| text(it, "/name")));
    let group = format!("{}.upgauge.invalid", text(crd, "/spec/group"));
    objects::open_crd(&group, text(crd, "/spec/names/kind"), &versions, true)
}
