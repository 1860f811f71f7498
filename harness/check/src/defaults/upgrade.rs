//! The part of a recording that a default check looks at, and the questions that several of them ask of it.

use serde_json::{Value, json};
use upgauge_kube::flux::{self, KUSTOMIZE_GROUP, SOURCE_GROUP};
use upgauge_kube::object::Key;
use upgauge_kube::origin::applied_by;
use upgauge_kube::selector::Selector;
use upgauge_kube::{object, workload};
use upgauge_model::Seconds;
use upgauge_model::check::defaults::CANARY_LABEL;
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::recording::{AuditWrite, Fate};
use upgauge_model::result::Attempt;

use crate::evidence::Evidence;
use crate::history::{Objects, Timeline, release};
use crate::interval::Interval;

pub const NO_RELEASES: &str = "there are no HelmReleases";
const CANARY_NAMESPACE: &str = "upgauge-canary";
const APPLIED_BY: &str = "kustomize.toolkit.fluxcd.io/name";

pub struct Upgrade<'a> {
    pub evidence: &'a Evidence<'a>,
    pub objects: &'a Objects<'a>,
    pub window: Interval,
    /// The platform's own HelmReleases.
    pub releases: Vec<&'a Timeline<'a>>,
    pub canaries: Vec<&'a Timeline<'a>>,
    pub kustomizations: Vec<&'a Timeline<'a>>,
    /// The run was meant to have canaries.
    pub canary: bool,
}

impl<'a> Upgrade<'a> {
    pub fn new(evidence: &'a Evidence<'a>, window: Interval, canary: bool) -> Self {
        let objects = &evidence.history.objects;
        let is_canary =
            |release: &&Timeline| release.last().is_some_and(|it| object::label(it, CANARY_LABEL).is_some());
        let (canaries, releases) = objects.select(&release::all(), window).into_iter().partition(is_canary);
        let kustomizations = objects.select(&Selector::all(KUSTOMIZE_GROUP, "Kustomization"), window);
        Self { evidence, objects, window, releases, canaries, kustomizations, canary }
    }

    /// At the window's start.
    pub fn before<'t>(&self, timeline: &'t Timeline) -> Option<&'t Value> {
        timeline.at(self.window.start)
    }

    /// At the window's end.
    pub fn after<'t>(&self, timeline: &'t Timeline) -> Option<&'t Value> {
        timeline.at(self.window.end)
    }

    /// Whether it is the user's, and not the cluster's own, Flux's or a canary's.
    pub fn is_users(&self, timeline: &Timeline) -> bool {
        let Some(state) = timeline.last() else { return false };
        let (key, is_namespace) = (&timeline.key, timeline.key.kind == "Namespace");
        let home = if is_namespace { &key.name } else { &key.namespace };
        let is_canary = home == CANARY_NAMESPACE;
        let is_flux = object::label(state, "app.kubernetes.io/part-of") == Some("flux")
            || key.kind == "CustomResourceDefinition" && key.name.ends_with(".fluxcd.io");
        let is_built_in = timeline.first_seen() < self.evidence.history.start
            || is_namespace && (home == "default" || home.starts_with("kube-"));
        !is_canary && !is_flux && (applied_by(state).is_some() || !is_built_in)
    }

    /// The user's objects of this kind, of any time in the window.
    pub fn users(&self, group: &str, kind: &str) -> Vec<&'a Timeline<'a>> {
        let mut all = self.objects.select(&Selector::all(group, kind), self.window);
        all.retain(|timeline| self.is_users(timeline));
        all
    }

    /// The user's Deployments, StatefulSets and DaemonSets.
    pub fn workloads(&self) -> Vec<&'a Timeline<'a>> {
        workload::KINDS.into_iter().flat_map(|kind| self.users("apps", kind)).collect()
    }

    /// The release's Helm actions that start in the window.
    pub fn attempts(&self, release: &Timeline) -> Vec<&'a Attempt> {
        let all = self.evidence.holds.of(release).iter().flat_map(|hold| &hold.attempts);
        all.filter(|attempt| self.window.contains(attempt.start)).collect()
    }

    /// When and why a wait within this time ended on the certainty that the object has this fate.
    pub fn foregone(&self, key: &Key, fate: Fate, within: Interval) -> Option<(Seconds, &'a str)> {
        let mut all = self.evidence.history.foregone.iter();
        let (at, found) =
            all.find(|(at, it)| within.contains(*at) && it.object == *key && it.fate == fate)?;
        Some((*at, &found.message))
    }

    /// Why a release's Helm actions are not known.
    pub fn unobserved(&self) -> Option<String> {
        let blind = self.evidence.history.processes.is_empty() && !self.releases.is_empty();
        blind.then(|| "no helm-controller was observed".to_owned())
    }

    /// Whether the Flux object has another spec, source revision or values at the window's end than at its start.
    pub fn has_new_inputs(&self, timeline: &Timeline) -> bool {
        self.has_new_inputs_since(timeline, self.window.start)
    }

    pub fn has_new_inputs_since(&self, timeline: &Timeline, since: Seconds) -> bool {
        let inputs = |at: Seconds| {
            let state = timeline.at(at)?;
            let source = self.objects.source(state).and_then(|source| source.at(at));
            let values = self.value_sources(state).map(|from| from.at(at).map(|it| &it["data"]));
            Some((
                &state["spec"],
                source.map(|it| (flux::revision(it), &it["status"]["artifact"]["digest"])),
                values.collect::<Vec<_>>(),
            ))
        };
        inputs(since) != inputs(self.window.end)
    }

    /// The ConfigMaps and Secrets that the Flux object takes values from.
    pub fn value_sources(&self, state: &Value) -> impl Iterator<Item = &'a Timeline<'a>> {
        flux::value_sources(state).filter_map(|key| self.objects.get(&key))
    }

    /// Whether a release acted on new inputs, or a Kustomization made, changed or deleted anything but a source.
    pub fn changed_objects(&self) -> bool {
        let by_flux = |timeline: &&Timeline| {
            timeline.key.group != SOURCE_GROUP
                && self.after(timeline).or(self.before(timeline)).is_some_and(|state| {
                    object::label(state, APPLIED_BY).is_some()
                        && state["metadata"]["ownerReferences"].is_null()
                })
        };
        // A kind that is not watched shows only in the audit log.
        let applied = self.evidence.history.audit.iter().any(|write| {
            self.window.contains(write.at) && write.user.contains("kustomize-controller") && is_content(write)
        });
        let acted = self.releases.iter().any(|it| !self.attempts(it).is_empty() && self.has_new_inputs(it));
        let mut controllers = self.objects.select(&Selector::all("apps", "Deployment"), self.window);
        controllers.retain(|it| it.key.namespace == "flux-system" && !self.is_users(it));
        acted
            || applied
            || controllers
                .iter()
                .any(|it| self.before(it).map(|it| &it["spec"]) != self.after(it).map(|it| &it["spec"]))
            || self.objects.all().filter(by_flux).any(|timeline| self.difference(timeline).is_some())
    }

    /// How what is declared of the object differs between the window's ends.
    pub fn difference(&self, timeline: &Timeline) -> Option<String> {
        match (self.before(timeline), self.after(timeline)) {
            (None, None) => None,
            (None, Some(_)) => Some("was created".to_owned()),
            (Some(_), None) => Some("was deleted".to_owned()),
            (Some(before), Some(after)) => {
                first_difference(&declared(before), &declared(after)).map(|path| format!("changed at {path}"))
            }
        }
    }
}

/// Whether the write succeeded and is to what an object declares, not to a controller's own books.
pub fn is_content(write: &AuditWrite) -> bool {
    is_telling(write)
        && write.subresource.is_empty()
        && !write.name.starts_with("sh.helm.release.")
        && !write.group.ends_with(".toolkit.fluxcd.io")
}

pub fn is_telling(write: &AuditWrite) -> bool {
    (200..300).contains(&write.code)
        && !write.name.is_empty()
        && !matches!(write.resource.as_str(), "events" | "leases")
}

/// Whether the action installs or upgrades.
pub fn deploys(attempt: &Attempt) -> bool {
    matches!(attempt.action, HelmAction::Install | HelmAction::Upgrade)
}

pub fn went_badly(attempt: &Attempt) -> bool {
    matches!(attempt.outcome, Outcome::Failed | Outcome::Timeout | Outcome::Interrupted)
}

/// An object without what changes by itself, and without the requests to reconcile it.
fn declared(state: &Value) -> Value {
    let mut annotations = state["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|name, _| !name.starts_with("reconcile.fluxcd.io/"));
    let mut declared = state.clone();
    declared["metadata"] = json!({"labels": state["metadata"]["labels"], "annotations": annotations});
    declared["status"] = Value::Null;
    declared
}

/// The path of the first field that differs, such as `/spec/replicas`.
pub fn first_difference(a: &Value, b: &Value) -> Option<String> {
    let within = |name: &str, a, b| first_difference(a, b).map(|path| format!("/{name}{path}"));
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => left
            .keys()
            .chain(right.keys().filter(|name| !left.contains_key(*name)))
            .find_map(|name| within(name, &a[name], &b[name])),
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            (0..left.len()).find_map(|index| within(&index.to_string(), &a[index], &b[index]))
        }
        _ => (a != b).then(String::new),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A CRD's schema is this deep, and visiting each field once for each side would never end.
    #[test]
    fn deep_objects_are_compared_field_by_field() {
        let deep = |leaf: Value| (0..64).fold(leaf, |inner, _| json!({"a": inner}));
        assert_eq!(first_difference(&deep(json!({})), &deep(json!({}))), None);
        assert_eq!(
            first_difference(&deep(json!({})), &deep(json!({"new": 1}))),
            Some("/a".repeat(64) + "/new")
        );
    }
}
