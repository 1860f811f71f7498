//! API versions that Flux no longer serves, which an old ref often has.

use std::collections::BTreeSet;

use upgauge_model::plan::Files;

const REMOVED: [(&str, &str); 6] = [
    ("helm.toolkit.fluxcd.io/v2beta1", "helm.toolkit.fluxcd.io/v2"),
    ("helm.toolkit.fluxcd.io/v2beta2", "helm.toolkit.fluxcd.io/v2"),
    ("kustomize.toolkit.fluxcd.io/v1beta1", "kustomize.toolkit.fluxcd.io/v1"),
    ("kustomize.toolkit.fluxcd.io/v1beta2", "kustomize.toolkit.fluxcd.io/v1"),
    ("source.toolkit.fluxcd.io/v1beta1", "source.toolkit.fluxcd.io/v1"),
    ("source.toolkit.fluxcd.io/v1beta2", "source.toolkit.fluxcd.io/v1"),
];

/// The user's Flux evidently serves what the old ref uses. A version that only the new ref has may be a
/// mistake, so that one is left to fail.
#[derive(Default)]
pub struct Migration {
    pub closed: bool,
    pub used: BTreeSet<(&'static str, &'static str)>,
}

impl Migration {
    pub fn apply(&mut self, files: &mut Files) {
        for (_, content) in
            files.iter_mut().filter(|(path, _)| path.ends_with(".yaml") || path.ends_with(".yml"))
        {
            for (old, new) in REMOVED {
                let Some(text) = std::str::from_utf8(&content.0).ok().filter(|text| text.contains(old))
                else {
                    continue;
                };
                if !self.closed || self.used.contains(&(old, new)) {
                    content.0 = text.replace(old, new).into_bytes();
                    self.used.insert((old, new));
                }
            }
        }
    }
}
