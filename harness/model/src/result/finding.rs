//! What a default check reports of one object.

use serde::{Deserialize, Serialize};

use super::{Cause, ObjectChange, Verdict};

/// One thing that is wrong with one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Finding {
    /// `Kind/namespace/name`.
    pub object: String,
    /// `fail`, `warn`, or `inconclusive` where the recording cannot carry it.
    pub verdict: Verdict,
    /// The rest of a sentence that starts with the object.
    pub message: String,
    /// A JSON pointer into the object.
    pub field: Option<String>,
    /// Never a Secret's value.
    pub old: Option<String>,
    pub new: Option<String>,
    pub remedy: String,
    /// What follows from it for other objects.
    pub consequences: Vec<Cause>,
    pub already_broken: bool,
    /// The HelmRelease or Kustomization that the object is or belongs to, as `Kind/namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// The change that the API server refused, if the message quotes such an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<ObjectChange>,
    /// From the repository's top, at the new ref: where the object is written, or else its release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}
