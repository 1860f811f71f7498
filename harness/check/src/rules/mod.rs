//! Puts a check to the measurements, and then asks whether the recording can carry the answer.

mod bounds;
mod count;
mod figures;
mod hold;
mod latency;
mod slowness;
mod state;
mod unchanged;
mod writes;

use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::check::{Check, Rule};
use upgauge_model::result::{CheckResult, Verdict};

pub use self::bounds::{amount, plural};
pub use self::state::transitions;
use crate::history::{History, Need, release};
use crate::holds::Holds;
use crate::holds::queue::Queue;
use crate::interval::Interval;
use crate::moments::Moments;
use crate::{defaults, diagnosis};

pub struct Evidence<'a> {
    pub history: &'a History<'a>,
    pub holds: &'a Holds,
    pub queue: &'a Queue,
    pub moments: &'a Moments,
    pub scale: f64,
    /// Why nothing in the run can be judged.
    pub invalid: Option<String>,
    /// Why nothing in it can pass.
    pub incomplete: Option<String>,
}

/// What a rule found, taking the recording at its word.
#[derive(Default)]
struct Finding {
    standing: Standing,
    /// The figures and the message.
    result: CheckResult,
    /// A gap in a source that the rule used.
    gap: Option<String>,
    /// Where it looked, if that is not the check's window.
    looked: Option<Interval>,
    /// Whether a slow machine could cause the violation.
    timed: bool,
    /// The object to diagnose, and as of when.
    blamed: Option<(Key, Seconds)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Standing {
    Kept,
    Broken(Proof),
    Undecided(String),
}

impl Default for Standing {
    fn default() -> Self {
        Self::Undecided("nothing was measured".to_owned())
    }
}

/// What a violation rests on, which decides what it survives.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Proof {
    /// It was seen, and nothing unseen can undo it.
    Seen,
    /// Something had not happened in time. A gap may hide that it had.
    Overdue,
    /// It takes the whole window, with no gap, of a run that completed.
    Whole,
}

pub fn judge(evidence: &Evidence, check: &Check) -> CheckResult {
    let (window, edge_gap) = match evidence.moments.window(&check.window) {
        Ok(window) => window,
        Err(why) => return CheckResult { name: check.name.clone(), message: why, ..CheckResult::default() },
    };
    let found = match &check.rule {
        Rule::Hold(rule) => hold::judge(evidence, rule, window),
        Rule::Latency(rule) => latency::judge(evidence, rule, window),
        Rule::State(rule) => state::judge(evidence, rule, window),
        Rule::Unchanged(rule) => unchanged::judge(evidence, rule, window),
        Rule::Count(rule) => count::judge(evidence, rule, window),
        Rule::Default(rule) => return defaults::judge(evidence, check, rule, window, edge_gap),
    };
    let mut finding =
        found.unwrap_or_else(|why| Finding { standing: Standing::Undecided(why), ..Finding::default() });
    finding.gap = finding.gap.or(edge_gap);
    let looked = finding.looked.unwrap_or(window);
    let doubt = doubt(evidence, &finding, looked);

    let mut result = finding.result;
    result.name = check.name.clone();
    result.window = Some((looked.start, looked.end));
    result.projection = result.projection.filter(|_| evidence.scale != 1.0);
    if let Some((key, _)) = finding.blamed.as_ref().filter(|(key, _)| release::is_release(key)) {
        result.release.get_or_insert_with(|| release::name(key));
    }
    result.verdict = match (doubt, finding.standing) {
        (Some(why), _) | (None, Standing::Undecided(why)) => {
            let seen = std::mem::take(&mut result.message);
            result.message = if seen.is_empty() { why } else { format!("{why}; as recorded, {seen}") };
            Verdict::Inconclusive
        }
        (None, Standing::Kept) => Verdict::Pass,
        (None, Standing::Broken(_)) if check.warn => Verdict::Warn,
        (None, Standing::Broken(_)) => Verdict::Fail,
    };
    if matches!(result.verdict, Verdict::Fail | Verdict::Warn) {
        let chain = |(key, at): &(Key, Seconds)| diagnosis::causes(&evidence.history.objects, key, *at);
        result.causes.extend(finding.blamed.iter().flat_map(chain));
    } else {
        result.causes.clear();
        result.already_broken = false;
    }
    result
}

/// Why the finding cannot stand as a verdict.
fn doubt(evidence: &Evidence, finding: &Finding, looked: Interval) -> Option<String> {
    let stalled = evidence.history.gap([Need::Recorder], looked);
    let (gap, incomplete) = (finding.gap.clone(), evidence.incomplete.clone());
    evidence.invalid.clone().or(match finding.standing {
        Standing::Kept | Standing::Broken(Proof::Whole) => stalled.or(gap).or(incomplete),
        Standing::Broken(Proof::Overdue) => stalled.or(gap),
        Standing::Broken(Proof::Seen) => stalled.filter(|_| finding.timed),
        Standing::Undecided(_) => None,
    })
}
