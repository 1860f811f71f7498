//! A whole case: its measurements, its checks, and whether it went as it must.

use std::fs::File;

use upgauge_model::check::CaseSpec;
use upgauge_model::plan::{Assumption, Topic};
use upgauge_model::recording::{self, Ending, Event, Recording};
use upgauge_model::result::{self, CaseResult, CheckResult, Restored, Verdict};

use crate::defaults::{Upgrade, changes};
use crate::evidence::{Evidence, Measured};
use crate::history::{History, Objects, Store};
use crate::holds::Holds;
use crate::holds::queue::Queue;
use crate::interval::Interval;
use crate::moments::Moments;
use crate::{not_tested, rules, waivers};

/// Judges a case from its recording alone.
pub fn judge(recording: &Recording) -> CaseResult {
    judge_with(recording, Objects::default())
}

/// The same in far less memory: the states of objects stay in the file, and are read as the checks ask for them.
pub fn judge_file(file: File) -> Result<CaseResult, recording::Error> {
    let store = Store::new(file);
    let result = store.index().map(|(recording, objects)| judge_with(&recording, objects))?;
    store.close()?;
    Ok(result)
}

fn judge_with<'a>(recording: &'a Recording, objects: Objects<'a>) -> CaseResult {
    let (header, spec) = (&recording.header, &recording.header.spec);
    let mut history = History::new(recording, objects);
    let holds = Holds::measure(&history);
    let mut measured = Measured {
        queue: Queue::measure(&history, &holds),
        moments: Moments::find(&history, &spec.moments),
        holds,
        invalid: None,
    };
    measured.invalid = invalid(&measured.evidence(&history, header));

    let skipped = matches!(history.ending, Some(Ending::Skipped(_)));
    let judge = |check| {
        let result = rules::judge(&measured.evidence(&history, header), check);
        history.objects.make_room();
        result
    };
    let mut checks: Vec<CheckResult> = spec.checks.iter().filter(|_| !skipped).map(judge).collect();
    let (evidence, holds) = (measured.evidence(&history, header), &measured.holds);
    let changes = changes::describe(&evidence, spec, &mut checks);
    let undecided = (evidence.incomplete.clone())
        .or_else(|| evidence.invalid.clone())
        .or_else(|| {
            assumptions(recording, &checks)
                .into_iter()
                .find(|it| it.topic == Topic::Untested)
                .map(|it| it.text)
        })
        .or_else(|| checks.is_empty().then(|| "the case has no checks".to_owned()));
    let any = |verdict| checks.iter().any(|check| check.verdict == verdict);
    let verdict = match () {
        () if skipped => Verdict::Skipped,
        () if any(Verdict::Fail) || spec.fail_on_warning && any(Verdict::Warn) => Verdict::Fail,
        () if undecided.is_some() || any(Verdict::Inconclusive) => Verdict::Inconclusive,
        () => Verdict::Pass,
    };
    let reason = undecided.or_else(|| surprise(spec, &checks));

    let mut all: Vec<_> = holds.all().cloned().collect();
    all.sort_by(|a, b| a.start.total_cmp(&b.start));
    let workers = holds.workers.iter().filter(|(_, workers)| **workers > 0);
    let assumptions = assumptions(recording, &checks);
    CaseResult {
        format: result::FORMAT,
        scenario: spec.scenario.clone(),
        case: spec.case.clone(),
        description: spec.description.clone(),
        parameters: spec.parameters.clone(),
        verdict,
        as_expected: reason.is_none(),
        must_fail: spec.fails.clone(),
        reason,
        ending: history.ending.cloned(),
        time_scale: spec.time_scale,
        cluster: header.cluster.clone(),
        started_at: header.started_at.clone(),
        seconds: history.end,
        restored: history
            .restored
            .map(|(taken_at, seconds)| Restored { taken_at: taken_at.to_owned(), seconds }),
        command: header.command.clone(),
        components: history.components.iter().copied().cloned().collect(),
        not_tested: not_tested::lines(&history, spec, &assumptions),
        assumptions,
        checks,
        changes,
        files_url: spec.files_url.clone(),
        holds: all,
        queued: evidence.queue.queued(),
        workers: workers.map(|(name, workers)| (name.clone(), *workers)).collect(),
        moments: evidence.moments.list(),
        transitions: rules::transitions(&history, &spec.checks),
    }
}

fn assumptions(recording: &Recording, checks: &[CheckResult]) -> Vec<Assumption> {
    let assumed = recording.entries.iter().filter_map(|entry| match &entry.event {
        Event::Assumed(assumption) => Some(assumption.clone()),
        Event::Restored { taken_at } => Some(Assumption {
            topic: Topic::Assumed,
            text: format!(
                "the old version was restored from a snapshot of {taken_at}; --no-snapshots installs it anew"
            ),
        }),
        _ => None,
    });
    let mut all: Vec<Assumption> = assumed.chain(waivers::listed(&recording.header, checks)).collect();
    all.sort();
    all.dedup();
    all
}

/// Why the run was not the experiment that the scenario describes.
fn invalid(evidence: &Evidence) -> Option<String> {
    let history = evidence.history;
    let mut lines = history.processes.values().flat_map(|process| &process.logs);
    let unsupported = lines.find_map(|line| {
        let field = line.unsupported_field.as_ref()?;
        Some(format!("this helm-controller does not support {field}, which {} sets", line.release))
    });
    // A step can only guess what Flux will make of what it serves, so what was recorded afterwards decides.
    let idle = history.deploys.iter().skip(1).filter(|deploy| !deploy.changed).find(|deploy| {
        let next = history.deploys.iter().map(|next| next.began).find(|next| *next > deploy.began);
        !Upgrade::new(evidence, Interval::new(deploy.began, next.unwrap_or(history.end)), false)
            .changed_objects()
    });
    unsupported.or(idle.map(|deploy| format!("the upgrade to {} changed nothing", deploy.version)))
}

/// How the checks differ from what the case expects of them.
fn surprise(spec: &CaseSpec, checks: &[CheckResult]) -> Option<String> {
    let with = |verdict| checks.iter().filter(move |check| check.verdict == verdict);
    let listed = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(", "));
    let unbidden = with(Verdict::Fail).filter(|check| !spec.fails.contains(&check.name));
    if let Some(names) = listed(unbidden.map(|check| check.name.as_str()).collect()) {
        let which = if spec.fails.is_empty() { "" } else { ", which this control must not fail" };
        return Some(format!("{names} failed{which}"));
    }
    let warnings = with(Verdict::Warn).filter(|_| spec.fail_on_warning);
    if let Some(names) = listed(warnings.map(|check| check.name.as_str()).collect()) {
        return Some(format!("{names} warned, and warnings count as failures"));
    }
    let open = |name: &String| {
        with(Verdict::Fail).chain(with(Verdict::Inconclusive)).any(|check| check.name == *name)
    };
    if let Some(names) = listed(spec.fails.iter().filter(|name| !open(name)).map(String::as_str).collect()) {
        return Some(format!("this control must fail {names}, and did not"));
    }
    if let Some(names) = listed(with(Verdict::Inconclusive).map(|check| check.name.as_str()).collect()) {
        return Some(format!("{names} could not be decided"));
    }
    let because = spec.because.as_deref().filter(|_| !spec.fails.is_empty())?;
    let names_it = |check: &CheckResult| {
        let mut causes = check.causes.iter().flat_map(|cause| [&cause.object, &cause.detail]);
        check.message.contains(because) || causes.any(|text| text.contains(because))
    };
    (!with(Verdict::Fail).any(names_it))
        .then(|| format!("this control failed, but not because of {because:?}"))
}
