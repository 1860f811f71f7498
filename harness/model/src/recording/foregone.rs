//! A wait that ended before Flux had come to rest, because what would follow was certain.

use serde::{Deserialize, Serialize};
use upgauge_kube::object::Key;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Foregone {
    /// The HelmRelease or Kustomization that was still at work.
    pub object: Key,
    pub fate: Fate,
    /// What made that certain.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    /// It would wait until its timeout.
    Timeout,
    /// It would make revisions for ever.
    Loop,
}
