//! Which ConfigMaps, Secrets and claims there are, and whose job it is to provide those that there are not.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use tokio::sync::watch;
use upgauge_api::resource::{CLAIM, CONFIG_MAP, SECRET};
use upgauge_api::{Change, Client, Resource};
use upgauge_kube::kubelet::{Keys, Need, Presence, Refusal};
use upgauge_kube::object::{Key, items, label, text};
use upgauge_kube::references::{SECRET_ORDERS, ordered_secrets};

use crate::assumptions::Assumptions;
use crate::helm_storage::decode;

/// How long an object that was never seen may take to follow the pod that needs it.
const GRACE: Duration = Duration::from_millis(500);

static KINDS: [&Resource; 3] = [&CLAIM, &CONFIG_MAP, &SECRET];

pub struct Inventory {
    client: Client,
    state: watch::Sender<State>,
    assumptions: Assumptions,
}

#[derive(Default)]
pub struct State {
    objects: HashMap<Key, Presence>,
    /// The stored form of each Helm release that is under way, until it is read.
    releases: HashMap<Key, String>,
    lists: usize,
}

impl Inventory {
    /// `absent` is what [`Self::absent`] gave.
    pub fn new(client: Client, assumptions: Assumptions, absent: Vec<(Key, bool)>) -> Self {
        let presence = |(key, assumed)| (key, if assumed { Presence::Assumed } else { Presence::Missing });
        let state = State { objects: absent.into_iter().map(presence).collect(), ..State::default() };
        Self { client, state: watch::Sender::new(state), assumptions }
    }

    /// What is known not to be there, and whether it is assumed.
    pub fn absent(&self) -> Vec<(Key, bool)> {
        let state = self.state.borrow();
        let absent = state.objects.iter().filter(|(_, presence)| !matches!(presence, Presence::Present(_)));
        absent.map(|(key, presence)| (key.clone(), *presence == Presence::Assumed)).collect()
    }

    pub async fn listed(&self) {
        self.until(|state| (state.lists >= KINDS.len()).then_some(())).await;
    }

    pub async fn follow(self: Arc<Self>) {
        let watches = KINDS.map(|kind| self.client.watch(kind).map(move |change| (kind, change)));
        let mut changes = futures::stream::select_all(watches);
        while let Some((kind, change)) = changes.next().await {
            self.state.send_modify(|state| state.update(kind, change));
        }
    }

    /// Settles whether an object is there, missing, or supplied from outside, and says if it is the last.
    pub async fn is_assumed(&self, key: &Key) -> bool {
        let appears = self.until(|state| state.objects.contains_key(key).then_some(()));
        if tokio::time::timeout(GRACE, appears).await.is_err() {
            self.state.send_modify(|state| state.decide(key));
        }
        let assumed = self.read(|state| *state.presence(key) == Presence::Assumed);
        if assumed {
            self.assumptions.add(format!(
                "nothing provided {key} when a pod needed it, so it is taken to be supplied from outside"
            ));
        }
        assumed
    }

    /// Assumes each unmet Secret that an operator has been asked to make or to fill. Says whether there was one.
    pub async fn leave_to_operators(&self, needs: &[Need]) -> Result<bool, upgauge_api::Error> {
        let is_unmet = |need: &&Need| self.read(|state| need.refusal(state.presence(&need.object)).is_some());
        let mut unmet: Vec<&Key> = needs.iter().filter(is_unmet).map(|need| &need.object).collect();
        unmet.retain(|key| key.kind == SECRET.kind);
        if unmet.is_empty() {
            return Ok(false);
        }
        let mut found = false;
        for kind in
            self.client.discover().await?.iter().filter(|it| SECRET_ORDERS.contains(&it.kind.as_ref()))
        {
            for order in self.client.list(kind).await? {
                let own = Key::of(&order);
                let names = ordered_secrets(&own, &order);
                for &key in
                    unmet.iter().filter(|it| it.namespace == own.namespace && names.contains(&&*it.name))
                {
                    self.state
                        .send_modify(|state| drop(state.objects.insert(key.clone(), Presence::Assumed)));
                    self.assumptions.add(format!(
                        "{key} is taken to be made for {own} by an operator that does not run here"
                    ));
                    found = true;
                }
            }
        }
        Ok(found)
    }

    /// Is told of every change.
    pub fn subscribe(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.state.borrow())
    }

    /// Looks now, and after every change, until `look` finds something.
    pub async fn until<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.subscribe();
        loop {
            if let Some(found) = look(&changes.borrow_and_update()) {
                return found;
            }
            // This holds the sender, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }
}

impl State {
    pub fn presence(&self, key: &Key) -> &Presence {
        self.objects.get(key).unwrap_or(&Presence::Assumed)
    }

    pub fn refusal(&self, needs: &[Need]) -> Option<Refusal> {
        needs.iter().find_map(|need| need.refusal(self.presence(&need.object)))
    }

    fn update(&mut self, kind: &Resource, change: Change) {
        match change {
            Change::Listed(objects) => {
                let known = self
                    .objects
                    .iter_mut()
                    .filter(|(key, was)| key.kind == kind.kind && **was != Presence::Assumed);
                known.for_each(|(_, presence)| *presence = Presence::Missing);
                objects.iter().for_each(|object| self.add(object));
                self.lists += 1;
            }
            Change::Applied(object) => self.add(&object),
            Change::Deleted(object) => {
                self.releases.remove(&Key::of(&object));
                self.objects.insert(Key::of(&object), Presence::Missing);
            }
            Change::Lost(_) => {}
        }
    }

    fn add(&mut self, object: &Value) {
        let key = Key::of(object);
        let is_pending = label(object, "status").is_some_and(|status| status.starts_with("pending-"));
        if object["type"] == "helm.sh/release.v1" && is_pending {
            self.releases.insert(key.clone(), text(object, "/data/release").to_owned());
        } else {
            self.releases.remove(&key);
        }
        self.objects.insert(key, Presence::Present(Keys::of(object)));
    }

    /// What a release has yet to create is missing, so a hook that runs before it waits as it would anywhere.
    fn decide(&mut self, key: &Key) {
        for promised in
            self.releases.drain().filter_map(|(_, stored)| decode(&stored)).flat_map(|it| rendered(&it))
        {
            self.objects.entry(promised).or_insert(Presence::Missing);
        }
        self.objects.entry(key.clone()).or_insert(Presence::Assumed);
    }
}

/// The ConfigMaps, Secrets and claims that the release's present action creates.
fn rendered(release: &Value) -> Vec<Key> {
    let action = text(release, "/info/status").trim_start_matches("pending-");
    let runs = |hook: &&Value| {
        items(hook, "/events").iter().filter_map(Value::as_str).any(|it| it.ends_with(action))
    };
    let manifests =
        items(release, "/hooks").iter().filter(runs).chain([release]).map(|it| text(it, "/manifest"));
    // Helm marks the start of each document, and one that cannot be read must not hide the others.
    let documents = manifests.flat_map(|manifest| manifest.split("\n---\n"));
    let kinds = KINDS.map(|it| it.kind.as_ref());
    let likely = documents.filter(|document| kinds.iter().any(|kind| document.contains(kind)));
    let objects = likely.filter_map(|document| upgauge_model::yaml::documents(document).ok()).flatten();
    let placed = |mut key: Key| {
        if key.namespace.is_empty() {
            text(release, "/namespace").clone_into(&mut key.namespace);
        }
        key
    };
    objects
        .map(|object| Key::of(&object))
        .filter(|key| kinds.contains(&key.kind.as_str()))
        .map(placed)
        .collect()
}
