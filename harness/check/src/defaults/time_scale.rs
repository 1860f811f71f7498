//! Timeouts that only the time scale made too short. It shrinks timeouts, and not the work that they wait for.

use serde_json::Value;
use upgauge_kube::flux::awaited;
use upgauge_kube::kstatus::{self, Status};
use upgauge_kube::object::{self, Key, text};
use upgauge_kube::workload::Rollout;
use upgauge_kube::{Seconds, duration};
use upgauge_model::check::Outcome;

use super::finding::{Finding, Findings, Severity};
use super::readiness::was_broken;
use super::upgrade::{Upgrade, deploys};
use crate::diagnosis;
use crate::history::Timeline;
use crate::holds::LAG;
use crate::interval::Interval;

/// Flux's waiter looks every 5 s, and gives up a little before its last look would be due.
const POLL: Seconds = 6.0;
const HOOK_WORDS: [&str; 3] = ["hooks failed", "failed pre-", "failed post-"];

/// Makes doubtful every failure that follows from such a timeout.
pub fn excuse(upgrade: &Upgrade, findings: &mut Findings) {
    let Upgrade { objects, evidence, window, .. } = upgrade;
    // The delays that a scenario gives its pods shrink with the timeouts, so they lose nothing by the scale.
    if evidence.scale <= 1.0
        || evidence.history.delays_pods
        || findings.found.is_empty() && findings.undecided.is_none()
    {
        return;
    }
    for flux in upgrade.releases.iter().chain(&upgrade.kustomizations) {
        let since = if was_broken(upgrade, flux) { 0.0 } else { window.start };
        let waits = timeouts(upgrade, flux, Interval::new(since, window.end));
        let was_refused =
            upgrade.attempts(flux).iter().any(|it| deploys(it) && it.outcome == Outcome::Failed);
        if waits.is_empty() || was_refused || !waits.iter().all(|wait| was_too_short(upgrade, flux, *wait)) {
            continue;
        }
        let mut parts = diagnosis::parts(objects, flux, waits[0].end);
        parts.push(flux);
        let follows = |finding: &Finding| {
            let (blamed, at) = &finding.blamed;
            parts
                .iter()
                .any(|part| part.key == *blamed && (part.key == flux.key || flux.key.kind == "HelmRelease"))
                || diagnosis::causes(objects, blamed, *at).iter().any(|it| it.object == flux.key.to_string())
        };
        // A Kustomization that became healthy later has lost nothing, and is not worth a warning.
        findings
            .found
            .retain(|it| it.object != flux.key || it.severity != Severity::Warning || it.already_broken);
        let mut explains = findings.undecided.is_some();
        for finding in findings.found.iter_mut().filter(|it| it.severity != Severity::Warning && follows(it))
        {
            (finding.severity, explains) = (Severity::Doubtful, true);
        }
        if explains {
            findings.undecided = Some(format!(
                "{} timed out while what it waited for was still coming up, because the time scale of {} made its \
                 timeout too short; lower --time-scale",
                flux.key, evidence.scale
            ));
        }
    }
}

/// From the start to the end of each Helm action or health check that timed out.
fn timeouts(upgrade: &Upgrade, flux: &Timeline, within: Interval) -> Vec<Interval> {
    let attempts = upgrade.evidence.holds.of(flux).iter().flat_map(|hold| &hold.attempts);
    let actions =
        attempts.filter(|it| it.outcome == Outcome::Timeout).map(|it| Interval::new(it.start, it.end()));
    let lasted = |state: &Value| {
        let message = text(object::condition(state, "Ready")?, "/message");
        let (lasted, why) = message.strip_prefix("health check failed after ")?.split_once(": ")?;
        duration::parse(lasted).ok().filter(|_| why.starts_with("timeout"))
    };
    let excerpt = flux.excerpt(within);
    let health_checks = excerpt.changes().filter_map(|(t, before, state)| {
        lasted(state).filter(|it| before.and_then(lasted) != Some(*it)).map(|it| Interval::new(t - it, t))
    });
    actions.chain(health_checks).filter(|wait| within.contains(wait.end)).collect()
}

fn was_too_short(upgrade: &Upgrade, flux: &Timeline, wait: Interval) -> bool {
    let conditions = flux.at(wait.end + LAG).map_or(&[][..], |it| object::items(it, "/status/conditions"));
    let named = conditions.iter().flat_map(|condition| awaited(text(condition, "/message")));
    let named = named.map(|[kind, namespace, name]| upgrade.objects.find(kind, namespace, name));
    let Some(mut late) = named.collect::<Option<Vec<&Timeline>>>() else { return false };
    // A waiter does not always say what it waited for. Unless that was a hook, it was unready at the last poll.
    let is_hook = |condition: &Value| HOOK_WORDS.iter().any(|it| text(condition, "/message").contains(it));
    if late.is_empty() && !conditions.iter().any(is_hook) {
        let last_poll = Interval::new((wait.end - POLL).max(wait.start), wait.end);
        late = diagnosis::parts(upgrade.objects, flux, wait.end);
        late.retain(|part| part.during(last_poll).any(|(_, state)| !state.is_none_or(is_current)));
    }
    !late.is_empty() && late.iter().all(|part| was_coming_up(upgrade, part, wait))
}

fn is_current(state: &Value) -> bool {
    kstatus::status(state, []) == Status::Current && Rollout::of(state).is_none_or(|it| !it.manual)
}

fn was_coming_up(upgrade: &Upgrade, part: &Timeline, wait: Interval) -> bool {
    let Some(state) = part.at(wait.end) else { return false };
    let unscaled = Interval::new(wait.end, wait.start + wait.seconds() * upgrade.evidence.scale);
    let same_spec = |later: &&Value| later["metadata"]["generation"] == state["metadata"]["generation"];
    let mut later = part.during(unscaled).map_while(|(t, later)| Some((t, later.filter(same_spec)?)));
    let arrived = later.find(|(_, later)| is_current(later)).map(|(t, _)| t);
    let erred = |key: &Key, at| diagnosis::has_error(upgrade.objects, key, at);
    let mut meanwhile = part.during(Interval::new(wait.end, arrived.unwrap_or(wait.end)));
    if meanwhile.any(|(t, _)| erred(&part.key, t)) {
        return false;
    }
    // A rollout that a remediation or the recording's end cut off was going well if it had just gained a pod.
    let patience: Seconds = state["spec"]["minReadySeconds"].as_f64().unwrap_or(0.0) + wait.seconds() / 2.0;
    let recently = Interval::new((wait.end - patience).max(wait.start), wait.end);
    let gained = |pod: &&Timeline| {
        let is_ready = |at| pod.at(at).is_some_and(|state| object::is_true(state, "Ready"));
        pod.key.kind == "Pod" && is_ready(recently.end) && !is_ready(recently.start)
    };
    let below = diagnosis::descendants(upgrade.objects, part, wait.end);
    arrived.is_some() || Rollout::of(state).is_some_and(|it| !it.manual) && below.iter().any(gained)
}
