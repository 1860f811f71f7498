//! A small picture of who held a worker when, with the case's moments below it.

use std::collections::BTreeMap;

use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::result::{CaseResult, CheckResult, Hold};

use super::page::{Page, Tone};
use crate::format;

/// With the indent and the frame, a row takes 100 columns at most.
const BAR: usize = 56;
const LABEL: usize = 39;
const MOST_RELEASES: usize = 6;
const MOST_MOMENTS: usize = 8;

struct Axis {
    from: Seconds,
    to: Seconds,
}

impl Axis {
    /// The time that one column stands for.
    fn step(&self) -> Seconds {
        (self.to - self.from) / BAR as f64
    }

    fn column(&self, at: Seconds) -> usize {
        (((at - self.from) / self.step()) as usize).min(BAR - 1)
    }

    fn paint(&self, bar: &mut [char; BAR], start: Seconds, end: Seconds, mark: char) {
        if end >= self.from && start <= self.to {
            bar[self.column(start)..=self.column(end.max(start))].fill(mark);
        }
    }
}

pub(super) fn draw(page: &mut Page, result: &CaseResult, check: &CheckResult) {
    let Some((from, to)) = check.window.filter(|(from, to)| to > from) else { return };
    let axis = Axis { from, to };
    let releases = releases(result, check, &axis);
    let moments = result.moments.iter().filter(|moment| (from..=to).contains(&moment.at));
    let moments: Vec<_> =
        moments.filter(|moment| !moment.name.ends_with(".done")).take(MOST_MOMENTS).collect();
    if releases.is_empty() {
        return;
    }

    page.gap();
    let (left, right) = (format::duration(from), format::duration(to));
    page.line(&[(Tone::Faint, &format!("  {left}{right:>0$}", (BAR + 2).saturating_sub(left.len())))]);
    for release in releases {
        row(page, &bar(result, release, &axis), release);
    }
    for moment in moments {
        let mut bar = [' '; BAR];
        bar[axis.column(moment.at)] = '^';
        row(page, &bar, &moment.name);
    }
    page.line(&[(
        Tone::Faint,
        "  = holds a worker   - briefly   x fails or times out   > unfinished   . queued   ^ moment",
    )]);
}

/// The check's own release, then those that held a worker for long enough to show.
fn releases<'a>(result: &'a CaseResult, check: &'a CheckResult, axis: &Axis) -> Vec<&'a str> {
    let own = check.release.as_deref();
    let mut held: BTreeMap<&str, Seconds> = BTreeMap::new();
    for hold in result.holds.iter().filter(|hold| Some(hold.release.as_str()) != own) {
        let seconds = hold.end().min(axis.to) - hold.start.max(axis.from);
        if seconds >= 2.0 * axis.step() {
            *held.entry(&hold.release).or_default() += seconds;
        }
    }
    let mut others: Vec<_> = held.into_iter().collect();
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    own.into_iter().chain(others.into_iter().map(|(release, _)| release)).take(MOST_RELEASES).collect()
}

fn bar(result: &CaseResult, release: &str, axis: &Axis) -> [char; BAR] {
    let mut bar = [' '; BAR];
    for queued in result.queued.iter().filter(|queued| queued.release == release) {
        axis.paint(&mut bar, queued.start, queued.start + queued.seconds, '.');
    }
    let holds: Vec<&Hold> = result.holds.iter().filter(|hold| hold.release == release).collect();
    for (brief, mark) in [(true, '-'), (false, '=')] {
        for hold in holds.iter().filter(|hold| (hold.seconds < axis.step()) == brief) {
            axis.paint(&mut bar, hold.start, hold.end(), mark);
        }
    }
    // The marks come last, because the next hold often starts in the same column.
    for hold in holds {
        let mark = match hold.outcome {
            Some(Outcome::Failed | Outcome::Timeout | Outcome::Interrupted) => 'x',
            Some(Outcome::Unfinished) => '>',
            Some(Outcome::Succeeded) | None => continue,
        };
        // An unfinished hold ends where the axis does, give or take a rounding.
        let end = if hold.end() - axis.to < 0.002 { hold.end().min(axis.to) } else { hold.end() };
        axis.paint(&mut bar, end, end, mark);
    }
    bar
}

fn row(page: &mut Page, bar: &[char; BAR], label: &str) {
    let bar: String = bar.iter().collect();
    page.line(&[(Tone::Faint, "  |"), (Tone::Plain, &bar), (Tone::Faint, "| "), (Tone::Plain, &fit(label))]);
}

/// A character outside ASCII may take two columns, so it is counted as two.
fn fit(label: &str) -> String {
    let label = format::plain(label);
    let width = |character: char| if character.is_ascii() { 1 } else { 2 };
    if label.chars().map(width).sum::<usize>() <= LABEL {
        return label;
    }
    let mut used = 0;
    let kept = label.chars().take_while(|character| {
        used += width(*character);
        used <= LABEL - 3
    });
    kept.chain("...".chars()).collect()
}
