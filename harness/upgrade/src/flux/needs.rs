//! Everything that one ref needs and that neither it nor the stubs provide.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::disarm;
use upgauge_model::missing::{Missing, What};
use upgauge_model::plan::Artifact;

use super::render::BuildError;
use super::setup;
use super::tree::KustomizationTree;
use crate::chart;
use crate::context::Context;
use crate::kinds::{self, Providers};

pub fn missing(context: &mut Context, tree: &KustomizationTree, charts: &[Artifact]) -> Vec<Missing> {
    let providers = Providers {
        objects: tree.objects().chain(&context.stubs.objects).collect(),
        charts: charts.iter().map(|chart| &chart.files).collect(),
    };
    let used = tree.sources.missing.iter().filter(|(key, _)| tree.sources.is_used(key));
    let mut missing: Vec<Missing> = used.map(|(_, missing)| missing.clone()).collect();
    for kustomization in &tree.kustomizations {
        let variables = kustomization.unset.iter().cloned().map(What::Variable);
        let base = kustomization.error.as_ref().and_then(BuildError::remote_base);
        let base = base
            .map(|url| What::Source { url, detail: "a remote base, which must be in the repository".into() });
        missing.extend(
            providers.missing(variables.chain(base).collect(), &Key::of(&kustomization.manifest).to_string()),
        );
    }
    // A source that is not there may bring any kind, so a stub for one could be in its way.
    let sees_all = !missing.iter().any(Missing::is_source);
    let applied = |it: &&Value| {
        let idle = it["spec"]["suspend"] == true || disarm::targets_another_cluster(it) || setup::is_flux(it);
        !idle && !tree.skipped.contains(&Key::of(it))
    };
    let (mut likely, mut mounted) = (Vec::new(), BTreeSet::new());
    for object in tree.objects().filter(applied) {
        let (key, mut wanted) = (Key::of(object), kinds::needs(object));
        let is_its = |chart: &&Artifact| {
            key.kind == "HelmRelease" && (&chart.namespace, &chart.name) == (&key.namespace, &key.name)
        };
        if let Some(chart) = charts.iter().find(is_its) {
            wanted.extend(chart::certain_kinds(&chart.files));
            likely.extend(
                providers.missing(
                    chart::likely_classes(&chart.files, &object["spec"]["values"]),
                    &key.to_string(),
                ),
            );
        }
        wanted.retain(|what| match what {
            What::Crd { .. } => sees_all,
            // The cluster shows soon enough whether a chart really makes it.
            What::Object { key, .. } => {
                !providers.charts_mention(&[&format!("kind: {}", key.kind), &format!("name: {}", key.name)])
            }
            _ => true,
        });
        missing.extend(providers.missing(wanted, &key.to_string()));
        let secret = |name: &str| Key {
            group: String::new(),
            kind: "Secret".into(),
            name: name.into(),
            ..key.clone()
        };
        let secrets = pod_secrets(&object["spec"]["template"]["spec"]).into_iter().map(secret);
        mounted.extend(secrets.filter(|key| providers.lack(&What::Object { key: key.clone(), entry: None })));
    }
    if !missing.is_empty() {
        missing.extend(likely);
    }
    mounted
        .iter()
        .for_each(|key| context.assume(format!("{key} does not exist, and simulated pods start without it")));
    missing
}

fn pod_secrets(pod: &Value) -> Vec<&str> {
    let containers = || items(pod, "/containers").iter().chain(items(pod, "/initContainers"));
    let variables =
        containers().flat_map(|it| items(it, "/env")).map(|it| text(it, "/valueFrom/secretKeyRef/name"));
    let whole = containers().flat_map(|it| items(it, "/envFrom")).map(|it| text(it, "/secretRef/name"));
    let volumes = items(pod, "/volumes").iter().map(|it| text(it, "/secret/secretName"));
    variables.chain(whole).chain(volumes).filter(|name| !name.is_empty()).collect()
}
