//! Watches every kind that the cluster serves, those that appear later too.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use upgauge_api::{Change, Client, Error, Resource};
use upgauge_model::plan::CasePlan;

use super::aggregated::{self, Served};
use super::finish::Finish;
use super::kinds;
use crate::recorder::Recorder;

/// Returns once the built-in kinds have been listed, with the task that goes on.
pub async fn start(
    client: &Client,
    recorder: &Arc<Recorder>,
    plan: &CasePlan,
    finish: Finish,
) -> Result<impl Future<Output = ()> + use<>, Error> {
    let mut watches = Watches { client: client.clone(), recorder: recorder.clone(), tasks: JoinSet::new() };
    let mut resources = client.discover().await?;
    resources.retain(|resource| {
        kinds::watch(client, plan, resource).map(|changes| watches.add(resource.clone(), changes)).is_some()
    });
    let _ = recorder
        .subscribe()
        .wait_for(|seen| resources.iter().all(|resource| seen.objects.knows(resource)))
        .await;
    let (client, recorder, served) = (client.clone(), recorder.clone(), watch::Sender::default());
    Ok(async move {
        tokio::select! {
            () = watches.follow_added(&resources, served.subscribe()) => {}
            () = aggregated::follow(&client, &recorder, &served) => {}
            () = finish.asked() => {}
        }
    })
}

struct Watches {
    client: Client,
    recorder: Arc<Recorder>,
    tasks: JoinSet<()>,
}

impl Watches {
    fn add(&mut self, resource: Resource, mut changes: BoxStream<'static, Change>) -> AbortHandle {
        let recorder = self.recorder.clone();
        self.tasks.spawn(async move {
            while let Some(change) = changes.next().await {
                recorder.observe(&resource, change);
            }
        })
    }

    /// The kinds of CRDs and of aggregated APIs.
    async fn follow_added(&mut self, built_in: &[Resource], mut aggregated: watch::Receiver<Served>) {
        let mut seen = self.recorder.subscribe();
        let mut running: HashMap<(String, String), (Resource, AbortHandle)> = HashMap::new();
        loop {
            let mut gone = std::mem::take(&mut running);
            let served: Vec<Resource> = {
                let seen = seen.borrow_and_update();
                seen.defined().chain(aggregated.borrow_and_update().values().flatten().cloned()).collect()
            };
            for resource in served.into_iter().filter(|resource| !built_in.contains(resource)) {
                let kind = (resource.group().to_owned(), resource.kind.to_string());
                // A group may be served in several versions.
                if running.contains_key(&kind) {
                    continue;
                }
                let watch = match gone.remove(&kind) {
                    Some((known, watch)) if known == resource => watch,
                    // Its storage version has changed, or it is new.
                    other => {
                        other.inspect(|(_, watch)| watch.abort());
                        self.add(resource.clone(), self.client.watch(&resource))
                    }
                };
                running.insert(kind, (resource, watch));
            }
            // A kind's objects go with its definition, whether or not their watch said so in time.
            for (resource, watch) in gone.into_values() {
                watch.abort();
                self.recorder.observe(&resource, Change::Listed(Vec::new()));
            }
            if tokio::select! { it = seen.changed() => it, it = aggregated.changed() => it }.is_err() {
                return;
            }
        }
    }
}
