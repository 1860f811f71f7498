//! `crds-match`: the cluster has the CRDs that the target charts ship in their `crds` folders.

use std::collections::BTreeSet;

use serde_json::Value;
use upgauge_kube::flux::is_suspended;
use upgauge_kube::object::Key;
use upgauge_model::recording::ChartCrd;
use upgauge_model::scenario::RecordStep;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::readiness::was_broken;
use super::upgrade::{NO_RELEASES, Upgrade, first_difference};
use crate::history::{Timeline, release};
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "crds-match",
        description: "The cluster has the CRDs that the target charts ship.",
        fails_when: Some("A live CRD differs from the target chart's"),
        advice: "Set `upgrade.crds: CreateReplace` on the release, or apply the CRDs before it.",
        not_in_observe: Some("it sends dry-run writes"),
        record_before: Some(RecordStep::CRDS),
        record_at_end: Some(RecordStep::CRDS),
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

fn judge(upgrade: &Upgrade) -> Findings {
    let active =
        |release: &&&Timeline| release.at(upgrade.window.end).is_some_and(|state| !is_suspended(state));
    let releases: Vec<&&Timeline> = upgrade.releases.iter().filter(active).collect();
    if releases.is_empty() {
        return Findings::not_applicable(NO_RELEASES);
    }
    let (mut found, mut undecided, mut names) = (Vec::new(), None, BTreeSet::new());
    for timeline in releases {
        let name = release::name(&timeline.key);
        let charts = || upgrade.evidence.history.charts.iter().filter(|chart| chart.release == name);
        let old = charts().rfind(|chart| chart.at <= upgrade.window.start).and_then(|chart| chart.crds.ok());
        let target =
            charts().rfind(|chart| chart.at > upgrade.window.start && chart.at <= upgrade.window.end);
        let crds = match target.map_or(Err("it was not recorded"), |chart| chart.crds) {
            Ok(crds) => crds,
            // It had no chart before the upgrade either, which `converged` reports.
            Err(_) if was_broken(upgrade, timeline) && !upgrade.has_new_inputs(timeline) => &[],
            Err(why) => {
                undecided.get_or_insert(format!("the chart of {name} is not known: {why}"));
                continue;
            }
        };
        for crd in crds {
            let key = Key::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &crd.name);
            // The subchart is taken to be on if this release installed the CRD.
            if crd.optional && !upgrade.objects.rendered_by(&timeline.key).any(|rendered| rendered.key == key)
            {
                continue;
            }
            names.insert(&crd.name);
            let Some(how) = mismatch(crd) else { continue };
            let same = |old: &ChartCrd| old.name == crd.name && old.shipped == crd.shipped;
            let already =
                old.into_iter().flatten().any(|old| same(old) && mismatch(old).as_ref() == Some(&how));
            let finding = Finding::new(
                Severity::Failure,
                &key,
                upgrade.window.end,
                format!("of the chart of {name} {how}"),
            );
            found.push(finding.unless_old(already));
        }
    }
    let summary = match names.len() {
        0 => "no chart has a CRD in a crds folder".to_owned(),
        count => format!("the cluster has the charts' {} as they are shipped", plural(count, "CRD")),
    };
    Findings { undecided, ..Findings::new(names.len(), summary, found) }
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
