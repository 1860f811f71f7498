//! Puts a check of any kind to the measurements.

mod bounds;
mod count;
mod figures;
mod hold;
mod latency;
mod slowness;
mod state;
mod unchanged;
mod writes;

use upgauge_model::check::{Check, Rule};
use upgauge_model::result::CheckResult;

pub use self::state::transitions;
use crate::defaults;
use crate::evidence::Evidence;
use crate::history::release;
use crate::verdict::{self, Conclusion, Reading};

pub fn judge(evidence: &Evidence, check: &Check) -> CheckResult {
    let (window, edge_gap) = match evidence.moments.window(&check.window) {
        Ok(window) => window,
        Err(why) => {
            return CheckResult {
                name: check.name.clone(),
                message: why.to_string(),
                description: defaults::description(check),
                ..CheckResult::default()
            };
        }
    };
    let found = match &check.rule {
        Rule::Hold(rule) => hold::judge(evidence, rule, window),
        Rule::Latency(rule) => latency::judge(evidence, rule, window),
        Rule::State(rule) => state::judge(evidence, rule, window),
        Rule::Unchanged(rule) => unchanged::judge(evidence, rule, window),
        Rule::Count(rule) => count::judge(evidence, rule, window),
        Rule::Default(_) | Rule::Registered { .. } => {
            return defaults::judge(evidence, check, window, edge_gap);
        }
    };
    let mut reading = found.unwrap_or_else(|why| Reading {
        conclusion: Conclusion::Undecided(why.to_string()),
        ..Reading::default()
    });
    reading.gap = reading.gap.or(edge_gap);
    if let Some((key, _)) = reading.blamed.as_ref().filter(|(key, _)| release::is_release(key)) {
        reading.result.release.get_or_insert_with(|| release::name(key));
    }
    verdict::decide(evidence, check, window, reading)
}
