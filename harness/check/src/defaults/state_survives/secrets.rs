//! Values of Secrets that the upgrade loses. The recording has their digests, which are equal for equal values.

use std::collections::HashSet;

use serde_json::Value;
use upgauge_kube::selector::Selector;

use super::super::finding::{Finding, Severity};
use super::super::upgrade::Upgrade;
use crate::history::Timeline;

pub struct Changes<'a> {
    upgrade: &'a Upgrade<'a>,
    /// The namespace and the digest of each value that is in a new place at the end.
    moved: HashSet<(&'a str, &'a Value)>,
}

fn entries(secret: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    secret.and_then(|secret| secret["data"].as_object()).into_iter().flatten()
}

impl<'a> Changes<'a> {
    pub fn new(upgrade: &'a Upgrade<'a>) -> Self {
        let mut moved = HashSet::new();
        for secret in upgrade.objects.select(&Selector::all("", "Secret"), upgrade.window) {
            let is_new = |(key, _): &(&String, &Value)| {
                upgrade.before(secret).is_none_or(|it| it["data"][key].is_null())
            };
            moved.extend(
                entries(upgrade.after(secret))
                    .filter(is_new)
                    .map(|(_, it)| (secret.key.namespace.as_str(), it)),
            );
        }
        Self { upgrade, moved }
    }

    /// A new key loses nothing. Nor does a value that goes on under another key or in another Secret.
    pub fn of(&self, secret: &Timeline) -> Option<Finding> {
        let (before, after) = (self.upgrade.before(secret), self.upgrade.after(secret));
        let (key, _) =
            entries(before).find(|(key, value)| match after.and_then(|it| it["data"].get(key)) {
                Some(now) => now != *value,
                None => !self.moved.contains(&(secret.key.namespace.as_str(), *value)),
            })?;
        let what = after.map_or("was deleted".to_owned(), |_| format!("changed at /data/{key}"));
        let finding = Finding::new(Severity::Warning, &secret.key, self.upgrade.window.end, what);
        Some(finding.field(format!("/data/{key}")).remedy(
            "Whatever has stored the old value, such as a database, still expects it. Keep it with `lookup` or an existing Secret.",
        ))
    }
}
