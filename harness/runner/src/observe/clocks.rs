//! A heartbeat, which notices when upgauge did not run and when the wall clock jumped.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use upgauge_model::Seconds;
use upgauge_model::recording::{Event, Source};

use super::finish::Finish;
use crate::recorder::Recorder;

const HEARTBEAT: Duration = Duration::from_millis(100);
/// A heartbeat that is this late means that nothing was observed on time.
const STALL: Seconds = 1.0;
/// Slewing moves the wall clock by far less than this in one heartbeat.
const JUMP: Seconds = 0.25;

/// The wall clock, read between two times of the recording's.
#[derive(Clone, Copy)]
struct Beat {
    before: Seconds,
    wall: Timestamp,
    after: Seconds,
}

pub async fn observe(recorder: Arc<Recorder>, finish: Finish) {
    let beat = || Beat { before: recorder.now(), wall: Timestamp::now(), after: recorder.now() };
    let mut last = beat();
    loop {
        let finished = finish.is_asked_within(HEARTBEAT).await;
        let now = beat();
        if let Some((from, reason)) = jump(last, now).or_else(|| stall(last, now)) {
            recorder.record(Event::Gap { source: Source::Recorder, from, reason });
        }
        if finished {
            return;
        }
        last = now;
    }
}

/// Logs carry wall-clock times, so the lines that are in flight at a jump ahead are placed that much too
/// early. A suspended machine looks the same, because the recording's clock stands still meanwhile.
fn jump(last: Beat, now: Beat) -> Option<(Seconds, String)> {
    let passed = last.wall.duration_until(now.wall).as_secs_f64();
    let by = passed - passed.clamp(now.before - last.after, now.after - last.before);
    let from = (last.before - by.max(0.0)).max(0.0);
    (by.abs() > JUMP).then(|| (from, format!("the wall clock jumped by {by:+.1} s")))
}

fn stall(last: Beat, now: Beat) -> Option<(Seconds, String)> {
    let seconds = now.after - last.before;
    let reason =
        || format!("upgauge did not run for {seconds:.1} s: it was paused, or the machine is starved");
    (seconds > STALL).then(|| (last.before, reason()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn beat(before: Seconds, wall: Seconds, after: Seconds) -> Beat {
        Beat { before, wall: Timestamp::from_millisecond((wall * 1000.0) as i64).unwrap(), after }
    }

    #[test]
    fn a_jump_ahead_casts_doubt_as_far_back_as_it_is_long() {
        let from = |wall| jump(beat(20.0, 100.0, 20.0), beat(20.5, wall, 20.5)).map(|(from, _)| from);
        assert_eq!([100.5, 105.5, 3600.0, 50.0].map(from), [None, Some(15.0), Some(0.0), Some(20.0)]);
    }

    #[test]
    fn a_delay_between_reading_the_two_clocks_is_no_jump() {
        assert_eq!(jump(beat(20.0, 100.0, 20.0), beat(20.125, 100.75, 20.875)), None);
    }
}
