//! A pod's token names its ServiceAccount by UID, so it is void once the account has been made again.

use std::collections::BTreeMap;

use serde_json::Value;
use upgauge_kube::object::{Key, items, text};
use upgauge_kube::references::{Permissions, Workload};

use super::Comparison;
use crate::defaults::finding::{Finding, Severity};
use crate::holds::LAG;

pub fn voided(comparison: &Comparison) -> Vec<Finding> {
    let Comparison { upgrade, after, .. } = comparison;
    let window = upgrade.window;
    let mut by_account: BTreeMap<Key, (&Value, &Value, Vec<&Workload>)> = BTreeMap::new();
    for workload in after.active_workloads() {
        for pod in workload.pods.iter().filter(|pod| has_token(pod)) {
            let account =
                Key { name: text(pod, "/spec/serviceAccountName").to_owned(), ..workload.account() };
            let Some((old, new)) = accounts(comparison, &account, pod) else { continue };
            by_account.entry(account).or_insert((old, new, Vec::new())).2.push(workload);
            break;
        }
    }
    let permissions = if by_account.is_empty() { None } else { Permissions::new(after.snapshot) };
    let report = |(account, (old, new, workloads)): (Key, (&Value, &Value, Vec<&Workload>))| {
        // A program whose account is granted nothing is unlikely to present its token.
        let is_unused = permissions.as_ref().is_some_and(|it| it.of(workloads[0]).is_empty());
        let severity = if is_unused { Severity::Warning } else { Severity::InferredFailure };
        let finding = Finding::new(
            severity,
            &account,
            window.end,
            "was deleted and created again".to_owned(),
        )
        .field("metadata.uid")
        .values(text(old, "/metadata/uid"), text(new, "/metadata/uid"))
        .remedy(
            "Do not make the account an upgrade hook, which Helm deletes each time; or restart its pods.",
        );
        let void = "has pods that were not restarted, whose tokens are refused until the kubelet renews them";
        workloads.iter().fold(finding, |finding, workload| finding.consequence(&workload.key, void))
    };
    by_account.into_iter().map(report).collect()
}

/// The account that the pod's token was issued for and the one that has its name now, if they differ.
fn accounts<'a>(comparison: &Comparison<'a>, account: &Key, pod: &Value) -> Option<(&'a Value, &'a Value)> {
    let (objects, window) = (comparison.upgrade.objects, comparison.upgrade.window);
    let created = objects
        .get(&Key::of(pod))?
        .creations()
        .find(|(_, it)| it["metadata"]["uid"] == pod["metadata"]["uid"])?
        .0;
    // The two kinds have watches of their own, so a pod may be recorded a little ahead of its account.
    let issued = if created <= window.start { window.start } else { created + LAG };
    let account = objects.get(account)?;
    let (old, new) = (account.at(issued)?, account.at(window.end)?);
    (old["metadata"]["uid"] != new["metadata"]["uid"]).then_some((old, new))
}

fn has_token(pod: &Value) -> bool {
    let mut sources =
        items(pod, "/spec/volumes").iter().flat_map(|volume| items(volume, "/projected/sources"));
    sources.any(|source| source["serviceAccountToken"].is_object())
}
