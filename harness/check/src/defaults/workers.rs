//! `workers-available`: no release waits long for a worker, and none keeps one until its timeout.

use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::check::defaults::LONGEST_WAIT;
use upgauge_model::result::{Attempt, CheckResult, Hold};

use super::arrival::was_broken;
use super::scene::NO_RELEASES;
use super::{Problem, Scene, Survey, Weight};
use crate::history::{Timeline, release};
use crate::holds::{self, queue::Wait};
use crate::interval::Interval;
use crate::projection;
use crate::rules::{amount, plural};

/// A hold that is younger than one of Flux's polls has not yet shown that it waits for anything.
const BRIEF: Seconds = 5.0;

/// A release's longest wait behind held workers.
struct Blocked<'a> {
    release: &'a Timeline<'a>,
    wait: &'a Wait,
    seconds: Seconds,
    during: Interval,
}

pub fn survey(scene: &Scene, canary: bool) -> Survey {
    if scene.releases.is_empty() {
        return Survey::not_applicable(NO_RELEASES);
    }
    let (evidence, budget) = (scene.evidence, LONGEST_WAIT / scene.evidence.scale);
    let all = scene.releases.iter().chain(&scene.canaries);
    let mut blocked: Vec<Blocked> = all.filter_map(|release| longest_wait(scene, release)).collect();
    blocked.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    // A timeout is known from the log alone, and a wait only from holds that are placed rightly.
    let disagreement = evidence.holds.disagreements.iter().find(|found| found.during.touches(scene.window));
    let over = blocked.iter().filter(|it| it.seconds > budget && disagreement.is_none());
    let starved = over.map(|it| starved(scene, it, budget));
    let problems = scene.releases.iter().filter_map(|release| timed_out(scene, release)).chain(starved);

    let longest = blocked.first().map_or(0.0, |blocked| blocked.seconds);
    let summary = format!(
        "no attempt ran into its timeout, and the longest wait for a worker was {}; the budget is {}",
        amount(longest, "s"),
        amount(budget, "s")
    );
    let mut survey = Survey::new(scene.releases.len(), summary, problems.collect());
    survey.undecided = (scene.unobserved().or(disagreement.map(|found| found.text.clone())))
        .or_else(|| still_open(scene, &blocked))
        .or_else(|| idle_canary(scene).filter(|_| canary));
    // Beside a timeout, a wait that is within its budget would read as the figure that failed.
    if longest > budget || survey.problems.is_empty() {
        survey.figures = CheckResult {
            measured: Some(longest),
            budget: Some(budget),
            unit: "s".to_owned(),
            lower_bound: blocked.first().is_some_and(|blocked| !blocked.wait.served),
            projection: (longest > 0.0 && evidence.scale != 1.0)
                .then(|| projection::waited(longest, evidence.scale)),
            ..CheckResult::default()
        };
    }
    survey
}

fn longest_wait<'a>(scene: &Scene<'a>, release: &'a Timeline<'a>) -> Option<Blocked<'a>> {
    let queue = scene.evidence.queue;
    let waits = queue.of(release).iter().filter_map(|wait| {
        queue.blocked(wait, scene.window).map(|(seconds, during)| Blocked { release, wait, seconds, during })
    });
    waits.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn starved(scene: &Scene, blocked: &Blocked, budget: Seconds) -> Problem {
    let Blocked { release, wait: Wait { controller, .. }, seconds, during } = blocked;
    let (seconds, budget) = (amount(*seconds, "s"), amount(budget, "s"));
    let what =
        format!("waited {seconds} while every worker of {controller} was held, over the budget of {budget}");
    let mut problem = Problem::new(Weight::Inferred, &release.key, during.end, what);
    let overlap = |hold: &Hold| holds::interval(hold).clip(*during);
    let holds = scene.evidence.holds.all().filter(|hold| hold.controller == *controller);
    let longest = holds.max_by(|a, b| overlap(a).seconds().total_cmp(&overlap(b).seconds()));
    if let Some((hold, holder)) = longest.and_then(|hold| Some((hold, scene.objects.release(&hold.release)?)))
    {
        problem.what += &format!(", the longest by {}", hold.release);
        problem.blamed = (holder.key.clone(), hold.start + hold.seconds / 2.0);
    }
    problem
}

/// A broken release that the upgrade leaves alone would be retrying anyway. If the upgrade gives it new
/// inputs, the worker that it takes is the upgrade's cost, however old its trouble is.
fn is_bystander<'a>(scene: &Scene<'a>, release: &Timeline<'a>) -> bool {
    was_broken(scene, release) && !scene.has_new_inputs(release)
}

fn timed_out<'a>(scene: &Scene<'a>, release: &Timeline<'a>) -> Option<Problem> {
    let attempts = scene.evidence.holds.of(release).iter().flat_map(|hold| &hold.attempts);
    let timeouts: Vec<&Attempt> = attempts
        .filter(|it| {
            it.outcome == Outcome::Timeout && Interval::new(it.start, it.end()).touches(scene.window)
        })
        .collect();
    let last = timeouts.last()?;
    let what = format!(
        "held a worker until its timeout of {}, in {}",
        amount(last.timeout.unwrap_or(last.seconds), "s"),
        plural(timeouts.len(), "attempt")
    );
    let problem = Problem::new(Weight::Inferred, &release.key, last.end(), what);
    let problem = problem.unless_old(last.start < scene.window.start || is_bystander(scene, release));
    Some(Problem { already_broken: problem.already_broken || was_broken(scene, release), ..problem })
}

/// A hold or a wait that had not ended when the recording did, and might yet have gone over its limit.
fn still_open(scene: &Scene, blocked: &[Blocked]) -> Option<String> {
    let is_open = |hold: &Hold| {
        hold.outcome == Some(Outcome::Unfinished) && hold.seconds > BRIEF && hold.start <= scene.window.end
    };
    let mut releases = scene.releases.iter().filter(|release| !is_bystander(scene, release));
    let holding = releases.find(|release| scene.evidence.holds.of(release).iter().any(is_open));
    let waiting = blocked.iter().find(|blocked| !blocked.wait.served && blocked.seconds > BRIEF);
    (holding.map(|release| format!("{} still held a worker at the end", release::name(&release.key))))
        .or(waiting.map(|blocked| format!("{} never got a worker", release::name(&blocked.release.key))))
}

fn idle_canary(scene: &Scene) -> Option<String> {
    let mut waits = scene.canaries.iter().flat_map(|canary| scene.evidence.queue.of(canary));
    let asked = waits.any(|wait| wait.during.touches(scene.window));
    (!asked).then(|| "no canary release was asked to reconcile".to_owned())
}
