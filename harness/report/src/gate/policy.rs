//! What the user asks of the gate, and what became of each waiver.

use jiff::civil::Date;
use upgauge_model::policy::{self, CasePattern};

use super::outcome::{Case, Waiver, WaiverState};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub required: Vec<CasePattern>,
    pub waivers: Vec<policy::Waiver>,
    pub allow_stand_in: bool,
    /// A check that warns counts as one that failed, except in a control.
    pub fail_on_warning: bool,
    pub today: Date,
}

impl Policy {
    pub(super) fn in_force(&self, waiver: &policy::Waiver) -> bool {
        self.today <= waiver.expires
    }
}

pub fn fits(pattern: &CasePattern, case: &Case) -> bool {
    pattern.matches(&case.scenario, &case.case, &case.cluster, &case.parameters)
}

pub fn account(waiver: &policy::Waiver, cases: &[Case], policy: &Policy) -> Waiver {
    let applied = listed(waiver, WaiverState::Applied);
    match () {
        () if cases.iter().any(|case| case.waivers.get(&waiver.check) == Some(&applied)) => applied,
        () if policy.in_force(waiver) => listed(waiver, WaiverState::Unused),
        () => listed(waiver, WaiverState::Expired),
    }
}

pub fn listed(waiver: &policy::Waiver, state: WaiverState) -> Waiver {
    Waiver {
        scenario: waiver.pattern.scenario.clone(),
        case: waiver.pattern.case.clone(),
        check: waiver.check.clone(),
        only: waiver.pattern.terms.clone(),
        reason: waiver.reason.clone(),
        expires: waiver.expires.to_string(),
        state,
    }
}
