//! Unfinished holds that logged nothing, such as a download that hangs. The gauge says that a worker is
//! taken, and the releases' own state says by which.

use std::collections::HashMap;

use upgauge_kube::object;
use upgauge_model::Seconds;

use super::gauge;
use super::placed::Placed;
use super::signs::{LAG, Signs};
use crate::history::{Process, Timeline, release};
use crate::interval::Interval;

/// Brief holds can hide a taken worker from one scrape, so this many are looked at.
const LAST_SCRAPES: usize = 5;

/// Adds those of the process's releases that were in such a hold at `until`. A worker that cannot be
/// attributed is left for the cross-check to report.
pub fn add(
    holds: &mut Vec<Placed>,
    process: &Process,
    until: Seconds,
    releases: &[&Timeline],
    signs: &Signs,
) {
    let last: HashMap<&str, &Placed> = holds.iter().map(|hold| (hold.release.as_str(), hold)).collect();
    let (mut signed, mut unsigned) = (Vec::new(), Vec::new());
    for timeline in releases {
        let name = release::name(&timeline.key);
        let Some(state) = timeline.peek(until) else { continue };
        let (state, previous) = (state.value(), last.get(name.as_str()).copied());
        let busy = release::is_preparing(state) || object::is_deleting(state);
        if !busy || previous.is_some_and(|hold| !hold.finished) {
            continue;
        }
        match signs.unexplained(&name, previous, Interval::new(process.started, until)) {
            Some(sign) => signed.push((name, sign)),
            // A release with dependencies logs that it checks them, so it is never silent.
            None if object::is_deleting(state) || object::items(state, "/spec/dependsOn").is_empty() => {
                unsigned.push((name, previous.map_or(process.started, Placed::end)));
            }
            None => {}
        }
    }

    signed.sort_by(|a, b| a.1.total_cmp(&b.1));
    let taken = unexplained(process, holds);
    let since = taken.first().map_or(until, |first| first.start);
    signed.retain(|(_, sign)| *sign >= since);
    let starts = |sign: Seconds| Interval::new(sign - LAG, sign);
    holds.extend(signed.into_iter().take(taken.len()).map(|(name, sign)| open(name, starts(sign), until)));

    // The condition is not written again after a failed download or a restart, so only the gauge is left.
    let taken = unexplained(process, holds);
    if unsigned.len() <= taken.len() {
        unsigned.sort_by(|a, b| a.1.total_cmp(&b.1));
        let after =
            |starts: Interval, free: Seconds| Interval::new(starts.start.max(free), starts.end.max(free));
        let pairs = unsigned.into_iter().zip(taken);
        holds.extend(pairs.map(|((name, free), starts)| open(name, after(starts, free), until)));
    }
}

/// For each worker that is taken at the last scrapes by no known hold, when it was taken. Earliest first.
fn unexplained(process: &Process, holds: &[Placed]) -> Vec<Interval> {
    let readings = gauge::readings(process, holds);
    let recent = readings.iter().rev().take(LAST_SCRAPES);
    let workers = recent.map(|reading| reading.active.saturating_sub(reading.most)).max().unwrap_or(0);
    let taken = |level: u32| {
        let free = readings.iter().rposition(|reading| reading.active.saturating_sub(reading.least) < level);
        let first = readings.get(free.map_or(0, |free| free + 1))?;
        Some(Interval::new(
            free.map_or(process.started, |free| readings[free].during.start),
            first.during.end,
        ))
    };
    (1..=workers.min(process.workers().unwrap_or(0))).map_while(taken).collect()
}

fn open<'a>(release: String, starts: Interval, until: Seconds) -> Placed<'a> {
    Placed {
        release,
        start: starts.end,
        seconds: (until - starts.end).max(0.0),
        finished: false,
        starts,
        ends: Interval::new(until, until),
        lines: Vec::new(),
    }
}
