//! What took part in a plain run's upgrade, and how those objects hang together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::flux::{self, HELM_GROUP, KUSTOMIZE_GROUP, SOURCE_GROUP};
use upgauge_kube::object::{Key, group, items, label, text};
use upgauge_kube::time_scale::{self, Role};
use upgauge_kube::{origin, workload};
use upgauge_model::Seconds;
use upgauge_model::check::CaseSpec;
use upgauge_model::check::defaults::{CANARY_LABEL, FRESH_INSTALL, ROLLBACK, SECOND_RENDER};
use upgauge_model::recording::{AuditWrite, Event, Recording};
use upgauge_model::result::CaseResult;

type Objects<'a> = BTreeMap<Key, &'a Value>;

pub struct Cast<'a> {
    pub(crate) spec: &'a CaseSpec,
    pub(crate) result: &'a CaseResult,
    pub(crate) before: Objects<'a>,
    pub(crate) after: Objects<'a>,
    /// The Flux objects that went to another revision, and the workloads that got another template.
    pub(crate) moved: BTreeSet<Key>,
    /// The upgrade's successful writes, each with its object.
    pub(crate) writes: Vec<(&'a AuditWrite, Key)>,
    /// How long the upgrade took.
    pub seconds: Seconds,
}

impl<'a> Cast<'a> {
    /// The upgrade is what happened from the moment `begins` on.
    pub fn learn(recording: &'a Recording, result: &'a CaseResult, begins: &str) -> Self {
        let (mut now, mut before) = (Objects::new(), None);
        let (mut kinds, mut writes, mut last) = (BTreeMap::new(), Vec::new(), 0.0);
        for entry in &recording.entries {
            last = entry.t;
            match &entry.event {
                Event::Object(object) if label(object, CANARY_LABEL).is_none() => {
                    now.insert(Key::of(object), object);
                }
                Event::Deleted(object) => drop(now.remove(&Key::of(object))),
                Event::Watching { group, kind, resource } => drop(kinds.insert((group, resource), kind)),
                Event::Moment { name } if name == begins => before = Some((entry.t, now.clone())),
                Event::Moment { name }
                    if [FRESH_INSTALL, SECOND_RENDER, ROLLBACK].contains(&name.as_str()) =>
                {
                    break;
                }
                Event::Audit(write)
                    if before.as_ref().is_some_and(|(t, _)| write.at >= *t) && write.code < 300 =>
                {
                    let kind = kinds.get(&(&write.group, &write.resource));
                    writes.extend(
                        kind.map(|kind| (write, Key::new(&write.group, kind, &write.namespace, &write.name))),
                    );
                }
                Event::End(_) => break,
                _ => {}
            }
        }
        let (began, before) = before.unwrap_or((last, now.clone()));
        let has_moved = |(key, new): &(&Key, &&Value)| {
            progress(new).is_some_and(|it| before.get(*key).is_none_or(|old| progress(old) != Some(it)))
        };
        let moved = now.iter().filter(has_moved).map(|(key, _)| key.clone()).collect();
        Self {
            spec: &recording.header.spec,
            result,
            before,
            after: now,
            moved,
            writes,
            seconds: last - began,
        }
    }

    /// Whether Flux had something installed, and the upgrade moved something.
    pub fn is_an_upgrade(&self) -> bool {
        !self.moved.is_empty() && self.before.keys().any(applies)
    }

    pub(crate) fn state(&self, key: &Key) -> &'a Value {
        self.after.get(key).or(self.before.get(key)).copied().unwrap_or(&Value::Null)
    }

    pub(crate) fn old(&self, key: &Key) -> &'a Value {
        self.before.get(key).copied().unwrap_or(&Value::Null)
    }

    /// The releases that were there, and that Helm upgraded.
    pub(crate) fn releases(&self) -> impl Iterator<Item = &Key> {
        self.moved.iter().filter(|key| key.group == HELM_GROUP && self.before.contains_key(key))
    }

    /// Those of them whose chart and values both changed, so that one can come without the other.
    pub(crate) fn mixable(&self) -> impl Iterator<Item = &Key> {
        let inputs = ["/status/lastAttemptedRevision", "/status/lastAttemptedConfigDigest"];
        self.releases()
            .filter(move |key| inputs.iter().all(|it| text(self.old(key), it) != text(self.state(key), it)))
    }

    /// The helm-controller that reconciles the release.
    pub(crate) fn controller(&self, release: &Key) -> Option<&'a str> {
        let name = format!("{}/{}", release.namespace, release.name);
        self.result.holds.iter().rfind(|hold| hold.release == name).map(|hold| hold.controller.as_str())
    }

    /// The object, what applied or owns it, and so on upwards.
    pub(crate) fn above(&self, key: &Key) -> BTreeSet<Key> {
        self.reach(key, |state| {
            let namespace = text(state, "/metadata/namespace");
            let owners = items(state, "/metadata/ownerReferences").iter();
            let owners =
                owners.map(|it| Key::new(group(it), text(it, "/kind"), namespace, text(it, "/name")));
            owners.chain(origin::applied_by(state)).collect()
        })
    }

    /// The object, and all that Flux takes its inputs from or lets go first.
    pub(crate) fn needs(&self, key: &Key) -> BTreeSet<Key> {
        self.reach(key, |state| {
            let inputs = flux::source(state).into_iter().chain(flux::value_sources(state));
            inputs.chain(flux::dependencies(state)).chain(origin::applied_by(state)).collect()
        })
    }

    /// The shortest timeout of the objects that may wait for these.
    pub(crate) fn timeout(&self, waiters: impl IntoIterator<Item = Key>) -> Seconds {
        let of = |key: Key| {
            let state = self.state(&key);
            let fields = time_scale::fields(&key.group, &key.kind, state).into_iter();
            let timeouts = fields.filter(|it| it.role == Role::Timeout);
            let (set, unset): (Vec<_>, Vec<_>) = timeouts.partition(|it| it.read(state).is_some());
            let defaults = unset.into_iter().filter_map(|it| it.default);
            set.into_iter().filter_map(move |it| it.read(state)).chain(defaults)
        };
        waiters.into_iter().flat_map(of).fold(Seconds::INFINITY, Seconds::min)
    }

    fn reach(&self, start: &Key, next: impl Fn(&Value) -> Vec<Key>) -> BTreeSet<Key> {
        let (mut found, mut open) = (BTreeSet::new(), vec![start.clone()]);
        while let Some(key) = open.pop() {
            if !found.contains(&key) {
                open.extend(next(self.state(&key)));
                found.insert(key);
            }
        }
        found
    }
}

pub fn is_workload(key: &Key) -> bool {
    key.group == "apps" && workload::KINDS.contains(&key.kind.as_str())
}

/// Whether it is a release or a Kustomization.
pub fn applies(key: &Key) -> bool {
    [HELM_GROUP, KUSTOMIZE_GROUP].contains(&key.group.as_str())
}

/// The part of an object that changes when it takes part in an upgrade.
fn progress(object: &Value) -> Option<&Value> {
    object.pointer(match group(object) {
        HELM_GROUP => "/status/history/0/version",
        KUSTOMIZE_GROUP => "/status/lastAttemptedRevision",
        SOURCE_GROUP => "/status/artifact/digest",
        _ if is_workload(&Key::of(object)) => "/spec/template",
        _ => return None,
    })
}
