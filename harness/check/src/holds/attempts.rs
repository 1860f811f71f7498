//! The Helm actions in a hold, and how each ended.

use serde_json::Value;
use upgauge_kube::flux::HELM_DEFAULT;
use upgauge_kube::{duration, object};
use upgauge_model::Seconds;
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::recording::LogLine;
use upgauge_model::result::Attempt;

use super::lines;
use super::placed::Placed;
use super::signs::LAG;
use crate::history::Timeline;
use crate::interval::Interval;

/// A client gives up slightly early when its next request could not be made before the deadline.
const WHOLE_TIMEOUT: f64 = 0.99;

/// `cut` is the outcome of an action that was still running when the hold was last seen.
pub fn of(hold: &Placed, release: Option<&Timeline>, cut: Outcome) -> Vec<Attempt> {
    let state = || release?.at(hold.start + LAG.min(hold.seconds));
    let mut begun: Vec<(HelmAction, Option<Seconds>, Seconds, &[&LogLine])> = Vec::new();
    for lines in hold.lines.chunk_by(|_, next| lines::announced(next).is_none()) {
        if let Some((action, timeout)) = lines::announced(lines[0]) {
            begun.push((action, timeout, lines[0].at, &lines[1..]));
        }
    }
    if begun.is_empty() && uninstalls(hold, state) {
        begun.push((HelmAction::Uninstall, None, hold.start, &hold.lines));
    }

    let attempt =
        |(index, &(action, timeout, start, lines)): (usize, &(_, Option<Seconds>, _, &[&LogLine]))| {
            let next = begun.get(index + 1).map(|(_, _, start, _)| *start);
            let finding = lines.iter().find_map(|line| Some((line.at, lines::finds_sound(line)?)));
            let during = Interval::new(start, finding.map(|(at, _)| at).or(next).unwrap_or(hold.end()));
            let timeout = timeout.or_else(|| state().map(uninstall_timeout));
            let succeeded = match (action, finding) {
                // Unlocking marks the pending release as failed, which is its success.
                (HelmAction::Unlock, Some(_)) => true,
                (HelmAction::Install | HelmAction::Upgrade, Some((_, sound))) => sound,
                _ if lines.iter().any(|line| lines::says_uninstalled(line)) => true,
                _ => reported(release, action, during).unwrap_or_else(|| {
                    finding.map_or(!lines.iter().any(|line| lines::says_error(line)), |(_, sound)| sound)
                }),
            };
            let outcome = if finding.is_none() && next.is_none() && !hold.finished {
                cut
            } else if succeeded {
                Outcome::Succeeded
            } else if timeout.is_some_and(|timeout| during.seconds() >= timeout * WHOLE_TIMEOUT) {
                Outcome::Timeout
            } else if cut == Outcome::Interrupted && lines.iter().any(|line| lines::says_stopped(line)) {
                cut
            } else {
                Outcome::Failed
            };
            Attempt { action, start, seconds: during.seconds(), timeout, outcome }
        };
    begun.iter().enumerate().map(attempt).collect()
}

/// The uninstall of a deleted release is not announced.
fn uninstalls<'a>(hold: &Placed, state: impl Fn() -> Option<&'a Value>) -> bool {
    let installed =
        |state: &Value| state["spec"]["suspend"] != true && state["status"]["history"][0].is_object();
    let stuck = !hold.finished || hold.lines.iter().any(|line| lines::says_error(line));
    hold.lines.iter().any(|line| lines::says_uninstalled(line))
        || stuck && state().is_some_and(|state| object::is_deleting(state) && installed(state))
}

fn uninstall_timeout(release: &Value) -> Seconds {
    let given = |pointer| duration::parse(object::text(release, pointer)).ok();
    given("/spec/uninstall/timeout").or_else(|| given("/spec/timeout")).unwrap_or(HELM_DEFAULT)
}

/// Whether the action succeeded, by the release's conditions. A remediation's end is not logged.
fn reported(release: Option<&Timeline>, action: HelmAction, during: Interval) -> Option<bool> {
    let prefix = match action {
        HelmAction::Install => "Install",
        HelmAction::Upgrade => "Upgrade",
        HelmAction::Rollback => "Rollback",
        HelmAction::Uninstall => "Uninstall",
        HelmAction::Test => "Test",
        HelmAction::Unlock => return None,
    };
    let states = release?.during(Interval::new(during.start, during.end + LAG)).skip(1);
    let conditions =
        states.filter_map(|(_, state)| state).flat_map(|state| object::items(state, "/status/conditions"));
    let results =
        conditions.filter_map(|condition| match condition["reason"].as_str()?.strip_prefix(prefix)? {
            "Succeeded" => Some(true),
            "Failed" => Some(false),
            _ => None,
        });
    results.last()
}
