//! Which field the API server would not change. Its error often does not say, and the refused object is never
//! stored, so the new values come from the fresh install.

use upgauge_kube::object::{Key, text};
use upgauge_kube::origin::applied_by;
use upgauge_model::result::{Change, Finding, ObjectChange};

use super::super::upgrade::Upgrade;
use super::fields;

const INVALID: &str = "\" is invalid: ";
const STATEFUL_SET: &str = "updates to statefulset spec for fields other than";
/// What a StatefulSet's spec may change in.
const MUTABLE: [&str; 7] = [
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
];
const REMEDY: &str = "Keep the old value, or give the object a new name so that it is made anew.";
const ORPHAN: &str = "Keep the old value, or delete the StatefulSet with `--cascade=orphan` before the upgrade, \
                      which leaves its pods and claims as they are.";

/// The change that the finding's message is about, and what to do about it.
pub fn explain(upgrade: &Upgrade, finding: &Finding) -> Option<(ObjectChange, &'static str)> {
    // Such as `StatefulSet.apps "db" is invalid: spec: Forbidden: …`.
    let (head, why) = finding.message.split_once(INVALID)?;
    let (head, name) = head.rsplit_once(" \"")?;
    let kind = head.rsplit([' ', '[', '(']).next()?.split('.').next()?;
    let is_stateful_set = why.contains(STATEFUL_SET);
    if !is_stateful_set && !why.contains("immutable") {
        return None;
    }
    let mut named = upgrade.objects.all().filter(|it| it.key.kind == kind && it.key.name == name);
    let (key, live) = named.find_map(|it| {
        let live = upgrade.after(it)?;
        (applied_by(live)?.to_string() == finding.object).then_some((&it.key, live))
    })?;
    let installed = upgrade.evidence.history.fresh_installs.iter().flat_map(|(_, it)| &it.objects);
    let fresh = installed.filter(|it| text(it, "/metadata/name") == name).find(|it| Key::of(it) == *key);
    let mut fields = fresh.map(|fresh| fields::between(live, fresh).fields).unwrap_or_default();
    let blamed = why.trim_start_matches('[').split([':', '[']).next()?;
    fields.retain(|field| match is_stateful_set {
        true => {
            is_below(&field.path, "spec")
                && !MUTABLE.iter().any(|it| is_below(&field.path, &format!("spec.{it}")))
        }
        // Of a whole spec, two clusters also differ in what they allocate.
        false => blamed != "spec" && is_below(&field.path, blamed),
    });
    let change =
        ObjectChange { object: key.to_string(), change: Change::Refused, fields, ..ObjectChange::default() };
    Some((change, if is_stateful_set { ORPHAN } else { REMEDY }))
}

fn is_below(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[', ' ']))
}
