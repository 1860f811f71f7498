//! What the upgrade changed, by release, and where each finding belongs in that. It decides no verdict.

mod fields;
mod refusal;
mod workloads;

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use upgauge_kube::flux::{HELM_GROUP, KUSTOMIZE_GROUP, is_suspended};
use upgauge_kube::object::{self, Key, items, text};
use upgauge_kube::origin::{applied_by, is_hook};
use upgauge_model::check::CaseSpec;
use upgauge_model::check::defaults::UPGRADE;
use upgauge_model::result::{
    Availability, Change, Changes, CheckResult, Finding, ObjectChange, ReleaseChanges,
};

use super::pods::Pods;
use super::stays_available::ready_pods;
use super::upgrade::Upgrade;
use crate::evidence::Evidence;
use crate::history::{Need, Timeline};
use crate::interval::Interval;

const MOST_FIELDS: usize = 40;
/// These carry the labels of what they follow.
const DERIVED: [&str; 2] = ["Endpoints", "HelmChart"];

/// Also gives each finding its release, its file, and the change that was refused.
pub fn describe(evidence: &Evidence, spec: &CaseSpec, checks: &mut [CheckResult]) -> Option<Changes> {
    let upgrade = Upgrade::new(evidence, window(evidence, spec)?, false);
    let (pods, mut releases) = (Pods::new(&upgrade), BTreeMap::<String, ReleaseChanges>::new());
    let mut owners: HashMap<String, String> = HashMap::new();
    for timeline in upgrade.objects.all() {
        let Some(last) = timeline.during(upgrade.window).rev().find_map(|(_, state)| state) else {
            continue;
        };
        let Some(owner) = owner(timeline, last).filter(|_| upgrade.is_users(timeline)) else { continue };
        add(&upgrade, &pods, timeline, releases.entry(owner.clone()).or_default());
        owners.insert(timeline.key.to_string(), owner);
    }

    let place = |object: &str| spec.places.get(object).map(|it| (it.file.clone(), it.line));
    for finding in checks.iter_mut().flat_map(|check| check.findings.iter_mut().chain(&mut check.waived)) {
        finding.release = owners.get(&finding.object).filter(|it| !it.is_empty()).cloned();
        add_refusal(&upgrade, finding, &mut releases);
        let objects =
            finding.refused.iter().map(|it| &it.object).chain([&finding.object]).chain(&finding.release);
        let (file, line) = objects.filter_map(|it| place(it)).next().unzip();
        (finding.file, finding.line) = (file, line.flatten());
    }

    let all = releases.keys().filter(|name| !name.is_empty()).count();
    releases.retain(|_, it| has_news(it));
    let unchanged_releases = all - releases.keys().filter(|name| !name.is_empty()).count();
    let releases = releases.into_iter().map(|(release, mut it)| {
        it.objects.sort_by(|a, b| (a.change, &a.object).cmp(&(b.change, &b.object)));
        it.images.sort_by(|a, b| a.workload.cmp(&b.workload));
        it.restarts.sort_by(|a, b| a.workload.cmp(&b.workload));
        it.services.sort_by(|a, b| a.service.cmp(&b.service));
        for object in &mut it.objects {
            let (file, line) = place(&object.object).unzip();
            (object.file, object.line) = (file, line.flatten());
            object.more_fields = object.fields.split_off(object.fields.len().min(MOST_FIELDS)).len();
        }
        ReleaseChanges { release, ..it }
    });
    let doubt =
        evidence.incomplete.clone().or_else(|| evidence.history.gap([Need::CoreWatches], upgrade.window));
    let window = (upgrade.window.start, upgrade.window.end);
    Some(Changes { window, doubt, releases: releases.collect(), unchanged_releases })
}

/// That of the default checks, or as much of it as was recorded.
fn window(evidence: &Evidence, spec: &CaseSpec) -> Option<Interval> {
    let mut defaults = spec.checks.iter().filter(|check| check.rule.as_default().is_some());
    let window = &defaults.find(|check| check.window.since.as_deref() == Some(UPGRADE))?.window;
    let at = |name: &Option<String>| Some(evidence.moments.came(name.as_ref()?).ok()?.0);
    let start = at(&window.since)?;
    Some(Interval::new(start, at(&window.until).unwrap_or(evidence.history.end).max(start)))
}

fn is_applier(key: &Key) -> bool {
    [(HELM_GROUP, "HelmRelease"), (KUSTOMIZE_GROUP, "Kustomization")].contains(&(&key.group, &key.kind))
}

/// The release to list it under, which is empty for a hook or a claim that names none. Unset for what controllers make.
fn owner(timeline: &Timeline, state: &Value) -> Option<String> {
    let key = &timeline.key;
    match applied_by(state) {
        _ if is_applier(key) => Some(key.to_string()),
        _ if DERIVED.contains(&key.kind.as_str()) => None,
        Some(applier) => Some(applier.to_string()),
        None => {
            let is_own_hook = is_hook(state) && items(state, "/metadata/ownerReferences").is_empty();
            (is_own_hook || key.kind == "PersistentVolumeClaim").then(String::new)
        }
    }
}

fn add(upgrade: &Upgrade, pods: &Pods, timeline: &Timeline, release: &mut ReleaseChanges) {
    // What waits for a finalizer is as good as gone.
    let [before, after] = [upgrade.before(timeline), upgrade.after(timeline)]
        .map(|it| it.filter(|it| !object::is_deleting(it)));
    let difference = before.zip(after).map(|(old, new)| fields::between(old, new)).unwrap_or_default();
    let change = match (before, after) {
        (None, None) => upgrade.before(timeline).is_none().then_some(Change::Temporary),
        (None, Some(_)) => Some(Change::Added),
        (Some(_), None) => Some(Change::Removed),
        (Some(old), Some(new)) if old["metadata"]["uid"] != new["metadata"]["uid"] => Some(Change::Replaced),
        _ => (!difference.fields.is_empty()).then_some(Change::Changed),
    };
    let (key, object) = (&timeline.key, timeline.key.to_string());
    match change {
        Some(change) => {
            let (object, fields) = (object.clone(), difference.fields);
            release.objects.push(ObjectChange { object, change, fields, ..ObjectChange::default() });
        }
        None if difference.relabelled => release.relabelled += 1,
        None => release.unchanged += usize::from(!is_applier(key)),
    }
    release.images.extend(workloads::images(timeline, before, after));
    release.restarts.extend(workloads::restart(upgrade, pods, timeline));
    if key.group.is_empty() && key.kind == "Service" {
        let (added, removed) = (before.is_none(), after.is_none());
        let ready = ready_pods(upgrade, pods, timeline);
        release.services.extend(ready.map(|ready| Availability { service: object, ready, added, removed }));
    }
    if is_applier(key) {
        release.unready = after.is_some_and(|it| !object::is_true(it, "Ready") && !is_suspended(it));
        let [old, new] = [before, after].map(|state| state.and_then(deployed));
        let attempted =
            after.filter(|_| key.group == HELM_GROUP).map(|it| text(it, "/status/lastAttemptedRevision"));
        let attempted = attempted.filter(|it| !it.is_empty() && Some(*it) != new.map(|(_, version)| version));
        release.attempted_version = attempted.map(str::to_owned);
        [release.old_chart, release.new_chart] =
            [old, new].map(|it| it.map(|(name, version)| format!("{name} {version}")));
    }
}

/// The name and version of the chart that a HelmRelease last deployed with success.
fn deployed(release: &Value) -> Option<(&str, &str)> {
    let mut history = items(release, "/status/history").iter();
    let last = history.find(|it| ["deployed", "superseded"].contains(&text(it, "/status")))?;
    Some((text(last, "/chartName"), text(last, "/chartVersion")))
}

fn add_refusal(upgrade: &Upgrade, finding: &mut Finding, releases: &mut BTreeMap<String, ReleaseChanges>) {
    let Some((refused, remedy)) = refusal::explain(upgrade, finding) else { return };
    let release = releases.entry(finding.object.clone()).or_default();
    if !release.objects.iter().any(|it| it.object == refused.object) {
        release.unchanged = release.unchanged.saturating_sub(1);
        release.objects.push(refused.clone());
    }
    (finding.refused, finding.remedy) = (Some(refused), remedy.to_owned());
}

fn has_news(release: &ReleaseChanges) -> bool {
    !(release.objects.is_empty() && release.restarts.is_empty())
        || release.relabelled > 0
        || release.old_chart != release.new_chart
        || release.attempted_version.is_some()
        || release.services.iter().any(|it| it.ready.len() > 1)
}
