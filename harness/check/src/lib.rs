//! Turns a recording into measurements and verdicts.

use upgauge_model::recording::Recording;
use upgauge_model::result::{self, CaseResult};

/// Judges a case from its recording alone.
pub fn judge(recording: &Recording) -> CaseResult {
    let spec = &recording.header.spec;
    CaseResult {
        format: result::FORMAT,
        scenario: spec.scenario.clone(),
        case: spec.case.clone(),
        reason: Some("no check was judged".to_owned()),
        ..CaseResult::default()
    }
}
