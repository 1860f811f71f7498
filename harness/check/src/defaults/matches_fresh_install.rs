//! `matches-fresh-install`: the new ref gives the same objects whether it is upgraded to or installed afresh.

use std::collections::BTreeMap;

use serde_json::Value;
use upgauge_kube::flux::is_suspended;
use upgauge_kube::kstatus::{self, Status};
use upgauge_kube::object::{self, Key, is_true, text};
use upgauge_kube::origin::{applied_by, is_hook};
use upgauge_kube::workload::pod_template;
use upgauge_model::check::defaults::FRESH_INSTALL;
use upgauge_model::recording::FreshInstall;

use super::definition::{CheckDefinition, DefaultCheck, OBJECTS};
use super::finding::{Finding, Findings, Severity};
use super::missing_fields::{self, Missing, is_variant};
use super::readiness::lacks;
use super::upgrade::Upgrade;
use crate::diagnosis::present_symptom;
use crate::wording::plural;

pub const CHECK: DefaultCheck = DefaultCheck {
    definition: CheckDefinition {
        name: "matches-fresh-install",
        description: "The upgraded cluster has the objects and fields that a fresh install of the new ref has.",
        fails_when: Some(
            "It lacks an object or a field that a fresh install has, or the new ref cannot be installed at all",
        ),
        warns_when: Some("It keeps something that a fresh install lacks"),
        advice: "Render the same on install and on upgrade: look for `.Release.IsInstall`, `lookup`, hooks that run \
                 only on install, and list items that share a name.",
        since: FRESH_INSTALL,
        not_in_observe: Some("it needs a second cluster"),
        ..CheckDefinition::USUAL
    },
    needs: OBJECTS,
    judge,
};

/// These run once and may be cleaned up, `crds-match` has the CRDs, and the rest only follow other objects.
const NOT_COMPARED: [&str; 5] = ["Job", "Pod", "CustomResourceDefinition", "Endpoints", "HelmChart"];
/// Hooks of these kinds usually serve only another hook.
const HELPERS: [&str; 8] = [
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "NetworkPolicy",
];
const LONGEST_VALUE: usize = 120;

type Objects<'a> = BTreeMap<Key, &'a Value>;

fn judge(upgrade: &Upgrade) -> Findings {
    let mut installs = upgrade.evidence.history.fresh_installs.iter();
    let Some((_, install)) = installs.find(|(at, _)| upgrade.window.contains(*at)) else {
        return Findings {
            undecided: Some("no fresh install was recorded".to_owned()),
            ..Findings::default()
        };
    };
    if let Some(why) = &install.skipped {
        return Findings::not_applicable(&format!("there was no fresh install: {why}"));
    }
    let start = upgrade.window.start;
    let fresh: Objects = install.objects.iter().map(|object| (Key::of(object), object)).collect();
    // What differs under something that did not converge only follows from that, and `converged` reports it.
    let mut converged = Vec::from_iter(upgrade.releases.iter().chain(&upgrade.kustomizations));
    converged.retain(|it| {
        it.at(start).is_some_and(|state| !is_suspended(state)) && lacks(upgrade, it, start).is_none()
    });
    let (ready, unready): (Objects, Objects) = converged
        .iter()
        .filter_map(|it| fresh.get_key_value(&it.key))
        .map(|(key, it)| (key.clone(), *it))
        .partition(|(_, it)| is_true(it, "Ready"));
    let all_converged = converged.len() == upgrade.releases.len() + upgrade.kustomizations.len();

    let mut found = Vec::from_iter(not_installed(upgrade, install, &unready));
    let is_compared = |key: &Key, state: &Value| {
        let by_ready = applied_by(state)
            .map_or(all_converged && unready.is_empty() && is_hook(state), |by| ready.contains_key(&by));
        by_ready && !NOT_COMPARED.contains(&key.kind.as_str()) && !object::is_deleting(state)
    };
    let upgraded: Objects =
        upgrade.objects.all().filter_map(|it| Some((it.key.clone(), it.at(start)?))).collect();
    let only_in = |these: &Objects<'_>, not: &Objects| -> Vec<Key> {
        these
            .iter()
            .filter(|(key, state)| !not.contains_key(key) && is_compared(key, state))
            .map(|(key, _)| key.clone())
            .collect()
    };
    let (absent, mut extra) = (only_in(&fresh, &upgraded), only_in(&upgraded, &fresh));
    let mut lacking: Vec<Key> = Vec::new();
    for key in absent.into_iter().filter(|key| is_needed(key, &fresh)) {
        let is_twin = |it: &Key| {
            (&it.kind, &it.namespace) == (&key.kind, &key.namespace) && is_variant(&it.name, &key.name)
        };
        match extra.iter().position(is_twin) {
            Some(twin) => drop(extra.remove(twin)),
            None => lacking.push(key),
        }
    }
    extra.retain(|key| !is_hook(upgraded[key]));
    let finding = |severity, key: &Key, what: &str| Finding::new(severity, key, start, what.to_owned());
    found.extend(lacking.iter().map(|key| {
        finding(Severity::Failure, key, "is in a fresh install, and not in the upgraded cluster")
    }));
    found.extend(extra.iter().map(|key| {
        finding(Severity::Warning, key, "is left over: a fresh install does not have it")
            .remedy("Delete it once nothing needs it.")
    }));

    let both = fresh.iter().filter(|(key, state)| is_compared(key, state) && !is_hook(state));
    let both = Vec::from_iter(both.filter_map(|(key, state)| Some((key, *state, *upgraded.get(key)?))));
    for (key, fresh, upgraded) in &both {
        let about = |severity, verb, missing| of_fields(finding(severity, key, verb), missing);
        found.extend(about(Severity::Failure, "lacks", missing_fields::between(fresh, upgraded)));
        found.extend(about(Severity::Warning, "keeps", missing_fields::between(upgraded, fresh)));
    }
    let doubtful = found.iter().any(|it| it.severity == Severity::Doubtful);
    let undecided = match (&install.error, doubtful) {
        (_, true) => Some(
            "the time scale made a timeout of the fresh install too short; lower --time-scale".to_owned(),
        ),
        (Some(error), _) if unready.is_empty() && all_converged => {
            Some(format!("the fresh install did not end: {error}"))
        }
        _ => None,
    };
    let summary = match ready.len() {
        0 => "nothing converged, so there is nothing to compare".to_owned(),
        _ => format!("a fresh install has the same {}, with the same fields", plural(both.len(), "object")),
    };
    Findings { undecided, ..Findings::new(ready.len() + found.len(), summary, found) }
}

/// One finding, for the first that failed by itself. The others wait for it.
fn not_installed(upgrade: &Upgrade, install: &FreshInstall, unready: &Objects) -> Option<Finding> {
    let ready = |state| object::condition(state, "Ready");
    let waits = |state| {
        ready(state).is_none_or(|it| {
            ["DependencyNotReady", "HealthCheckFailed", "Progressing"].contains(&text(it, "/reason"))
        })
    };
    let (key, state) = unready.iter().min_by_key(|(_, state)| waits(state))?;
    let says = ready(state).map_or("no status".to_owned(), object::describe);
    let released = object::condition(state, "Released").map_or("", |it| text(it, "/message"));
    let timed_out = ["timeout", "timed out", "deadline exceeded"]
        .iter()
        .any(|it| says.contains(it) || released.contains(it));
    let (pods, others): (Vec<&Value>, Vec<&Value>) =
        install.objects.iter().partition(|it| it["kind"] == "Pod");
    let refused =
        pods.into_iter().find_map(|pod| Some((pod, present_symptom(pod).filter(|it| it.is_error)?)));
    let mut applied = others.into_iter().filter(|it| !unready.contains_key(&Key::of(it)));
    let stuck = applied.find(|it| {
        kstatus::status(it, []) != Status::Current || it["kind"] == "Job" && !is_true(it, "Complete")
    });
    let severity = match timed_out && stuck.is_none() && refused.is_none() && upgrade.evidence.scale > 1.0 {
        true => Severity::Doubtful,
        false => Severity::InferredFailure,
    };
    let cause =
        refused.map_or(String::new(), |(pod, it)| format!("{} there says: {}; ", Key::of(pod), it.detail));
    let what = format!("cannot be installed on a new cluster: {cause}it has {says}");
    let finding = Finding::new(severity, key, upgrade.window.start, what).remedy(
        "The new ref relies on something that only the old one made. Provide it, or give it with --stubs.",
    );
    let finding = stuck
        .into_iter()
        .fold(finding, |finding, it| finding.consequence(&Key::of(it), "never became ready there"));
    Some(
        unready
            .keys()
            .filter(|other| *other != key)
            .fold(finding, |finding, other| finding.consequence(other, "is not Ready there either")),
    )
}

/// Whether an object that is absent would be missed.
fn is_needed(key: &Key, fresh: &Objects) -> bool {
    let quoted = Value::from(key.name.as_str()).to_string();
    let uses_it = |(other, state): (&Key, &&Value)| {
        other.namespace == key.namespace
            && !is_hook(state)
            && pod_template(state).is_some_and(|pod| pod["spec"].to_string().contains(&quoted))
    };
    !is_hook(fresh[key]) || !HELPERS.contains(&key.kind.as_str()) || fresh.iter().any(uses_it)
}

/// `finding` has only its verb so far. The upgraded cluster's side is the old value, and the fresh one's the new.
fn of_fields(mut finding: Finding, missing: Vec<Missing>) -> Option<Finding> {
    let (first, others) = missing.split_first()?;
    let value = first.value.to_string();
    let value = if value.contains("redacted:") {
        "set".to_owned()
    } else {
        value.chars().take(LONGEST_VALUE).collect()
    };
    let more = match others {
        [] => String::new(),
        _ => {
            format!(" (and {})", Vec::from_iter(others.iter().take(5).map(|it| it.path.as_str())).join(", "))
        }
    };
    let lacks = finding.severity == Severity::Failure;
    finding.what +=
        &format!(" {}{more}, which a fresh install {}", first.path, if lacks { "has" } else { "lacks" });
    let finding = finding.field(&first.path);
    Some(if lacks { finding.values("absent", value) } else { finding.values(value, "absent") })
}
