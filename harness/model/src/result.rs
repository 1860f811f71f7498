//! `result.json`: what was concluded from a recording. Times are measured seconds from the case's start.

mod changes;
mod finding;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::changes::{
    Availability, Change, Changes, FieldChange, ImageChange, ObjectChange, ReleaseChanges, Restart,
};
pub use self::finding::Finding;
use crate::Seconds;
use crate::check::{HelmAction, Outcome};
use crate::component::Component;
use crate::plan::Assumption;
use crate::recording::Ending;

pub const FILE: &str = "result.json";
pub const FORMAT: u32 = 1;

/// The old version came from a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    /// RFC 3339.
    pub taken_at: String,
    /// How much of the recording is that of the run that made the snapshot.
    pub seconds: Seconds,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CaseResult {
    pub format: u32,
    pub scenario: String,
    pub case: String,
    pub description: String,
    pub parameters: BTreeMap<String, String>,
    pub verdict: Verdict,
    /// A case that passed, or a control that failed exactly as it must.
    pub as_expected: bool,
    /// The checks that a control must fail; empty for any other case.
    pub must_fail: Vec<String>,
    /// Why it is not as expected, in one sentence.
    pub reason: Option<String>,
    /// Unset for a recording that was cut short.
    pub ending: Option<Ending>,
    pub time_scale: f64,
    pub cluster: String,
    pub started_at: String,
    pub seconds: Seconds,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Restored>,
    /// The words of a command that runs this case again.
    pub command: Vec<String>,
    pub components: Vec<Component>,
    /// What was assumed, disarmed and scaled, in that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumption>,
    /// What this upgrade has that the run could not try.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_tested: Vec<String>,
    pub checks: Vec<CheckResult>,
    /// Of an upgrade that began, and is judged by default checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// With a finding's `file` after it, the address at which a browser shows that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_url: Option<String>,
    /// In the order of their start.
    pub holds: Vec<Hold>,
    pub queued: Vec<Queued>,
    /// The number of workers, by controller.
    pub workers: BTreeMap<String, u32>,
    /// The named moments that came, in order.
    pub moments: Vec<NamedMoment>,
    /// Every change in a condition that one of the case's `state` checks looks at.
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Inconclusive,
    /// Of a check only; the case still passes.
    Warn,
    /// Of a default check with no subject; the case still passes.
    NotApplicable,
    /// Of a case only.
    Skipped,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
            Self::Warn => "warn",
            Self::NotApplicable => "not-applicable",
            Self::Skipped => "skipped",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckResult {
    pub name: String,
    pub verdict: Verdict,
    pub measured: Option<f64>,
    /// The upper limit.
    pub budget: Option<f64>,
    /// The lower limit.
    pub minimum: Option<f64>,
    /// `s`, `%`, or what was counted; empty for a check that measures nothing.
    pub unit: String,
    pub message: String,
    /// What was measured had not ended, so the true figure is at least `measured`.
    pub lower_bound: bool,
    /// The figure in production time, where the time scale is not 1. It never decides the verdict.
    pub projection: Option<Projection>,
    /// The start and the end of what the check looked at.
    pub window: Option<(Seconds, Seconds)>,
    /// The release that the figure is about, as `namespace/name`.
    pub release: Option<String>,
    /// For a `hold` check: from the start of that release's first long hold to the end of its last.
    pub span: Option<Span>,
    /// For a failure: the chain from the subject down to the deepest object that has an error.
    pub causes: Vec<Cause>,
    /// The subject was failing in this way before the last `deploy` began.
    pub already_broken: bool,
    /// Of a default check: what a pass means.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Of a default check that failed or warned: what is usually done about it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub advice: String,
    /// All that a default check found, the worst first. The message spells out only the first few.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// What it found besides, and a waiver kept from deciding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    pub seconds: Seconds,
    /// How far off it may be, because Flux polls every 5 s whatever the scale.
    pub error: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub seconds: Seconds,
    /// In production time, with only the waiting scaled.
    pub projected: Seconds,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// `Kind/namespace/name`.
    pub object: String,
    /// What that object says of itself.
    pub detail: String,
}

/// One reconcile of one release, from taking a worker to freeing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    /// `namespace/name`.
    pub release: String,
    pub controller: String,
    pub start: Seconds,
    pub seconds: Seconds,
    pub finished: bool,
    /// The first Helm action in it other than an unlock; unset if it ran none.
    pub action: Option<HelmAction>,
    /// That action's outcome; for a hold that did not finish, `interrupted` or `unfinished`.
    pub outcome: Option<Outcome>,
    /// Every Helm action in it, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

/// One Helm action within a hold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub action: HelmAction,
    pub start: Seconds,
    pub seconds: Seconds,
    pub timeout: Option<Seconds>,
    pub outcome: Outcome,
}

impl Attempt {
    pub fn end(&self) -> Seconds {
        self.start + self.seconds
    }
}

impl Hold {
    pub fn end(&self) -> Seconds {
        self.start + self.seconds
    }
}

/// A time for which a release was due while every worker of its controller was taken. Moments at which a
/// worker was free are left out of `seconds`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub release: String,
    pub controller: String,
    pub start: Seconds,
    pub seconds: Seconds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedMoment {
    pub name: String,
    pub at: Seconds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub at: Seconds,
    pub object: String,
    pub condition: String,
    pub status: String,
    pub message: String,
}

/// How a command ends. The variants are in rising precedence, so `max` combines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    AsExpected,
    Inconclusive,
    Broke,
    Failed,
    InvalidInput,
    Interrupted,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::AsExpected => 0,
            Self::Failed => 1,
            Self::InvalidInput => 2,
            Self::Inconclusive => 3,
            Self::Broke => 4,
            Self::Interrupted => 130,
        }
    }
}

impl CaseResult {
    /// How long this run took, without what a snapshot spared it.
    pub fn took(&self) -> Seconds {
        self.seconds - self.restored.as_ref().map_or(0.0, |it| it.seconds)
    }

    pub fn is_control(&self) -> bool {
        !self.must_fail.is_empty()
    }

    pub fn exit(&self) -> Exit {
        let expected = |check: &CheckResult| self.must_fail.contains(&check.name);
        // A check that a control must fail and that passed is as decided as one that failed unbidden.
        let surprise = self.checks.iter().any(|check| match check.verdict {
            Verdict::Fail => !expected(check),
            Verdict::Pass | Verdict::Warn => expected(check),
            _ => false,
        });
        let undecided = self.checks.iter().any(|check| check.verdict == Verdict::Inconclusive);
        match &self.ending {
            Some(Ending::Interrupted) => Exit::Interrupted,
            _ if self.as_expected => Exit::AsExpected,
            _ if surprise => Exit::Failed,
            Some(Ending::Broke(_)) => Exit::Broke,
            Some(Ending::Completed) if !undecided && self.verdict != Verdict::Inconclusive => Exit::Failed,
            _ => Exit::Inconclusive,
        }
    }
}
