//! Every state of every object, indexed by the ways in which objects are looked up.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use upgauge_kube::flux::{self, HELM_GROUP};
use upgauge_kube::object::{self, Key};
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;

use super::store::State;
use super::timeline::{Dated, Timeline, uid};
use super::{Activity, release};
use crate::interval::Interval;

const ORIGIN_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";
const ORIGIN_NAME: &str = "helm.toolkit.fluxcd.io/name";
/// In bytes of the file. Up to this, the next check need not read again what the last one has.
const MOST_KEPT: u64 = 4 << 20;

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
    releases: HashMap<usize, Activity>,
    by_owner: Index<String>,
    by_origin: Index<(String, String)>,
    /// Helm's storage Secrets, by their namespace and the name of their Helm release.
    storage: Index<(String, String)>,
    watches: Vec<Watch<'a>>,
    /// The time of the last state.
    pub(super) latest: Seconds,
}

impl<'a> Objects<'a> {
    pub(super) fn watch(&mut self, since: Seconds, group: &'a str, kind: &'a str, resource: &'a str) {
        self.watches.push(Watch { since, group, kind, resource });
    }

    /// A deletion has no `state`, and `object` is the last one.
    pub(super) fn add(&mut self, t: Seconds, object: &Value, state: Option<State<'a>>) {
        self.latest = t;
        let index = *self.by_key.entry(Key::of(object)).or_insert_with_key(|key| {
            self.by_kind.entry(key.kind.clone()).or_default().push(self.timelines.len());
            self.timelines.push(Timeline::new(key.clone()));
            self.timelines.len() - 1
        });
        let timeline = &mut self.timelines[index];
        if release::is_release(&timeline.key) {
            self.releases.entry(index).or_default().note(t, &timeline.key, state.is_some().then_some(object));
        }
        timeline.push(t, object, state);
        for owner in owners(object) {
            self.by_owner.entry(owner.to_owned()).or_default().insert(index);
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

    /// Lets go of the states that have been read from the file, if they are many.
    pub fn make_room(&mut self) {
        let kept: u64 =
            self.timelines.iter_mut().flat_map(Timeline::states_mut).map(|it| it.bytes_kept()).sum();
        if kept > MOST_KEPT {
            self.timelines.iter_mut().flat_map(Timeline::states_mut).for_each(State::forget);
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

    pub fn activity(&self, release: &Key) -> Option<&Activity> {
        self.releases.get(self.by_key.get(release)?)
    }

    /// Every HelmRelease, in no order.
    pub fn releases(&self) -> impl Iterator<Item = (&Timeline<'a>, &Activity)> {
        self.releases.iter().map(|(index, activity)| (&self.timelines[*index], activity))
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
            .filter(|Timeline { key, .. }| {
                selector.matches_kind(&key.group, &key.kind)
                    && selector.matches_name(&key.namespace, &key.name)
            })
            .filter(|timeline| timeline.exists_during(window))
            .filter(|timeline| {
                let chosen = |(_, state): Dated| state.is_some_and(|state| selector.matches(state));
                selector.labels.is_empty() || timeline.excerpt(window).during(window).any(chosen)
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

fn owners(object: &Value) -> impl Iterator<Item = &str> {
    let references = object["metadata"]["ownerReferences"].as_array();
    references.into_iter().flatten().filter_map(|reference| reference["uid"].as_str())
}
