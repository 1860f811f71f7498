//! Keys that resolve only because the upgrade left them behind. Server-side apply never removes a key that a
//! Secret got through `stringData`, so only a fresh install shows that the new version has dropped it.

use std::collections::BTreeMap;

use upgauge_kube::references::{Need, Outcome, Part, Reference, Snapshot, Target};

use super::Comparison;
use super::wording::list;
use crate::defaults::finding::{Finding, Severity};

/// One finding for each key.
pub fn find(comparison: &Comparison) -> Vec<Finding> {
    let Comparison { upgrade, before, after, suppliers } = comparison;
    let mut installs = upgrade.evidence.history.fresh_installs.iter();
    let Some((_, install)) = installs.find(|(at, _)| *at >= upgrade.window.start) else { return Vec::new() };
    let fresh = Snapshot::new(&install.objects, []);
    let is_left_over = |it: &Reference| {
        let Target { object, part } = &it.target;
        let resolves = |now: &&Reference| now.target == it.target && now.outcome.is_resolved();
        matches!((part, &it.outcome, it.need), (Part::Key(_), Outcome::NoPart, Need::Start | Need::Function))
            && after.at(it.from, &it.field).iter().any(resolves)
            && after.snapshot.workload(it.from).is_none_or(|workload| workload.is_active())
            && before.snapshot.get(object).is_some()
            && !suppliers.is_made_by_job(object)
    };
    let mut by_key: BTreeMap<Target, Vec<Reference>> = BTreeMap::new();
    for reference in fresh.references().into_iter().filter(is_left_over) {
        by_key.entry(reference.target.clone()).or_default().push(reference);
    }
    let report = |(target, all): (Target, Vec<Reference>)| {
        let Reference { from, field, offered, .. } = &all[0];
        let offered = list(offered);
        let what =
            format!("needs {target} at {field}, which is only a leftover: a fresh install has {offered}");
        let finding = Finding::new(Severity::InferredFailure, from, upgrade.window.end, what)
            .field(field)
            .values(&target, offered)
            .remedy("Use a key that the new version writes, or go on writing the old one.");
        all[1..].iter().fold(finding, |finding, it| {
            finding.consequence(it.from, format!("needs it at {} too", it.field))
        })
    };
    by_key.into_iter().map(report).collect()
}
