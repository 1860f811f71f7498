//! `gate.json`: the decision, its causes, and the evidence for both.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use upgauge_model::result::{CaseResult, Exit};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub format: u32,
    pub decision: Decision,
    pub exit_code: u8,
    /// The day by which waivers were judged, as `YYYY-MM-DD` in UTC.
    pub date: String,
    pub allow_stand_in: bool,
    #[serde(default)]
    pub fail_on_warning: bool,
    /// Why the gate is closed, the gravest first. It is open exactly when there are none.
    pub causes: Vec<Cause>,
    /// What deserves a look but does not close the gate, such as a measure that got worse.
    pub warnings: Vec<String>,
    /// Every planned case, present or not.
    pub cases: Vec<Case>,
    /// Every waiver that was given, whatever became of it.
    pub waivers: Vec<Waiver>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Open,
    #[default]
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub category: Category,
    /// A case's label, a shard, a file or the whole run.
    pub subject: String,
    /// It may have several lines.
    pub message: String,
    /// The place in [`Gate::cases`] of the case that it is about, if it is about one.
    pub case: Option<usize>,
}

/// The variants are in rising gravity. All but the first two close the gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    AsExpected,
    /// As expected, but for failures that waivers cover.
    Waived,
    /// Missing, skipped, cut short, inconclusive, or run on the stand-in.
    #[default]
    NotMeasured,
    HarnessError,
    /// Every failure in it was there before the upgrade.
    AlreadyBroken,
    /// A control did not fail as it must, so the checks cannot be trusted to see what it stands for.
    ControlPassed,
    Regression,
    InvalidInput,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub scenario: String,
    pub case: String,
    pub cluster: String,
    pub parameters: BTreeMap<String, String>,
    pub control: bool,
    pub category: Category,
    /// Why it is not simply as expected.
    pub reason: Option<String>,
    /// Where its recording is, or should be; unset if its shard is missing.
    pub folder: Option<String>,
    /// Judged again from the recording; unset if there is none that counts.
    pub result: Option<CaseResult>,
    /// The waivers that cover a failure in it, by check name.
    pub waivers: BTreeMap<String, Waiver>,
    /// By check name, for the checks that comparable earlier runs measured too.
    pub baseline: BTreeMap<String, Comparison>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    pub scenario: String,
    pub case: String,
    pub check: String,
    /// The cluster and the parameters that it is limited to.
    pub only: BTreeMap<String, String>,
    pub reason: String,
    /// The last day on which it holds, as `YYYY-MM-DD`.
    pub expires: String,
    pub state: WaiverState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaiverState {
    Applied,
    Unused,
    Expired,
}

/// A measure beside the same measure in earlier runs, all in the check's unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub runs: usize,
    pub median: f64,
    /// How far from the median a measure may be by chance.
    pub noise: f64,
    /// The measure less the median.
    pub change: f64,
    /// It moved towards a limit by more than the noise.
    pub worse: bool,
}

impl Gate {
    pub fn exit(&self) -> Exit {
        self.causes.iter().map(|cause| cause.category.exit()).max().unwrap_or(Exit::AsExpected)
    }
}

impl Category {
    pub fn exit(self) -> Exit {
        match self {
            Self::AsExpected | Self::Waived => Exit::AsExpected,
            Self::NotMeasured => Exit::Inconclusive,
            Self::HarnessError => Exit::Broke,
            Self::AlreadyBroken | Self::ControlPassed | Self::Regression => Exit::Failed,
            Self::InvalidInput => Exit::InvalidInput,
        }
    }

    pub fn closes(self) -> bool {
        self.exit() != Exit::AsExpected
    }
}

impl Case {
    /// `worker-hold/sync-first cluster=local from=1.1.0 to=1.3.0`, which tells it from every other.
    pub fn label(&self) -> String {
        let terms = self.parameters.iter().map(|(key, value)| format!(" {key}={value}"));
        format!("{}/{} cluster={}{}", self.scenario, self.case, self.cluster, terms.collect::<String>())
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Closed => "closed",
        })
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::AsExpected => "as expected",
            Self::Waived => "waived",
            Self::NotMeasured => "not measured",
            Self::HarnessError => "harness error",
            Self::AlreadyBroken => "already broken",
            Self::ControlPassed => "control passed",
            Self::Regression => "regression",
            Self::InvalidInput => "invalid input",
        })
    }
}

impl fmt::Display for WaiverState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Applied => "applied",
            Self::Unused => "unused",
            Self::Expired => "expired",
        })
    }
}
