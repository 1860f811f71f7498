//! The sentences that tell a newcomer what a timeline shows. Every one of them follows from the result.

use std::collections::BTreeSet;

use maud::{Markup, html};
use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::result::{CaseResult, Hold, Queued, Verdict};

use super::focus::{self, Focus};
use super::text::{Text, count, work};
use crate::format::duration;

pub(super) fn render(result: &CaseResult, focus: &Focus) -> Markup {
    let longest = focus.longest().or_else(|| longest(during(result, focus.window)));
    html! {
        figcaption {
            @if let Some(longest) = longest {
                p { (holding(result, focus, longest)) (cause(focus)) }
                p { (lateness(result, focus)) (others(result, focus)) (queueing(result, focus, longest)) }
            } @else {
                p { "No release held a worker in the time that the checks looked at." }
            }
        }
    }
}

fn during(result: &CaseResult, (from, to): (Seconds, Seconds)) -> impl Iterator<Item = &Hold> {
    result.holds.iter().filter(move |hold| hold.end() > from && hold.start < to)
}

fn longest<'a>(holds: impl Iterator<Item = &'a Hold>) -> Option<&'a Hold> {
    holds.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn times(number: usize) -> String {
    match number {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{number} times"),
    }
}

/// `10.6 s (upgrade timed out)`.
fn length(hold: &Hold) -> String {
    format!("{}{} ({})", if hold.finished { "" } else { "at least " }, duration(hold.seconds), work(hold))
}

fn holding(result: &CaseResult, focus: &Focus, longest: &Hold) -> Markup {
    let timeouts = focus.holds.iter().filter(|hold| hold.outcome == Some(Outcome::Timeout)).count();
    let least = if focus.holds.iter().all(|hold| hold.finished) { "" } else { "at least " };
    html! {
        "A controller has only a few workers, and a release holds one for as long as Helm works on it or waits for it. "
        @if focus.holds.is_empty() {
            "The longest hold was by " b { (Text(&longest.release)) } ": " (length(longest)) ". "
        } @else {
            b { (Text(&longest.release)) } " took a worker " (times(focus.holds.len()))
            ", for " b { (least) (duration(focus.held())) } " in all"
            @if timeouts > 0 {
                ", and " (times(timeouts)) " kept it until Helm timed out. "
            } @else {
                "; its longest hold took " (length(longest)) ". "
            }
        }
        @if let Some(span) = focus.check.and_then(|check| check.span).filter(|_| result.time_scale != 1.0) {
            "Projected to production time, its long holds span " (duration(span.projected)) ". "
        }
    }
}

fn cause(focus: &Focus) -> Markup {
    let causes = focus.check.map_or(&[][..], |check| &check.causes);
    // The first link is the release itself, which only repeats that it failed or is waiting.
    let beneath = causes.iter().skip(1).find(|cause| !cause.detail.is_empty());
    html! {
        @if let Some(cause) = beneath {
            "Beneath it, " b { (Text(&cause.object)) } " reports " q { (Text(&cause.detail)) } "."
        }
    }
}

/// The first latency that failed. The checks' table has the others.
fn lateness(result: &CaseResult, focus: &Focus) -> Markup {
    let late = result.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    let mut late = late.filter_map(|check| Some((check, focus::latency(result, check)?)));
    html! {
        @if let Some((check, (from, to))) = late.next() {
            b { (Text(&check.message)) } ". "
            @let others = during(result, (from, to)).filter(|hold| Some(&hold.release) != check.release.as_ref());
            @if let Some(other) = longest(others).filter(|hold| hold.seconds > (to - from) / 2.0) {
                "Meanwhile " (Text(&other.release)) " held a worker for " (length(other)) ". "
            }
            @let next = focus.holds.iter().find(|hold| hold.start >= to && hold.action.is_some());
            @if let Some(next) = next.filter(|next| check.release.as_ref() == Some(&next.release)) {
                "Afterwards, the next Helm action on " (Text(&next.release)) " took " (length(next)) ". "
            }
        }
    }
}

fn others(result: &CaseResult, focus: &Focus) -> Markup {
    let stuck = during(result, focus.window).filter(|hold| hold.outcome == Some(Outcome::Timeout));
    let stuck = stuck.map(|hold| hold.release.as_str()).filter(|name| Some(*name) != focus.release());
    let stuck = stuck.collect::<BTreeSet<_>>().len();
    let noun = if focus.holds.is_empty() { "release" } else { "other release" };
    html! { @if stuck > 0 { (count(stuck, noun)) " kept a worker until Helm timed out. " } }
}

fn queueing(result: &CaseResult, focus: &Focus, longest: &Hold) -> Markup {
    let (from, to) = focus.window;
    let inside = |queued: &&Queued| queued.start + queued.seconds > from && queued.start < to;
    let waits: Vec<&Queued> = result.queued.iter().filter(inside).collect();
    let releases: BTreeSet<&str> = waits.iter().map(|queued| queued.release.as_str()).collect();
    html! {
        @if let Some(worst) = waits.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)) {
            "With every worker taken, " b { (count(releases.len(), "release")) " had to queue" } "; "
            (Text(&worst.release)) " waited longest, " (duration(worst.seconds)) "."
        } @else {
            "No release was seen to queue"
            @if let Some(workers) = result.workers.get(&longest.controller) {
                ": that takes all of a controller’s workers, and " (Text(&longest.controller)) " has " (workers)
            }
            "."
        }
    }
}
