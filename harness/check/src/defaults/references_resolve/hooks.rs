//! What shows only on the way: a hook that needed something which was not there while it ran.

use upgauge_kube::object::{is_true, text};
use upgauge_kube::origin::is_hook;
use upgauge_kube::references::{Activity, Permissions, Workload};

use super::Comparison;
use crate::defaults::finding::{Finding, Severity};
use crate::diagnosis::needs::{self, Unmet};
use crate::history::Timeline;
use crate::interval::Interval;

const REMEDY: &str = "Helm applies a chart's other objects only after the hooks that precede them. Make what the hook \
                      needs a hook too, with a lower `helm.sh/hook-weight`, or run the hook `post-upgrade`.";

/// One run of a hook.
struct Run<'a> {
    hook: Workload<'a>,
    during: Interval,
    is_held_up: bool,
}

pub fn unserved(comparison: &Comparison) -> Vec<Finding> {
    let upgrade = comparison.upgrade;
    let timelines = upgrade.objects.all().filter(|it| matches!(it.key.kind.as_str(), "Job" | "Pod"));
    let runs: Vec<Run> = timelines.filter_map(|timeline| first_run(timeline, upgrade.window)).collect();
    let permissions = if runs.is_empty() { None } else { Permissions::new(comparison.after.snapshot) };
    let judge =
        |run: &Run| missing(comparison, run).or_else(|| unbound(comparison, permissions.as_ref()?, run));
    runs.iter().filter_map(judge).collect()
}

fn first_run<'a>(timeline: &'a Timeline, window: Interval) -> Option<Run<'a>> {
    let (start, state) = timeline.creations().find(|(at, state)| window.contains(*at) && is_hook(state))?;
    // A Job's pods may carry its annotations, and it speaks for them.
    let hook = Workload::of(state)
        .filter(|it| it.activity == Activity::Hook && state["metadata"]["ownerReferences"].is_null())?;
    let (mut end, mut is_held_up) = (window.end, true);
    for (at, state) in timeline.during(Interval::new(start, window.end)) {
        is_held_up &= state.is_none_or(needs::is_held_up);
        if state.is_none_or(|it| is_true(it, "Complete") || text(it, "/status/phase") == "Succeeded") {
            end = at;
            break;
        }
    }
    Some(Run { hook, during: Interval::new(start, end), is_held_up })
}

fn missing(comparison: &Comparison, run: &Run) -> Option<Finding> {
    let Comparison { upgrade, before, after, suppliers } = comparison;
    let judge = |Unmet { field, target }: Unmet| {
        let (object, timeline) = (&target.object, upgrade.objects.get(&target.object));
        let is_ordered = after.snapshot.get(object).is_none() && after.snapshot.provider(object).is_some();
        let was_missed = before.to_target(&target).iter().any(|it| it.outcome.is_missing())
            || before.to_object(object).iter().any(|it| it.outcome.is_missing() && timeline.is_none());
        let (severity, why) = match timeline {
            Some(it) if it.at(run.during.end).is_some() => {
                (Severity::InferredFailure, "which was not there while it ran")
            }
            Some(it) if it.first_seen() > run.during.start => {
                (Severity::InferredFailure, "which was created only after it")
            }
            Some(_) => (Severity::InferredFailure, "which had been deleted"),
            None if run.is_held_up => (Severity::InferredFailure, "which does not exist yet"),
            None if was_missed || is_ordered || suppliers.is_made_by_job(object) => return None,
            None => (Severity::Warning, "which neither version provides"),
        };
        Some((severity, field, target, why))
    };
    let mut all: Vec<_> =
        needs::unmet(upgrade.objects, run.hook.object, run.during).into_iter().filter_map(judge).collect();
    all.sort_by_key(|(severity, ..)| *severity);
    let ((severity, field, target, why), others) = all.split_first()?;
    let what = format!("is a hook that cannot start without {target} at {field}, {why}");
    let finding = Finding::new(*severity, &run.hook.key, run.during.end, what).field(field);
    let finding = finding.values("no such reference", target).remedy(REMEDY);
    Some(others.iter().fold(finding, |finding, (_, _, target, _)| {
        finding.consequence(&run.hook.key, format!("also lacks {target}"))
    }))
}

/// The permissions of an account that only the hook runs as are meant for the hook.
fn unbound(comparison: &Comparison, permissions: &Permissions, run: &Run) -> Option<Finding> {
    let (account, grants) = (run.hook.account(), permissions.of(&run.hook));
    let is_late = |key| {
        let timeline = comparison.upgrade.objects.get(key);
        timeline.is_some_and(|it| it.first_seen() > run.during.end)
    };
    let late: Option<Vec<_>> =
        grants.iter().map(|it| [it.binding, &it.role].into_iter().find(|key| is_late(*key))).collect();
    let late = *late?.first().filter(|_| !comparison.after.snapshot.is_in_use(&account))?;
    let what = format!(
        "is a hook that ran as {account} with no permissions, since {late} was created only after it"
    );
    let finding = Finding::new(Severity::InferredFailure, &run.hook.key, run.during.end, what);
    Some(finding.field(format!("{}.serviceAccountName", run.hook.path)).remedy(REMEDY))
}
