//! What the language needs to know of the default checks, which are defined beside the code that judges them.

use crate::check::defaults::{DefaultCheck, UPGRADE};
use crate::check::{Check, Rule, Window};
use crate::plan::Action;

/// All that is known of a default check without judging anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CheckDefinition {
    pub name: &'static str,
    /// What a pass means, as one sentence.
    pub description: &'static str,
    /// Unset if it can only warn, or leave the run inconclusive.
    pub fails_when: Option<&'static str>,
    pub warns_when: Option<&'static str>,
    /// What to do about a finding that brings no remedy of its own.
    pub advice: &'static str,
    /// The moment of an upgrade from which it looks.
    pub since: &'static str,
    /// Why a recording that was made with reads alone cannot answer it.
    pub not_in_observe: Option<&'static str>,
    /// What is done to the cluster for its sake. Its message ends with this.
    pub touches_cluster: Option<&'static str>,
    /// Runs just before its window.
    pub record_before: Option<&'static RecordStep>,
    /// Runs last in its window.
    pub record_at_end: Option<&'static RecordStep>,
}

/// A step that only adds to the recording.
#[derive(Debug, PartialEq)]
pub struct RecordStep {
    pub title: &'static str,
    pub action: Action,
}

impl RecordStep {
    pub const CRDS: &Self = &Self { title: "record the charts' CRDs", action: Action::RecordCrds };
}

impl CheckDefinition {
    /// Most checks look from the start of the upgrade, and need no more than the watches record.
    pub const USUAL: Self = Self {
        name: "",
        description: "",
        fails_when: None,
        warns_when: None,
        advice: "",
        since: UPGRADE,
        not_in_observe: None,
        touches_cluster: None,
        record_before: None,
        record_at_end: None,
    };

    /// The check from its usual moment to this one, or to the end.
    pub fn check(&self, until: Option<&str>) -> Check {
        Check {
            name: self.name.to_owned(),
            warn: false,
            window: Window { since: Some(self.since.to_owned()), until: until.map(str::to_owned) },
            rule: Rule::default_check(self.name, false),
        }
    }

    /// As much of one of the first ten as a library that was given no checks needs.
    pub(super) fn released(check: DefaultCheck) -> Self {
        let record = (check == DefaultCheck::CrdsMatch).then_some(RecordStep::CRDS);
        let (name, fails_when) = (check.name(), check.can_fail().then_some(""));
        Self { name, fails_when, record_before: record, record_at_end: record, ..Self::USUAL }
    }
}
