//! What a case's timeline and its caption are about.

use upgauge_model::Seconds;
use upgauge_model::result::{CaseResult, CheckResult, Hold, Verdict};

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

    /// The time for which the release held a worker. As in a check, only what is inside the window counts.
    pub(super) fn held(&self) -> Seconds {
        let (from, to) = self.check.and_then(|check| check.window).unwrap_or(self.window);
        self.holds.iter().map(|hold| hold.end().min(to) - hold.start.max(from)).sum()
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

/// The times between which a latency was measured. A result names its moments only in the message, so they
/// are the pair that the message mentions and that lie exactly the measured time apart.
pub(super) fn latency(result: &CaseResult, check: &CheckResult) -> Option<(Seconds, Seconds)> {
    let measured = check.measured.filter(|_| check.unit == "s")?;
    let named = || result.moments.iter().filter(|moment| check.message.contains(&moment.name));
    let pairs = named().flat_map(|from| named().filter(|to| to.name != from.name).map(|to| (from.at, to.at)));
    // One whose end never came was measured to the end of the check's window.
    let end = check.window.filter(|_| check.lower_bound).map(|(_, end)| end);
    let open = named().filter_map(|from| Some((from.at, end?)));
    pairs.chain(open).find(|(from, to)| (to - from - measured).abs() < 1e-6)
}
