//! What the gate decides from.

use upgauge_model::plan::RunPlan;
use upgauge_model::result::CaseResult;

use super::outcome::{Category, Cause};

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub shards: Vec<Shard>,
    /// The files and folders that could not be used. Each closes the gate.
    pub problems: Vec<Cause>,
    /// The cases of earlier runs, if a comparison was asked for.
    pub baseline: Option<Vec<CaseResult>>,
    pub warnings: Vec<String>,
}

/// One run folder.
#[derive(Clone, Debug)]
pub struct Shard {
    pub plan: RunPlan,
    /// What is there for the cases that the plan gives to this shard.
    pub recordings: Vec<Recorded>,
}

#[derive(Clone, Debug)]
pub struct Recorded {
    /// The place of its case in the plan.
    pub planned: usize,
    pub folder: String,
    pub found: Found,
}

#[derive(Clone, Debug)]
pub enum Found {
    Judged(Box<CaseResult>),
    Missing,
    /// With the cause.
    Corrupt(String),
}

impl Cause {
    /// A cause that is not about one case.
    pub fn general(category: Category, subject: impl ToString, message: impl ToString) -> Self {
        Self { category, subject: subject.to_string(), message: message.to_string(), case: None }
    }
}
