//! The one rule that makes a verdict of what a check read: whether the recording can carry it.

use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::check::Check;
use upgauge_model::result::{CheckResult, Verdict};

use crate::diagnosis;
use crate::evidence::Evidence;
use crate::history::Need;
use crate::interval::Interval;

/// What a check found, taking the recording at its word.
#[derive(Default)]
pub struct Reading {
    pub conclusion: Conclusion,
    /// The figures and the message.
    pub result: CheckResult,
    /// A gap in a source that the check used.
    pub gap: Option<String>,
    /// Where it looked, if that is not the check's window.
    pub looked: Option<Interval>,
    /// Whether a slow machine could cause the violation.
    pub timed: bool,
    /// The object to diagnose, and as of when.
    pub blamed: Option<(Key, Seconds)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Conclusion {
    Kept,
    NotApplicable,
    Risky,
    Broken(Proof),
    Undecided(String),
}

impl Default for Conclusion {
    fn default() -> Self {
        Self::Undecided("nothing was measured".to_owned())
    }
}

/// What a violation rests on, which decides what it survives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    /// It was seen, and nothing unseen can undo it.
    Seen,
    /// Something had not happened in time. A gap may hide that it had.
    Overdue,
    /// It takes the whole window, with no gap, of a run that completed.
    Whole,
}

pub fn decide(evidence: &Evidence, check: &Check, window: Interval, reading: Reading) -> CheckResult {
    let Reading { conclusion, mut result, gap, looked, timed, blamed } = reading;
    let looked = looked.unwrap_or(window);
    let stalled = evidence.history.gap([Need::Recorder], looked);
    let doubt = evidence.invalid.clone().or(match &conclusion {
        Conclusion::Undecided(why) => Some(why.clone()),
        Conclusion::Broken(Proof::Seen) => stalled.filter(|_| timed),
        Conclusion::Broken(Proof::Overdue) => stalled.or(gap),
        _ => stalled.or(gap).or(evidence.incomplete.clone()),
    });
    result.name = check.name.clone();
    result.window = Some((looked.start, looked.end));
    result.projection = result.projection.filter(|_| evidence.scale != 1.0);
    result.verdict = match conclusion {
        _ if doubt.is_some() => Verdict::Inconclusive,
        Conclusion::Kept => Verdict::Pass,
        Conclusion::NotApplicable => Verdict::NotApplicable,
        Conclusion::Broken(_) if !check.warn => Verdict::Fail,
        _ => Verdict::Warn,
    };
    if let Some(why) = doubt {
        let seen = &result.message;
        result.message = if seen.is_empty() { why } else { format!("{why}; as recorded, {seen}") };
    }
    if matches!(result.verdict, Verdict::Fail | Verdict::Warn) {
        let chain = |(key, at): &(Key, Seconds)| diagnosis::causes(&evidence.history.objects, key, *at);
        result.causes.extend(blamed.iter().flat_map(chain));
    } else {
        result.causes.clear();
        result.already_broken = false;
    }
    result
}
