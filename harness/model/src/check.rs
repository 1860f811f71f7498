//! What a case is judged by. A recording carries this, so that it can be judged with nothing else.

pub mod defaults;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use upgauge_kube::selector::Selector;

use crate::Seconds;
use crate::policy::FindingWaiver;
use crate::predicate::Predicate;

/// A case's identity, checks and expectation. Every time in it is already scaled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CaseSpec {
    pub scenario: String,
    pub case: String,
    pub description: String,
    pub parameters: BTreeMap<String, String>,
    pub time_scale: f64,
    pub moments: Vec<Moment>,
    pub checks: Vec<Check>,
    /// The checks that a control must fail, and no others. Empty for a case that must pass.
    pub fails: Vec<String>,
    /// Text that the message or the diagnosis of one of a control's failures must contain.
    pub because: Option<String>,
    /// A warning fails the case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fail_on_warning: bool,
    /// The findings of default checks that are accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<FindingWaiver>,
    /// Where the repository writes an object, by `Kind/namespace/name`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: BTreeMap<String, Place>,
    /// With a file's path after it, the address at which a browser shows that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// From the repository's top.
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
}

/// A moment that is found in the recording afterwards. Steps name moments too, while they run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Moment {
    pub name: String,
    /// With several objects, the moment is that of the last one.
    pub subject: Subject,
    /// Only what happens from this moment on counts. If `becomes` is true already, it is this moment.
    pub since: Option<String>,
    pub trigger: Trigger,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Trigger {
    /// The value at this JSON pointer first differs from what it was.
    Changes(String),
    Becomes(Predicate),
}

/// The objects that a predicate is put to, and the single objects that its CEL may refer to by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub objects: Selector,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub with: BTreeMap<String, Selector>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub name: String,
    /// A failure is reported as `warn` and leaves the case passing.
    #[serde(default)]
    pub warn: bool,
    #[serde(default)]
    pub window: Window,
    pub rule: Rule,
}

/// The part of the recording that a check looks at, between two named moments. It defaults to everything
/// from the first step to the end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub since: Option<String>,
    pub until: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Rule {
    Hold(HoldRule),
    Latency(LatencyRule),
    State(StateRule),
    Unchanged(UnchangedRule),
    Count(CountRule),
    Default(defaults::DefaultRule),
    /// A default check that is not among [`defaults::DefaultCheck::ALL`], by its name.
    Registered {
        check: String,
    },
}

impl Rule {
    /// The default check of this name. The first ten are recorded as they always were.
    pub fn default_check(name: &str, canary: bool) -> Self {
        match defaults::DefaultCheck::ALL.into_iter().find(|check| check.name() == name) {
            Some(check) => Self::Default(defaults::DefaultRule { check, canary }),
            None => Self::Registered { check: name.to_owned() },
        }
    }

    /// The name of a default check, and whether it may rely on canaries.
    pub fn as_default(&self) -> Option<(&str, bool)> {
        match self {
            Self::Default(rule) => Some((rule.check.name(), rule.canary)),
            Self::Registered { check } => Some((check, false)),
            _ => None,
        }
    }
}

/// Inclusive limits, of which at least one is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldRule {
    /// HelmReleases. Each is measured on its own and must be within the bounds.
    pub releases: Selector,
    /// Only holds on the helm-controller Deployment of this name.
    pub controller: Option<String>,
    pub measure: HoldMeasure,
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HoldMeasure {
    /// Seconds.
    Longest,
    /// Seconds.
    Total,
    /// Seconds from the start of the first Helm action's hold to the end of the last one's.
    Span,
    /// The percentage of time for which the release held a worker, over whole attempt-and-retry cycles.
    DutyCycle,
    /// The percentage of a controller's worker time that the selected releases took together.
    Occupancy,
    /// The longest time, in seconds, for which the release was due and every worker was taken.
    Queueing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatencyRule {
    /// The latency starts at the latest of these moments.
    pub from: Vec<String>,
    pub to: String,
    pub bounds: Bounds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateRule {
    pub subject: Subject,
    pub mode: StateMode,
    pub predicate: Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StateMode {
    /// Every object comes to satisfy the predicate and stays so to the window's end; with `within`, no
    /// later than that after the window's start.
    Eventually {
        within: Option<Seconds>,
    },
    Always,
    Never,
}

/// Objects that exist at the window's start keep their UID, and their values at these JSON pointers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnchangedRule {
    pub objects: Selector,
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountRule {
    pub what: Counted,
    /// Makes the count a rate: so many in this much measured time.
    pub per: Option<Seconds>,
    pub bounds: Bounds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Counted {
    /// Helm actions that start in the window. An empty list of actions or outcomes means any.
    Actions { releases: Selector, actions: Vec<HelmAction>, outcomes: Vec<Outcome> },
    /// Helm revisions that are created in the window.
    Revisions { releases: Selector },
    /// Successful writes in the audit log. Each writer is counted on its own and must be within the bounds.
    #[serde(rename_all = "camelCase")]
    Writes {
        objects: Option<Selector>,
        /// A user name, in which `*` stands for anything.
        writer: Option<String>,
        /// An empty list means any.
        verbs: Vec<String>,
        /// Only writes that left the resourceVersion as it was.
        no_op: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HelmAction {
    Install,
    Upgrade,
    Rollback,
    Uninstall,
    Test,
    /// Clearing the pending state that a killed controller left.
    Unlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Succeeded,
    /// Failed before its timeout. As a filter in a count, it includes `timeout`.
    Failed,
    /// Failed after its whole timeout, whatever the message says.
    Timeout,
    /// Its controller went away first.
    Interrupted,
    /// Still under way when the recording ended.
    Unfinished,
}
