//! What rendering a release's old and new chart showed of the user's values. It has their paths alone.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseValues {
    /// `namespace/name`.
    pub release: String,
    /// How many single values the user sets.
    pub set: usize,
    /// For how many of them the renders ran out.
    pub untested: usize,
    pub ignored: Vec<IgnoredValue>,
    /// Why none was tested.
    pub error: Option<String>,
}

/// A value without which the new chart renders the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoredValue {
    /// As `--set` spells it.
    pub path: String,
    /// Under the old chart.
    pub had_effect: bool,
    /// What it did to the objects is no longer done.
    pub objects_differ: bool,
    /// A few of those objects, as `Kind/name`, each with a field or none.
    pub differences: Vec<(String, String)>,
    /// It belongs to a feature that the user has switched off, or only repeats a default.
    pub dormant: bool,
}
