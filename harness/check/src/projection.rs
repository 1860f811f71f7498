//! Measured time in production time. Waiting is scaled; work takes as long at any scale.

use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::result::{Attempt, Hold, Projection};

use crate::holds;
use crate::interval::Interval;

/// Flux asks this often whether a release's objects are ready, whatever the scale.
const POLL: Seconds = 5.0;

/// A time that is all waiting, and whose end a poll decides.
pub fn waited(seconds: Seconds, scale: f64) -> Projection {
    Projection { seconds: seconds * scale, error: POLL * scale }
}

/// The time that the holds take inside the window.
pub fn held<'a>(holds: impl IntoIterator<Item = &'a Hold>, window: Interval, scale: f64) -> Projection {
    let mut total = Projection { seconds: 0.0, error: 0.0 };
    for hold in holds {
        total.seconds += holds::interval(hold).clip(window).seconds();
        for (wait, polled) in waits(hold) {
            let seconds = wait.clip(window).seconds();
            total.seconds += seconds * (scale - 1.0);
            total.error += if polled && seconds > 0.0 { POLL * scale } else { 0.0 };
        }
    }
    total
}

/// The whole of an interval in which one release has these holds and is idle otherwise.
pub fn span(holds: &[&Hold], span: Interval, scale: f64) -> Projection {
    let busy: Seconds = holds.iter().map(|hold| holds::interval(hold).clip(span).seconds()).sum();
    let held = held(holds.iter().copied(), span, scale);
    Projection { seconds: held.seconds + (span.seconds() - busy).max(0.0) * scale, ..held }
}

/// Whether the hold did more than work: it timed out, outlasted a poll, or never ended.
pub fn is_long(hold: &Hold) -> bool {
    !waits(hold).is_empty()
}

/// Whether the hold was too short to have waited for anything, even for a download.
pub fn is_all_work(hold: &Hold) -> bool {
    hold.seconds < POLL && !is_long(hold)
}

/// The parts of a hold that were waiting, and whether a poll ended each.
fn waits(hold: &Hold) -> Vec<(Interval, bool)> {
    if hold.attempts.is_empty() && !hold.finished {
        return vec![(holds::interval(hold), false)];
    }
    let wait = |attempt: &Attempt| {
        let (seconds, polled) = match (attempt.outcome, attempt.timeout) {
            (Outcome::Timeout, Some(timeout)) => (timeout, false),
            (Outcome::Unfinished | Outcome::Interrupted, _) => (attempt.seconds, false),
            _ => ((attempt.seconds / POLL).floor() * POLL, true),
        };
        (seconds > 0.0).then(|| (Interval::new(attempt.end() - seconds, attempt.end()), polled))
    };
    hold.attempts.iter().filter_map(wait).collect()
}
