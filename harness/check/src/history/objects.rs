//! Every state of every object, indexed by the ways in which objects are looked up.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use upgauge_kube::flux::{self, HELM_GROUP};
use upgauge_kube::object::{self, Key};
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;

use crate::interval::Interval;

const ORIGIN_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";
const ORIGIN_NAME: &str = "helm.toolkit.fluxcd.io/name";

/// All that was seen under one key.
pub struct Timeline<'a> {
    pub key: Key,
    /// In order. A deletion has no object.
    pub states: Vec<(Seconds, Option<&'a Value>)>,
}

impl<'a> Timeline<'a> {
    pub fn at(&self, at: Seconds) -> Option<&'a Value> {
        self.until(at).last()?.1
    }

    /// The states up to and including this time.
    pub fn until(&self, at: Seconds) -> &[(Seconds, Option<&'a Value>)] {
        &self.states[..self.states.partition_point(|(t, _)| *t <= at)]
    }

    /// The state at the window's start, dated to it, and then every later one in the window.
    pub fn during(&self, window: Interval) -> impl Iterator<Item = (Seconds, Option<&'a Value>)> + '_ {
        let later = self.until(window.end).iter().skip(self.until(window.start).len());
        std::iter::once((window.start, self.at(window.start))).chain(later.copied())
    }

    /// Each state with the one before it.
    pub fn changes(&self) -> impl Iterator<Item = (Seconds, Option<&'a Value>, &'a Value)> + '_ {
        let before = std::iter::once(None).chain(self.states.iter().map(|(_, state)| *state));
        self.states.iter().zip(before).filter_map(|(&(t, state), before)| Some((t, before, state?)))
    }

    /// The first state of each object that has had this key.
    pub fn creations(&self) -> impl Iterator<Item = (Seconds, &'a Value)> + '_ {
        let new =
            |before: Option<&Value>, state: &Value| before.is_none_or(|before| uid(before) != uid(state));
        self.changes().filter(move |(_, before, state)| new(*before, state)).map(|(t, _, state)| (t, state))
    }
}

struct Watch<'a> {
    since: Seconds,
    group: &'a str,
    kind: &'a str,
    resource: &'a str,
}

type Index<K> = HashMap<K, BTreeSet<usize>>;

#[derive(Default)]
pub struct Objects<'a> {
    timelines: Vec<Timeline<'a>>,
    by_key: HashMap<Key, usize>,
    by_kind: HashMap<String, Vec<usize>>,
    by_owner: Index<&'a str>,
    by_origin: Index<(String, String)>,
    /// Helm's storage Secrets, by their namespace and the name of their Helm release.
    storage: Index<(String, String)>,
    watches: Vec<Watch<'a>>,
}

impl<'a> Objects<'a> {
    pub(super) fn watch(&mut self, since: Seconds, group: &'a str, kind: &'a str, resource: &'a str) {
        self.watches.push(Watch { since, group, kind, resource });
    }

    pub(super) fn add(&mut self, t: Seconds, object: &'a Value, exists: bool) {
        let index = *self.by_key.entry(Key::of(object)).or_insert_with_key(|key| {
            self.by_kind.entry(key.kind.clone()).or_default().push(self.timelines.len());
            self.timelines.push(Timeline { key: key.clone(), states: Vec::new() });
            self.timelines.len() - 1
        });
        let timeline = &mut self.timelines[index];
        timeline.states.push((t, exists.then_some(object)));
        for owner in owners(object) {
            self.by_owner.entry(owner).or_default().insert(index);
        }
        let label = |name| object::label(object, name);
        if let (Some(namespace), Some(name)) = (label(ORIGIN_NAMESPACE), label(ORIGIN_NAME)) {
            self.by_origin.entry((namespace.to_owned(), name.to_owned())).or_default().insert(index);
        }
        if let ("Secret", Some("helm"), Some(name)) =
            (timeline.key.kind.as_str(), label("owner"), label("name"))
        {
            self.storage.entry((timeline.key.namespace.clone(), name.to_owned())).or_default().insert(index);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Timeline<'a>> {
        self.timelines.iter()
    }

    pub fn get(&self, key: &Key) -> Option<&Timeline<'a>> {
        self.by_key.get(key).map(|index| &self.timelines[*index])
    }

    /// The HelmRelease that is called `namespace/name`.
    pub fn release(&self, release: &str) -> Option<&Timeline<'a>> {
        let (namespace, name) = release.split_once('/')?;
        self.get(&Key::new(HELM_GROUP, "HelmRelease", namespace, name))
    }

    /// The object whose artifact this Flux object takes.
    pub fn source(&self, state: &Value) -> Option<&Timeline<'a>> {
        self.get(&flux::source(state)?)
    }

    /// An object of any watched group, for messages and references that name only a kind.
    pub fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<&Timeline<'a>> {
        let watched = self.watches.iter().filter(|watch| watch.kind == kind).map(|watch| watch.group);
        let first = self.by_kind.get(kind)?.first().map(|index| self.timelines[*index].key.group.as_str());
        first.into_iter().chain(watched).find_map(|group| self.get(&Key::new(group, kind, namespace, name)))
    }

    /// The objects that the selector chooses at any time in the window, in the order of their keys.
    pub fn select(&self, selector: &Selector, window: Interval) -> Vec<&Timeline<'a>> {
        let of_kind = self.by_kind.get(&selector.kind).into_iter().flatten();
        let mut chosen: Vec<_> = of_kind
            .map(|index| &self.timelines[*index])
            .filter(|timeline| selector.matches_name(&timeline.key.namespace, &timeline.key.name))
            .filter(|timeline| {
                timeline.during(window).any(|(_, state)| state.is_some_and(|state| selector.matches(state)))
            })
            .collect();
        chosen.sort_by_key(|timeline| &timeline.key);
        chosen
    }

    /// What names this object as an owner at that time.
    pub fn owned(&self, owner: &Value, at: Seconds) -> impl Iterator<Item = &Timeline<'a>> {
        let owner = uid(owner);
        let owns = move |state: &Value| owners(state).any(|uid| uid == owner);
        self.indexed(self.by_owner.get(owner)).filter(move |timeline| timeline.at(at).is_some_and(owns))
    }

    /// What Flux has labelled as coming from this HelmRelease.
    pub fn rendered_by(&self, release: &Key) -> impl Iterator<Item = &Timeline<'a>> {
        self.indexed(self.by_origin.get(&(release.namespace.clone(), release.name.clone())))
    }

    pub fn storage(&self, place: &(String, String)) -> impl Iterator<Item = &Timeline<'a>> + use<'_, 'a> {
        self.indexed(self.storage.get(place))
    }

    /// When the kind's first list was complete.
    pub fn watched_since(&self, group: &str, kind: &str) -> Option<Seconds> {
        self.watch_of(group, kind).map(|watch| watch.since)
    }

    /// The group and the kind of each watch that had begun by this time.
    pub fn watched(&self, at: Seconds) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.watches.iter().filter(move |watch| watch.since <= at).map(|watch| (watch.group, watch.kind))
    }

    /// The plural that the audit log uses for the kind.
    pub fn resource(&self, group: &str, kind: &str) -> Option<&'a str> {
        self.watch_of(group, kind).map(|watch| watch.resource)
    }

    /// The kind that has this plural in the audit log.
    pub fn kind(&self, group: &str, resource: &str) -> Option<&'a str> {
        self.watches.iter().find(|watch| watch.group == group && watch.resource == resource).map(|it| it.kind)
    }

    fn watch_of(&self, group: &str, kind: &str) -> Option<&Watch<'a>> {
        self.watches.iter().find(|watch| watch.group == group && watch.kind == kind)
    }

    fn indexed<'s>(&'s self, indices: Option<&'s BTreeSet<usize>>) -> impl Iterator<Item = &'s Timeline<'a>> {
        indices.into_iter().flatten().map(|index| &self.timelines[*index])
    }
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

fn owners(object: &Value) -> impl Iterator<Item = &str> {
    let references = object["metadata"]["ownerReferences"].as_array();
    references.into_iter().flatten().filter_map(|reference| reference["uid"].as_str())
}
