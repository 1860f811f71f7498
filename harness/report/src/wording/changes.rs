//! What an upgrade changed, in few words.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use upgauge_model::result::{
    Availability, CaseResult, Change, Changes, FieldChange, ImageChange, ObjectChange, ReleaseChanges,
    Restart, Verdict,
};

use super::findings::{rank, ranked};
use super::{clip, count};
use crate::format::duration;

const MOST_REFUSED: usize = 5;
const LONGEST_VALUE: usize = 120;

pub fn name(release: &ReleaseChanges) -> &str {
    if release.release.is_empty() { "Hooks and claims that name no release" } else { &release.release }
}

/// Each release with the gravest verdict among its findings. Those that need a look come first.
pub fn by_concern(result: &CaseResult) -> Vec<(&ReleaseChanges, Option<Verdict>)> {
    let mut gravest: HashMap<&str, Verdict> = HashMap::new();
    for (verdict, _, finding) in ranked(&result.checks) {
        if let Some(release) = finding.and_then(|it| it.release.as_deref()) {
            gravest.entry(release).or_insert(verdict);
        }
    }
    let releases = result.changes.iter().flat_map(|changes| &changes.releases);
    let mut all = Vec::from_iter(releases.map(|it| (it, gravest.get(it.release.as_str()).copied())));
    all.sort_by_cached_key(|(release, verdict)| {
        let loses = release.objects.iter().any(|it| it.change <= Change::Replaced);
        (rank(verdict.unwrap_or(Verdict::Pass)), !loses, release.release.is_empty())
    });
    all
}

/// `1 of 3 releases; objects: 1 added, 2 changed; 2 new images; 1 pod stopped`.
pub fn overview(changes: &Changes) -> String {
    let all = &changes.releases;
    if all.is_empty() {
        return "nothing that Flux applies".to_owned();
    }
    let touched = all.iter().filter(|it| !it.release.is_empty()).count();
    let images =
        BTreeSet::from_iter(all.iter().flat_map(|it| &it.images).filter_map(|it| it.new.as_ref())).len();
    let parts = [
        (touched > 0)
            .then(|| format!("{touched} of {}", count(touched + changes.unchanged_releases, "release"))),
        objects(all).map(|it| format!("objects: {it}")),
        (images > 0).then(|| count(images, "new image")),
        stopped(all),
        interrupted(all),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}

/// `1 removed, 2 changed`.
pub fn objects(releases: &[ReleaseChanges]) -> Option<String> {
    let mut numbers: BTreeMap<Change, usize> = BTreeMap::new();
    releases.iter().flat_map(|it| &it.objects).for_each(|it| *numbers.entry(it.change).or_default() += 1);
    let relabelled: usize = releases.iter().map(|it| it.relabelled).sum();
    let parts = numbers.iter().map(|(change, number)| format!("{number} {change}"));
    let parts = parts.chain((relabelled > 0).then(|| format!("{relabelled} relabelled")));
    parts.reduce(|all, part| format!("{all}, {part}"))
}

pub fn stopped(releases: &[ReleaseChanges]) -> Option<String> {
    let all = || releases.iter().flat_map(|it| &it.restarts);
    let restarted: usize = all().map(|it| it.stopped.len().min(it.started.len())).sum();
    let stopped = all().map(|it| it.stopped.len()).sum::<usize>() - restarted;
    let parts = [(restarted, "restarted"), (stopped, "stopped")].into_iter().filter(|(pods, _)| *pods > 0);
    parts.map(|(pods, how)| format!("{} {how}", count(pods, "pod"))).reduce(|a, b| format!("{a}, {b}"))
}

pub fn interrupted(releases: &[ReleaseChanges]) -> Option<String> {
    let services = releases.iter().flat_map(|it| &it.services).filter(|it| !it.outages().is_empty()).count();
    (services > 0).then(|| format!("{} lost all ready pods", count(services, "Service")))
}

/// `web 1.0.0 → 2.0.0`. Unset for what has no chart.
pub fn chart(release: &ReleaseChanges) -> Option<String> {
    let deployed = match (release.old_chart.as_deref(), release.new_chart.as_deref()) {
        (None, None) => None,
        (Some(old), Some(new)) if old == new => Some(old.to_owned()),
        (Some(old), Some(new)) => {
            let version = old.split_once(' ').and_then(|(name, _)| new.strip_prefix(name)?.strip_prefix(' '));
            Some(format!("{old} → {}", version.unwrap_or(new)))
        }
        (old, new) => Some(from_to(old, new)),
    };
    let attempted = release.attempted_version.as_ref().map(|version| format!("{version} was not deployed"));
    deployed.into_iter().chain(attempted).reduce(|deployed, attempted| format!("{deployed}; {attempted}"))
}

pub fn image(image: &ImageChange) -> String {
    from_to(image.old.as_deref(), image.new.as_deref())
}

fn from_to(old: Option<&str>, new: Option<&str>) -> String {
    format!("{} → {}", old.unwrap_or("(none)"), new.unwrap_or("(none)"))
}

/// Its lines, each with a space after the sign.
pub fn diff(field: &FieldChange) -> impl Iterator<Item = String> {
    field.diff.iter().filter_map(|line| {
        let mut rest = line.chars();
        Some(format!("{} {}", rest.next()?, rest.as_str()))
    })
}

/// A line for each field that the API server would not change.
pub fn refusals(refused: &ObjectChange) -> impl Iterator<Item = String> {
    refused.fields.iter().take(MOST_REFUSED).map(|it| format!("{} {}", refused.object, field(it)))
}

/// `spec.replicas: 1 → 2`, with the lines of a longer value side by side.
fn field(field: &FieldChange) -> String {
    let [old, new] = ['-', '+'].map(|sign| {
        let lines =
            Vec::from_iter(field.diff.iter().filter_map(|line| line.strip_prefix(sign)).map(str::trim));
        (!lines.is_empty()).then(|| clip(&lines.join(" "), LONGEST_VALUE))
    });
    format!("{}: {}", field.path, from_to(old.as_deref(), new.as_deref()))
}

/// The rest of a sentence that starts with the workload.
pub fn restart(restart: &Restart) -> String {
    let (stopped, started, pods) = (restart.stopped.len(), restart.started.len(), count(restart.pods, "pod"));
    match (stopped, started) {
        (0, 0) => format!("has a new template, and kept its {pods} on the old one"),
        (0, _) => format!("kept its {pods}, and has {started} more"),
        _ if stopped == started => format!("restarted {stopped} of {pods}"),
        _ => format!("stopped {stopped} of {pods}, and started {started}"),
    }
}

/// The rest of a sentence that starts with the Service.
pub fn availability(service: &Availability) -> String {
    let (outages, counts) = (service.outages(), || service.ready.iter().map(|(_, ready)| *ready));
    let length: f64 = outages.iter().filter_map(|(from, until)| Some((*until)? - from)).sum();
    let (least, last) = (counts().min().unwrap_or(0), counts().next_back().unwrap_or(0));
    match outages.last() {
        Some((from, None)) => format!("has had no ready pod since {}", duration(*from)),
        Some(_) => format!("had no ready pod for {}", duration(length.max(0.01))),
        None if service.removed => "was removed".to_owned(),
        None if service.added => format!("is new, and has {}", count(last, "ready pod")),
        None if last == 0 => "had no ready pod at any time".to_owned(),
        None if least == 0 => format!("had no ready pod before, and has {last}"),
        None => format!("always had at least {}", count(least, "ready pod")),
    }
}
