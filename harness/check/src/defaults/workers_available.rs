//! `workers-available`: no release waits long for a worker, and none keeps one until its timeout.

use upgauge_model::Seconds;
use upgauge_model::check::Outcome;
use upgauge_model::check::defaults::LONGEST_WAIT;
use upgauge_model::recording::Fate;
use upgauge_model::result::{Attempt, CheckResult, Hold};

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS_AND_ACTIONS};
use super::finding::{Finding, Findings, Severity};
use super::readiness::was_broken;
use super::upgrade::{NO_RELEASES, Upgrade};
use crate::history::{Timeline, release};
use crate::holds::{self, queue::Wait};
use crate::interval::Interval;
use crate::projection;
use crate::wording::{amount, plural};

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "workers-available",
        description: "No release kept a worker until its timeout, or waited long for one.",
        fails_when: Some(
            "A release waited over 60 s behind held workers, or an attempt held one until its timeout",
        ),
        warns_when: Some("It waited that long only because many sound upgrades came at once"),
        advice: "Mend what the release waits for, or do not wait for it: see `disableWait` and `healthCheckExprs`.",
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS_AND_ACTIONS,
    judge,
};

/// A hold that is younger than one of Flux's polls has not yet shown that it waits for anything.
const BRIEF: Seconds = 5.0;

/// A release's longest wait behind held workers.
struct Blocked<'a> {
    release: &'a Timeline<'a>,
    wait: &'a Wait,
    seconds: Seconds,
    during: Interval,
}

fn judge(upgrade: &Upgrade) -> Findings {
    if upgrade.releases.is_empty() {
        return Findings::not_applicable(NO_RELEASES);
    }
    let (evidence, budget) = (upgrade.evidence, LONGEST_WAIT / upgrade.evidence.scale);
    let all = upgrade.releases.iter().chain(&upgrade.canaries);
    let mut blocked: Vec<Blocked> = all.filter_map(|release| longest_wait(upgrade, release)).collect();
    blocked.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    // A timeout is known from the log alone, and a wait only from holds that are placed rightly.
    let disagreement = evidence.holds.disagreements.iter().find(|found| found.during.touches(upgrade.window));
    let over = blocked.iter().filter(|it| it.seconds > budget && disagreement.is_none());
    let starved = over.map(|it| starved(upgrade, it, budget));
    let found = upgrade
        .releases
        .iter()
        .filter_map(|it| timed_out(upgrade, it).or_else(|| would_time_out(upgrade, it)))
        .chain(starved);

    let longest = blocked.first().map_or(0.0, |blocked| blocked.seconds);
    let summary = format!(
        "no attempt ran into its timeout, and the longest wait for a worker was {}; the budget is {}",
        amount(longest, "s"),
        amount(budget, "s")
    );
    let mut findings = Findings::new(upgrade.releases.len(), summary, found.collect());
    findings.undecided = (upgrade.unobserved().or(disagreement.map(|found| found.text.clone())))
        .or_else(|| freed(upgrade))
        .or_else(|| still_open(upgrade, &blocked))
        .or_else(|| idle_canary(upgrade).filter(|_| upgrade.canary));
    // Beside a timeout, a wait that is within its budget would read as the figure that failed.
    if longest > budget || findings.found.is_empty() {
        findings.figures = CheckResult {
            measured: Some(longest),
            budget: Some(budget),
            unit: "s".to_owned(),
            lower_bound: blocked.first().is_some_and(|blocked| !blocked.wait.served),
            projection: (longest > 0.0 && evidence.scale != 1.0)
                .then(|| projection::waited(longest, evidence.scale)),
            ..CheckResult::default()
        };
    }
    findings
}

fn longest_wait<'a>(upgrade: &Upgrade<'a>, release: &'a Timeline<'a>) -> Option<Blocked<'a>> {
    let queue = upgrade.evidence.queue;
    let waits = queue.of(release).iter().filter_map(|wait| {
        queue.blocked(wait, upgrade.window).map(|(seconds, during)| Blocked {
            release,
            wait,
            seconds,
            during,
        })
    });
    waits.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn starved(upgrade: &Upgrade, blocked: &Blocked, budget: Seconds) -> Finding {
    let Blocked { release, wait: Wait { controller, .. }, seconds, during } = blocked;
    let (limit, seconds, budget) = (budget, amount(*seconds, "s"), amount(budget, "s"));
    let what =
        format!("waited {seconds} while every worker of {controller} was held, over the budget of {budget}");
    let mut finding = Finding::new(Severity::InferredFailure, &release.key, during.end, what);
    let overlap = |hold: &Hold| holds::interval(hold).clip(*during);
    let holds = upgrade.evidence.holds.all().filter(|hold| hold.controller == *controller);
    let holds: Vec<&Hold> = holds.filter(|hold| overlap(hold).seconds() > 0.0).collect();
    if holds.iter().all(|hold| is_sound(hold, limit)) {
        let what =
            format!("{}, by {} that each ended soon and well", finding.what, plural(holds.len(), "hold"));
        let remedy =
            "Give helm-controller more workers with `--concurrent`, or upgrade fewer releases at once.";
        return Finding::new(Severity::Warning, &release.key, during.end, what).remedy(remedy).explained();
    }
    let longest = holds.into_iter().max_by(|a, b| overlap(a).seconds().total_cmp(&overlap(b).seconds()));
    if let Some((hold, holder)) =
        longest.and_then(|hold| Some((hold, upgrade.objects.release(&hold.release)?)))
    {
        finding.what += &format!(", the longest by {}", hold.release);
        finding.blamed = (holder.key.clone(), hold.start + hold.seconds / 2.0);
    }
    finding
}

/// No scale shortens Flux's poll, so a hold that ends at the first one after its start is always brief.
fn is_sound(hold: &Hold, budget: Seconds) -> bool {
    let went_well = hold
        .attempts
        .iter()
        .all(|attempt| attempt.outcome == Outcome::Succeeded && !holds::is_remedy(attempt.action));
    hold.finished && went_well && hold.seconds < budget.max(2.0 * BRIEF)
}

/// A broken release that the upgrade leaves alone would be retrying anyway. If the upgrade gives it new
/// inputs, the worker that it takes is the upgrade's cost, however old its trouble is.
fn is_bystander<'a>(upgrade: &Upgrade<'a>, release: &Timeline<'a>) -> bool {
    was_broken(upgrade, release) && !upgrade.has_new_inputs(release)
}

fn timed_out<'a>(upgrade: &Upgrade<'a>, release: &Timeline<'a>) -> Option<Finding> {
    let attempts = upgrade.evidence.holds.of(release).iter().flat_map(|hold| &hold.attempts);
    let timeouts: Vec<&Attempt> = attempts
        .filter(|it| {
            it.outcome == Outcome::Timeout && Interval::new(it.start, it.end()).touches(upgrade.window)
        })
        .collect();
    let last = timeouts.last()?;
    let what = format!(
        "held a worker until its timeout of {}, in {}",
        amount(last.timeout.unwrap_or(last.seconds), "s"),
        plural(timeouts.len(), "attempt")
    );
    let finding = Finding::new(Severity::InferredFailure, &release.key, last.end(), what);
    let finding = finding.unless_old(last.start < upgrade.window.start || is_bystander(upgrade, release));
    Some(Finding { already_broken: finding.already_broken || was_broken(upgrade, release), ..finding })
}

/// The run did not sit out a timeout that was certain.
fn would_time_out<'a>(upgrade: &Upgrade<'a>, release: &Timeline<'a>) -> Option<Finding> {
    let (at, why) = upgrade.foregone(&release.key, Fate::Timeout, upgrade.window)?;
    let what = format!("would hold a worker until its timeout, since {why}");
    let finding = Finding::new(Severity::InferredFailure, &release.key, at, what);
    (!went_on(upgrade, release, at)).then(|| finding.unless_old(is_bystander(upgrade, release)))
}

/// Whether the Helm action that was running at this time succeeded.
fn went_on(upgrade: &Upgrade, release: &Timeline, at: Seconds) -> bool {
    let mut attempts = upgrade.evidence.holds.of(release).iter().flat_map(|hold| &hold.attempts);
    attempts.any(|it| it.outcome == Outcome::Succeeded && Interval::new(it.start, it.end()).contains(at))
}

/// What the run did next may have brought what the release lacked, sooner than Flux alone would have.
fn freed(upgrade: &Upgrade) -> Option<String> {
    upgrade.releases.iter().find_map(|release| {
        let (at, _) = upgrade.foregone(&release.key, Fate::Timeout, upgrade.window)?;
        let name = release::name(&release.key);
        went_on(upgrade, release, at)
            .then(|| format!("{name} was stuck until the run went on, and might have timed out"))
    })
}

/// A hold or a wait that had not ended when the recording did, and might yet have gone over its limit.
fn still_open(upgrade: &Upgrade, blocked: &[Blocked]) -> Option<String> {
    let is_open = |hold: &Hold| {
        hold.outcome == Some(Outcome::Unfinished) && hold.seconds > BRIEF && hold.start <= upgrade.window.end
    };
    let mut releases = upgrade
        .releases
        .iter()
        .filter(|it| !is_bystander(upgrade, it) && would_time_out(upgrade, it).is_none());
    let holding = releases.find(|release| upgrade.evidence.holds.of(release).iter().any(is_open));
    let waiting = blocked.iter().find(|blocked| !blocked.wait.served && blocked.seconds > BRIEF);
    (holding.map(|release| format!("{} still held a worker at the end", release::name(&release.key))))
        .or(waiting.map(|blocked| format!("{} never got a worker", release::name(&blocked.release.key))))
}

fn idle_canary(upgrade: &Upgrade) -> Option<String> {
    let mut waits = upgrade.canaries.iter().flat_map(|canary| upgrade.evidence.queue.of(canary));
    let asked = waits.any(|wait| wait.during.touches(upgrade.window));
    (!asked).then(|| "no canary release was asked to reconcile".to_owned())
}
