//! The release gate: one decision from many runs.

mod baseline;
mod category;
mod evidence;
mod outcome;
mod planned;
mod policy;

use std::cmp::Reverse;

pub use self::evidence::{Evidence, Found, Recorded, Shard};
pub use self::outcome::{Case, Category, Cause, Comparison, Decision, FORMAT, Gate, Waiver, WaiverState};
pub use self::policy::Policy;
use self::policy::{account, fits};

pub fn decide(evidence: Evidence, policy: &Policy) -> Gate {
    let Evidence { shards, problems: mut causes, baseline, mut warnings } = evidence;
    let (mut cases, lost) = planned::cases(shards);
    causes.extend(lost);
    for (index, case) in cases.iter_mut().enumerate() {
        category::assign(case, policy);
        if case.category.closes() {
            let (subject, message) = (case.label(), case.reason.clone().unwrap_or_default());
            causes.push(Cause { category: case.category, subject, message, case: Some(index) });
        }
    }
    causes.extend(unmet(&cases, policy));
    causes.sort_by_key(|cause| Reverse(cause.category));

    if let Some(earlier) = baseline {
        warnings.extend(baseline::compare(&mut cases, &earlier));
    }
    if policy.allow_stand_in
        && cases.iter().filter_map(|case| case.result.as_ref()).any(category::on_stand_in)
    {
        warnings
            .push("evidence from the stand-in helm-controller was allowed; it is not upstream's".to_owned());
    }
    let waivers: Vec<Waiver> = policy.waivers.iter().map(|waiver| account(waiver, &cases, policy)).collect();
    for waiver in waivers.iter().filter(|waiver| waiver.state == WaiverState::Expired) {
        let Waiver { scenario, case, check, expires, .. } = waiver;
        warnings.push(format!("the waiver of {check} in {scenario}/{case} expired after {expires}"));
    }

    let mut gate = Gate {
        format: FORMAT,
        decision: if causes.is_empty() { Decision::Open } else { Decision::Closed },
        exit_code: 0,
        date: policy.today.to_string(),
        allow_stand_in: policy.allow_stand_in,
        fail_on_warning: policy.fail_on_warning,
        causes,
        warnings,
        cases,
        waivers,
    };
    gate.exit_code = gate.exit().code();
    gate
}

/// What the runs should have planned, and did not.
fn unmet(cases: &[Case], policy: &Policy) -> Vec<Cause> {
    let absent = policy.required.iter().filter(|pattern| !cases.iter().any(|case| fits(pattern, case)));
    let mut causes: Vec<Cause> = absent
        .map(|pattern| {
            Cause::general(Category::NotMeasured, pattern, "it is required, and no run planned it")
        })
        .collect();
    if cases.iter().all(|case| case.control) {
        let message = match cases {
            [] => "there are no cases",
            _ => "every case is a control, so nothing shows that an upgrade works",
        };
        causes.push(Cause::general(Category::NotMeasured, "the runs", message));
    }
    causes
}
