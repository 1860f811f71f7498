//! Selectors that now take in the pods of one more workload.

use std::collections::{BTreeMap, HashSet};

use upgauge_kube::object::Key;
use upgauge_kube::references::{Reference, Workload};

use super::Comparison;
use super::side::selected;
use super::wording::list;
use crate::defaults::finding::{Finding, Severity};

/// One finding for each workload that is taken in.
pub fn find(comparison: &Comparison) -> Vec<Finding> {
    let Comparison { before, after, upgrade, .. } = comparison;
    let is_active = |key: &Key| after.snapshot.workload(key).is_some_and(Workload::is_active);
    let mut by_newcomer: BTreeMap<&Key, Vec<(&Reference, &Reference)>> = BTreeMap::new();
    for now in after.judged().filter(|it| it.field == "spec.selector" && !it.from.kind.ends_with("Monitor")) {
        // A workload that takes the place of the ones that were selected is no stranger.
        let Some(old) = before.at(now.from, &now.field).first() else { continue };
        if selected(old).iter().any(|key| is_active(key)) {
            let known: HashSet<_> = selected(old).iter().collect();
            for newcomer in selected(now).iter().filter(|key| !known.contains(key) && is_active(key)) {
                by_newcomer.entry(newcomer).or_default().push((now, old));
            }
        }
    }
    let report = |(newcomer, mut all): (&Key, Vec<(&Reference, &Reference)>)| {
        all.sort_by_key(|(now, _)| (now.need, now.from));
        let (now, old) = all[0];
        let had = list(selected(old));
        let what = format!(
            "selects {}, which now takes in the pods of {newcomer}, and before only {had}",
            now.target
        );
        let finding = Finding::new(Severity::Warning, now.from, upgrade.window.end, what)
            .field(&now.field)
            .values(had, list(selected(now)))
            .remedy("Tell the workloads apart with a label, such as `app.kubernetes.io/component`, and select by it.");
        all[1..]
            .iter()
            .fold(finding, |finding, (other, _)| finding.consequence(other.from, "takes them in too"))
    };
    by_newcomer.into_iter().map(report).collect()
}
