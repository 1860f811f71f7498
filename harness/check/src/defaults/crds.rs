//! `crds-match`: the cluster has the CRDs that the target charts ship in their `crds` folders.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::recording::ChartCrd;

use super::scene::{NO_RELEASES, first_difference, is_suspended};
use super::{Problem, Scene, Survey, Weight};
use crate::history::{Timeline, release};
use crate::rules::plural;

pub fn survey(scene: &Scene) -> Survey {
    let active =
        |release: &&&Timeline| release.at(scene.window.end).is_some_and(|state| !is_suspended(state));
    let releases: Vec<&&Timeline> = scene.releases.iter().filter(active).collect();
    if releases.is_empty() {
        return Survey::not_applicable(NO_RELEASES);
    }
    let (mut problems, mut undecided, mut names) = (Vec::new(), None, BTreeSet::new());
    for timeline in releases {
        let name = release::name(&timeline.key);
        let charts = || scene.evidence.history.charts.iter().filter(|chart| chart.release == name);
        let old = charts().rfind(|chart| chart.at <= scene.window.start).and_then(|chart| chart.crds.ok());
        let target = charts().rfind(|chart| chart.at > scene.window.start && chart.at <= scene.window.end);
        let crds = match target.map_or(Err("it was not recorded"), |chart| chart.crds) {
            Ok(crds) => crds,
            // It had no chart before the upgrade either, which `converged` reports.
            Err(_) if super::arrival::was_broken(scene, timeline) && !scene.has_new_inputs(timeline) => &[],
            Err(why) => {
                undecided.get_or_insert(format!("the chart of {name} is not known: {why}"));
                continue;
            }
        };
        for crd in crds {
            let [group, kind] = ["apiextensions.k8s.io", "CustomResourceDefinition"].map(str::to_owned);
            let key = Key { group, kind, namespace: String::new(), name: crd.name.clone() };
            // The subchart is taken to be on if this release installed the CRD.
            if crd.optional && !scene.objects.rendered_by(&timeline.key).any(|rendered| rendered.key == key) {
                continue;
            }
            names.insert(&crd.name);
            let Some(how) = mismatch(crd) else { continue };
            let same = |old: &ChartCrd| old.name == crd.name && old.shipped == crd.shipped;
            let already = old.into_iter().flatten().any(|old| same(old) && mismatch(old).is_some());
            let problem =
                Problem::new(Weight::Seen, &key, scene.window.end, format!("of the chart of {name} {how}"));
            problems.push(problem.unless_old(already));
        }
    }
    let summary = match names.len() {
        0 => "no chart has a CRD in a crds folder".to_owned(),
        count => format!("the cluster has the charts' {} as they are shipped", plural(count, "CRD")),
    };
    Survey { undecided, ..Survey::new(names.len(), summary, problems) }
}

fn mismatch(crd: &ChartCrd) -> Option<String> {
    // Whoever issues the webhook's certificate fills this in.
    let comparable = |spec: &Value| {
        let mut spec = spec.clone();
        spec.pointer_mut("/conversion/webhook/clientConfig/caBundle").map(Value::take);
        spec
    };
    match (&crd.live, &crd.refused) {
        (None, _) => Some("is not in the cluster".to_owned()),
        (_, Some(why)) => Some(format!("cannot take the place of the live one: {why}")),
        (Some(live), None) => first_difference(&comparable(live), &comparable(&crd.shipped))
            .map(|path| format!("differs from the live one at /spec{path}")),
    }
}
