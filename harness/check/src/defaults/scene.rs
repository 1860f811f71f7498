//! The questions that several default checks ask of a window.

use serde_json::{Value, json};
use upgauge_kube::flux::KUSTOMIZE_GROUP;
use upgauge_kube::object;
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::check::defaults::CANARY_LABEL;
use upgauge_model::check::{HelmAction, Outcome};
use upgauge_model::result::Attempt;

use crate::history::{Objects, Timeline, release};
use crate::interval::Interval;
use crate::rules::Evidence;

pub const NO_RELEASES: &str = "there are no HelmReleases";

pub struct Scene<'a> {
    pub evidence: &'a Evidence<'a>,
    pub objects: &'a Objects<'a>,
    pub window: Interval,
    /// The platform's own HelmReleases.
    pub releases: Vec<&'a Timeline<'a>>,
    pub canaries: Vec<&'a Timeline<'a>>,
    pub kustomizations: Vec<&'a Timeline<'a>>,
}

impl<'a> Scene<'a> {
    pub fn new(evidence: &'a Evidence<'a>, window: Interval) -> Self {
        let objects = &evidence.history.objects;
        let is_canary = |release: &&Timeline| {
            release.changes().any(|(_, _, state)| object::label(state, CANARY_LABEL).is_some())
        };
        let (canaries, releases) = objects.select(&release::all(), window).into_iter().partition(is_canary);
        let kustomizations = objects.select(&Selector::all(KUSTOMIZE_GROUP, "Kustomization"), window);
        Self { evidence, objects, window, releases, canaries, kustomizations }
    }

    /// At the window's start.
    pub fn before(&self, timeline: &Timeline<'a>) -> Option<&'a Value> {
        timeline.at(self.window.start)
    }

    /// At the window's end.
    pub fn after(&self, timeline: &Timeline<'a>) -> Option<&'a Value> {
        timeline.at(self.window.end)
    }

    /// The release's Helm actions that start in the window.
    pub fn attempts(&self, release: &Timeline) -> Vec<&'a Attempt> {
        let all = self.evidence.holds.of(release).iter().flat_map(|hold| &hold.attempts);
        all.filter(|attempt| self.window.contains(attempt.start)).collect()
    }

    /// Why a release's Helm actions are not known.
    pub fn unobserved(&self) -> Option<String> {
        let blind = self.evidence.history.processes.is_empty() && !self.releases.is_empty();
        blind.then(|| "no helm-controller was observed".to_owned())
    }

    /// Whether the release has another spec, chart or values at the window's end than at its start.
    pub fn has_new_inputs(&self, release: &Timeline<'a>) -> bool {
        let inputs = |at: Seconds| {
            let state = release.at(at)?;
            let source = release::source(self.objects, &release.key, state).and_then(|source| source.at(at));
            let values = self.value_sources(release, at).map(|from| from.at(at).map(|it| &it["data"]));
            Some((&state["spec"], source.map(revision), values.collect::<Vec<_>>()))
        };
        inputs(self.window.start) != inputs(self.window.end)
    }

    /// The ConfigMaps and Secrets in the release's `valuesFrom`.
    pub fn value_sources(
        &self,
        release: &Timeline<'a>,
        at: Seconds,
    ) -> impl Iterator<Item = &'a Timeline<'a>> {
        let references = release.at(at).map_or(&[][..], |state| object::items(state, "/spec/valuesFrom"));
        references.iter().filter_map(|reference| release::follow(self.objects, &release.key, reference))
    }

    /// How what is declared of the object differs between the window's ends.
    pub fn difference(&self, timeline: &Timeline<'a>) -> Option<String> {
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

/// The revision of a source's artifact.
pub fn revision(source: &Value) -> &str {
    object::text(source, "/status/artifact/revision")
}

pub fn is_suspended(state: &Value) -> bool {
    state["spec"]["suspend"] == true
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
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).find_map(|name| within(name, &a[name], &b[name]))
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            (0..left.len()).find_map(|index| within(&index.to_string(), &a[index], &b[index]))
        }
        _ => (a != b).then(String::new),
    }
}
