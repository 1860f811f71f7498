//! The sentences that tell a newcomer what a timeline shows. Every one of them follows from the result.

use std::collections::BTreeSet;

use maud::{Markup, html};
use upgauge_model::check::Outcome;
use upgauge_model::result::{CaseResult, Hold, Queued, Verdict};

use super::focus::{self, Focus};
use super::text::{self, Text, count, work};
use crate::format::duration;

pub(super) fn render(result: &CaseResult, focus: &Focus) -> Markup {
    let (from, to) = focus.window;
    let inside = || result.holds.iter().filter(|hold| hold.end() > from && hold.start < to);
    let longest = focus.longest().or_else(|| inside().max_by(|a, b| a.seconds.total_cmp(&b.seconds)));
    html! {
        figcaption {
            @if let Some(longest) = longest {
                p { (holding(result, focus, longest)) (cause(focus)) }
                p { (latencies(result, focus, longest)) (queueing(result, focus, longest)) }
            } @else {
                p { "No release held a worker in the time that the checks looked at." }
            }
        }
    }
}

fn holding(result: &CaseResult, focus: &Focus, longest: &Hold) -> Markup {
    let timeouts = focus.holds.iter().filter(|hold| hold.outcome == Some(Outcome::Timeout)).count();
    let check = focus.check.filter(|check| check.span.is_some());
    html! {
        "A release keeps one of its controller’s workers for as long as Helm works on it or waits for it. "
        @if focus.holds.is_empty() {
            "The longest hold was " (duration(longest.seconds)) ", by " b { (Text(&longest.release)) }
            " (" (work(longest)) "). "
        } @else {
            b { (Text(&longest.release)) } " took a worker " (count(focus.holds.len(), "time"))
            ", for " b { (duration(focus.holds.iter().map(|hold| hold.seconds).sum())) } " in all"
            @if timeouts > 0 {
                ", and Helm waited out its whole timeout in " (timeouts) " of them. "
            } @else {
                "; the longest hold was " (duration(longest.seconds)) " (" (work(longest)) "). "
            }
        }
        @if let Some(span) = check.and_then(|check| check.span).filter(|_| result.time_scale != 1.0) {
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

fn latencies(result: &CaseResult, focus: &Focus, longest: &Hold) -> Markup {
    let late = result.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    let late = late.filter_map(|check| Some((check, focus::latency(result, check)?)));
    html! {
        @for (check, [from, to]) in late {
            b { (Text(&to.name)) } " came " (duration((to.at - from.at).abs()))
            (if to.at < from.at { " before " } else { " after " }) b { (Text(&from.name)) }
            @if let Some(budget) = check.budget { ", against a budget of " (text::figure(budget, "s")) }
            ". "
            @let next = focus.holds.iter().find(|hold| hold.start >= to.at && hold.action.is_some());
            @if let Some(next) = next.filter(|_| check.release.as_ref() == Some(&longest.release)) {
                "The release’s next Helm action after that took a worker for " (duration(next.seconds))
                " (" (work(next)) "). "
            }
        }
    }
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
                "; on " (Text(&longest.controller)) " that starts with "
                (count(*workers as usize, "hold")) " at once"
            }
            "."
        }
    }
}
