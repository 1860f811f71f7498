//! The API versions that Flux 2.8 no longer serves.

use crate::flux::{HELM_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP};

/// Each group, its removed versions, the one that is served, and the kinds for which that is another.
const REMOVED: [(&str, &[&str], &str, &str); 5] = [
    (HELM_GROUP, &["v2alpha1", "v2beta1", "v2beta2"], "v2", ""),
    (KUSTOMIZE_GROUP, &["v1alpha1", "v1beta1", "v1beta2"], "v1", ""),
    (SOURCE_GROUP, &["v1alpha1", "v1beta1", "v1beta2"], "v1", ""),
    ("image.toolkit.fluxcd.io", &["v1alpha1", "v1alpha2", "v1beta1"], "v1", ""),
    ("notification.toolkit.fluxcd.io", &["v1alpha1", "v1beta1"], "v1beta3", " (v1 for a Receiver)"),
];

/// An `apiVersion`, and the one to write in its place.
pub struct RemovedApi {
    pub removed: String,
    pub served: String,
    /// Words to follow `served`. Empty if that holds for every kind of the group.
    pub exception: &'static str,
}

pub fn all() -> impl Iterator<Item = RemovedApi> {
    REMOVED.into_iter().flat_map(|(group, versions, served, exception)| {
        versions.iter().map(move |version| RemovedApi {
            removed: format!("{group}/{version}"),
            served: format!("{group}/{served}"),
            exception,
        })
    })
}

pub fn find(api_version: &str) -> Option<RemovedApi> {
    all().find(|api| api.removed == api_version)
}
