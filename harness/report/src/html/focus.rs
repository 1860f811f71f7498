//! What a case's timeline and its caption are about.

use upgauge_model::Seconds;
use upgauge_model::result::{CaseResult, CheckResult, Hold, NamedMoment, Verdict};

use super::text::leading_failure;

pub(super) struct Focus<'a> {
    /// Everything that the checks looked at, or the whole case if none names a window.
    pub window: (Seconds, Seconds),
    /// The check whose release the picture follows.
    pub check: Option<&'a CheckResult>,
    /// That release's holds within the check's window, in the order of their start.
    pub holds: Vec<&'a Hold>,
}

impl<'a> Focus<'a> {
    pub(super) fn of(result: &'a CaseResult) -> Self {
        let windows = result.checks.iter().filter_map(|check| check.window);
        let window = windows.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let window = window.filter(|(from, to)| to > from).unwrap_or((0.0, end(result)));
        let about_a_release = || result.checks.iter().filter(|check| check.release.is_some());
        let check = leading_failure(result)
            .filter(|check| check.release.is_some())
            .or_else(|| about_a_release().min_by_key(|check| check.verdict != Verdict::Fail));
        let (from, to) = check.and_then(|check| check.window).unwrap_or(window);
        let release = check.and_then(|check| check.release.as_ref());
        let holds = result.holds.iter().filter(|hold| Some(&hold.release) == release);
        Self { window, check, holds: holds.filter(|hold| hold.end() > from && hold.start < to).collect() }
    }

    pub(super) fn release(&self) -> Option<&'a str> {
        self.check?.release.as_deref()
    }

    pub(super) fn longest(&self) -> Option<&'a Hold> {
        self.holds.iter().copied().max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }
}

/// The last time that the picture must reach.
pub(super) fn end(result: &CaseResult) -> Seconds {
    let holds = result.holds.iter().map(Hold::end);
    holds.chain(result.moments.iter().map(|moment| moment.at)).fold(result.seconds.max(1.0), f64::max)
}

/// The two moments of a latency. A result names them only in its message, so they are the pair that the
/// message mentions and that lie exactly the measured time apart.
pub(super) fn latency<'a>(result: &'a CaseResult, check: &CheckResult) -> Option<[&'a NamedMoment; 2]> {
    let measured = check.measured.filter(|_| check.unit == "s")?;
    let named = || result.moments.iter().filter(|moment| check.message.contains(&moment.name));
    let mut pairs = named().flat_map(|from| named().map(move |to| [from, to]));
    pairs.find(|[from, to]| from.name != to.name && (to.at - from.at - measured).abs() < 1e-6)
}
