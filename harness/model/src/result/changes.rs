//! What an upgrade changed in the cluster, and what followed for pods and Services. It decides no verdict.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Seconds;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Changes {
    /// The cluster is compared at these two times.
    pub window: (Seconds, Seconds),
    /// Why something may be missing.
    pub doubt: Option<String>,
    /// Those in which anything changed, by name.
    pub releases: Vec<ReleaseChanges>,
    /// How many others there are.
    pub unchanged_releases: usize,
}

/// One HelmRelease or Kustomization, and what it applies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReleaseChanges {
    /// `Kind/namespace/name`, or empty for the objects that name neither as theirs.
    pub release: String,
    /// The deployed chart as `name version`, before and after.
    pub old_chart: Option<String>,
    pub new_chart: Option<String>,
    /// A version that was tried, and is not the deployed one.
    pub attempted_version: Option<String>,
    /// It is there at the end, and not Ready.
    pub unready: bool,
    pub objects: Vec<ObjectChange>,
    /// Objects in which only the labels that state a version changed.
    pub relabelled: usize,
    pub unchanged: usize,
    pub images: Vec<ImageChange>,
    pub restarts: Vec<Restart>,
    pub services: Vec<Availability>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ObjectChange {
    /// `Kind/namespace/name`.
    pub object: String,
    pub change: Change,
    /// None for an object that is not there at both times.
    pub fields: Vec<FieldChange>,
    /// How many more fields differ than are listed.
    pub more_fields: usize,
    /// As in [`super::Finding`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// In the order in which they are reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// The API server would not change it. The new values are those of a fresh install.
    Refused,
    Removed,
    /// Deleted, and made again under its name.
    Replaced,
    Added,
    #[default]
    Changed,
    /// Made and deleted on the way, as hooks are.
    Temporary,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Refused => "refused",
            Self::Removed => "removed",
            Self::Replaced => "replaced",
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Temporary => "temporary",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FieldChange {
    /// Such as `spec.template.spec.containers[main].image`.
    pub path: String,
    /// Each starts with `-` for the old value, `+` for the new, a space for both, or `…` for what is left out.
    /// Never a Secret's value.
    pub diff: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ImageChange {
    /// `Kind/namespace/name`.
    pub workload: String,
    pub container: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The pods of a workload that lost any, or whose template changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Restart {
    /// `Kind/namespace/name`.
    pub workload: String,
    /// How many it had before.
    pub pods: usize,
    /// The names of those among them that were stopped.
    pub stopped: Vec<String>,
    /// The names of those that it has at the end, and did not have before.
    pub started: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Availability {
    /// `Service/namespace/name`.
    pub service: String,
    /// From each time on, how many ready pods were behind it. The first is the window's start.
    pub ready: Vec<(Seconds, usize)>,
    /// The Service is in the cluster at only one of the two times, so having no pod is no outage.
    pub added: bool,
    pub removed: bool,
}

impl Availability {
    /// From when to when it had no ready pod, after having had one. The last may have no end.
    pub fn outages(&self) -> Vec<(Seconds, Option<Seconds>)> {
        let steps = self.ready.iter().enumerate().skip(1).filter(|(_, (_, ready))| *ready == 0);
        let all = steps.map(|(index, (from, _))| (*from, self.ready.get(index + 1).map(|(until, _)| *until)));
        all.filter(|(_, until)| until.is_some() || !self.removed).collect()
    }
}
