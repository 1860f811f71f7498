//! A copy of some kinds in memory, for a controller to work from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;
use upgauge_kube::object::Key;
use upgauge_kube::selector::Selector;

use crate::client::{Client, Error};
use crate::resource::Resource;
use crate::watch::Change;

/// The pause before a controller's pass is tried again after an error.
const RETRY: Duration = Duration::from_millis(100);

/// The latest state of each object.
#[derive(Clone, Debug, Default)]
pub struct Objects {
    by_key: BTreeMap<Key, Arc<Value>>,
    listed: BTreeSet<(String, String)>,
}

impl Objects {
    /// Whether the kind has been listed, so that an object which is missing here does not exist.
    pub fn knows(&self, resource: &Resource) -> bool {
        self.listed.contains(&(resource.group().to_owned(), resource.kind.to_string()))
    }

    pub fn by_key(&self, key: &Key) -> Option<&Arc<Value>> {
        self.by_key.get(key)
    }

    pub fn get(&self, resource: &Resource, namespace: &str, name: &str) -> Option<&Arc<Value>> {
        self.by_key.get(&key(resource.group(), &resource.kind, namespace, name))
    }

    pub fn all<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Arc<Value>> {
        self.of_kind(resource.group(), &resource.kind)
    }

    pub fn select<'a>(&'a self, selector: &'a Selector) -> impl Iterator<Item = &'a Arc<Value>> {
        let kinds = self.listed.iter().filter(|(group, kind)| selector.matches_kind(group, kind));
        kinds.flat_map(|(group, kind)| self.of_kind(group, kind)).filter(|object| selector.matches(object))
    }

    fn of_kind<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Arc<Value>> {
        let from = self.by_key.range(key(group, kind, "", "")..);
        from.take_while(move |(key, _)| key.group == group && key.kind == kind).map(|(_, object)| object)
    }

    pub fn update(&mut self, resource: &Resource, change: Change) {
        match change {
            Change::Listed(objects) => {
                self.by_key.retain(|key, _| key.kind != resource.kind || key.group != resource.group());
                self.by_key.extend(objects.into_iter().map(|object| (Key::of(&object), Arc::new(object))));
                self.listed.insert((resource.group().to_owned(), resource.kind.to_string()));
            }
            Change::Applied(object) => drop(self.by_key.insert(Key::of(&object), Arc::new(object))),
            Change::Deleted(object) => drop(self.by_key.remove(&Key::of(&object))),
            Change::Lost(reason) => tracing::debug!(kind = %resource.kind, reason, "lost a watch"),
        }
    }
}

fn key(group: &str, kind: &str, namespace: &str, name: &str) -> Key {
    Key {
        group: group.to_owned(),
        kind: kind.to_owned(),
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    }
}

/// Its watches end when it is dropped.
pub struct Informer {
    client: Client,
    objects: watch::Sender<Objects>,
    followed: Mutex<(Vec<Resource>, JoinSet<()>)>,
}

impl Informer {
    /// Returns once each of these kinds has been listed.
    pub async fn start(client: &Client, resources: &[&Resource]) -> Self {
        let informer =
            Self { client: client.clone(), objects: watch::Sender::default(), followed: Mutex::default() };
        resources.iter().for_each(|resource| informer.follow(resource));
        informer
            .until(|objects| resources.iter().all(|resource| objects.knows(resource)).then_some(()))
            .await;
        informer
    }

    /// Adds a kind, unless it is followed already.
    pub fn follow(&self, resource: &Resource) {
        let (resources, tasks) = &mut *self.followed.lock().unwrap_or_else(PoisonError::into_inner);
        if resources.contains(resource) {
            return;
        }
        resources.push(resource.clone());
        let (mut changes, objects, resource) =
            (self.client.watch(resource), self.objects.clone(), resource.clone());
        tasks.spawn(async move {
            while let Some(change) = changes.next().await {
                objects.send_modify(|objects| objects.update(&resource, change));
            }
        });
    }

    pub fn read<T>(&self, look: impl FnOnce(&Objects) -> T) -> T {
        look(&self.objects.borrow())
    }

    /// Is told of every change.
    pub fn subscribe(&self) -> watch::Receiver<Objects> {
        self.objects.subscribe()
    }

    /// Looks now, and after every change, until `look` finds something.
    pub async fn until<T>(&self, mut look: impl FnMut(&Objects) -> Option<T>) -> T {
        let mut changes = self.subscribe();
        loop {
            if let Some(found) = look(&changes.borrow_and_update()) {
                return found;
            }
            // This holds the sender, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }

    /// A controller's loop: one pass over everything now, and another whenever anything has changed.
    pub async fn control<F: Future<Output = Result<(), Error>>>(
        &self,
        mut pass: impl FnMut(Objects) -> F,
    ) -> ! {
        let mut changes = self.subscribe();
        loop {
            let objects = changes.borrow_and_update().clone();
            match pass(objects).await {
                Ok(()) => drop(changes.changed().await),
                Err(error) => {
                    tracing::info!(%error, "trying again");
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }
}
