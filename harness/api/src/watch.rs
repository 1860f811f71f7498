//! Following a kind, and saying so whenever changes may have been missed.

use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use kube::api::DynamicObject;
use kube::runtime::watcher::{self, Event, watcher};
use serde_json::Value;

use crate::client::{Client, to_json};
use crate::resource::Resource;

/// The pause before listing again after a failure.
const BACK_OFF: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub enum Change {
    /// All the objects that there are. It comes first, and again after every `Lost`.
    Listed(Vec<Value>),
    Applied(Value),
    Deleted(Value),
    /// The watch broke, for this reason. Nothing is known until the next `Listed`.
    Lost(String),
}

type Events = BoxStream<'static, watcher::Result<Event<DynamicObject>>>;

impl Client {
    /// Follows a kind in all namespaces, for ever.
    pub fn watch(&self, resource: &Resource) -> BoxStream<'static, Change> {
        self.watch_where(resource, None)
    }

    /// The same for the objects that a field selector, such as `type=Warning`, chooses.
    pub fn watch_where(&self, resource: &Resource, fields: Option<&str>) -> BoxStream<'static, Change> {
        let (api, field_selector) = (self.api(resource, ""), fields.map(str::to_owned));
        // An unpaged list at any version comes from the API server's cache, as the watch does. One from etcd
        // can be older than the cache of a new CRD, and the watch then expires at once.
        let config =
            watcher::Config { page_size: None, field_selector, ..watcher::Config::default().any_semantic() };
        let start = move || -> Events { watcher(api.clone(), config.clone()).boxed() };
        let state = (start(), start, resource.clone());
        stream::unfold(state, |(mut events, start, resource)| async move {
            let change = next_change(&mut events, &resource).await;
            // kube would resume a broken watch without a sign. A new one ends the gap with a list.
            if matches!(change, Change::Lost(_)) {
                let pause = stream::once(tokio::time::sleep(BACK_OFF)).filter_map(|()| async { None });
                events = pause.chain(start()).boxed();
            }
            Some((change, (events, start, resource)))
        })
        .boxed()
    }
}

async fn next_change(events: &mut Events, resource: &Resource) -> Change {
    let mut listed: Vec<Value> = Vec::new();
    loop {
        match events.next().await {
            Some(Ok(Event::Init)) => listed.clear(),
            Some(Ok(Event::InitApply(object))) => listed.push(to_json(resource, object)),
            Some(Ok(Event::InitDone)) => return Change::Listed(listed),
            Some(Ok(Event::Apply(object))) => return Change::Applied(to_json(resource, object)),
            Some(Ok(Event::Delete(object))) => return Change::Deleted(to_json(resource, object)),
            Some(Err(error)) => return Change::Lost(error.to_string()),
            None => return Change::Lost("the watch ended".to_owned()),
        }
    }
}
