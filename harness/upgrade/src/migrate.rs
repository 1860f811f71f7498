//! API versions that Flux no longer serves, which an old ref often has.

use std::collections::BTreeSet;

use upgauge_kube::removed_apis;
use upgauge_model::plan::Files;

/// The user's Flux evidently serves what the old ref uses. A version that only the new ref has may be a
/// mistake, so that one is left to fail.
#[derive(Default)]
pub struct Migration {
    pub closed: bool,
    pub used: BTreeSet<(String, String)>,
}

impl Migration {
    pub fn apply(&mut self, files: &mut Files) {
        let is_yaml = |path: &str| path.ends_with(".yaml") || path.ends_with(".yml");
        for api in removed_apis::all().filter(|api| api.exception.is_empty()) {
            let change = (api.removed, api.served);
            if self.closed && !self.used.contains(&change) {
                continue;
            }
            for (_, content) in files.iter_mut().filter(|(path, _)| is_yaml(path)) {
                if let Some(text) = str::from_utf8(&content.0).ok().filter(|text| text.contains(&change.0)) {
                    content.0 = text.replace(&change.0, &change.1).into_bytes();
                    self.used.insert(change.clone());
                }
            }
        }
    }
}
