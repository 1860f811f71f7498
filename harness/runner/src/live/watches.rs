//! Watches the kinds that the user may read, and records which those are not.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::task::JoinSet;
use upgauge_api::{Change, Client, Resource};
use upgauge_model::forecast::Kind;
use upgauge_model::plan::{Assumption, CasePlan, Topic};
use upgauge_model::recording::{Event, Source};

use crate::observe::kinds;
use crate::observe::request::{DEADLINE, Error, answer};
use crate::recorder::Recorder;

/// The default checks read these whoever applied them, as they do Flux's kinds and those of `apps`.
const ESSENTIAL: [&str; 6] =
    ["CustomResourceDefinition", "Job", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Pod"];
/// A user may well be kept from these. Then the references to them are not judged, and all else is.
const OPTIONAL_GROUPS: [&str; 3] =
    ["apiregistration.k8s.io", "discovery.k8s.io", "rbac.authorization.k8s.io"];
/// Between two looks for new kinds, and before a lost watch is tried again. The API server has other work.
const PAUSE: Duration = Duration::from_secs(2);

pub struct Watches {
    client: Client,
    recorder: Arc<Recorder>,
    applied: BTreeSet<Kind>,
    known: BTreeSet<Kind>,
    tasks: JoinSet<()>,
}

impl Watches {
    pub fn new(client: Client, recorder: Arc<Recorder>, applied: BTreeSet<Kind>) -> Self {
        Self { client, recorder, applied, known: BTreeSet::new(), tasks: JoinSet::new() }
    }

    /// Returns once every kind that can be read has been listed.
    pub async fn start(&mut self) -> Result<(), Error> {
        let added = self.add_new_kinds().await?;
        let mut seen = self.recorder.subscribe();
        let listed = seen.wait_for(|seen| added.iter().all(|resource| seen.objects.knows(resource)));
        tokio::time::timeout(DEADLINE, listed).await.map(drop).map_err(|_| Error::NotListed)
    }

    /// Never returns.
    pub async fn follow_new_kinds(&mut self) {
        loop {
            tokio::time::sleep(PAUSE).await;
            // An API server that does not answer shows as a gap in the watches.
            if let Err(error) = self.add_new_kinds().await {
                tracing::debug!(%error, "cannot look for new kinds");
            }
        }
    }

    async fn add_new_kinds(&mut self) -> Result<Vec<Resource>, Error> {
        let (mut added, mut unread) = (Vec::new(), Vec::new());
        for resource in answer(self.client.discover()).await? {
            let changes = kinds::watch(&self.client, &CasePlan::default(), &resource);
            let Some(changes) = changes.filter(|_| self.known.insert(kind_of(&resource))) else { continue };
            let root = if resource.group().is_empty() { "api" } else { "apis" };
            let path = format!("/{root}/{}/{}?limit=1", resource.api_version, resource.plural);
            let probe = tokio::time::timeout(DEADLINE, self.client.text(&path)).await;
            let Some(refusal) = probe.ok().and_then(Result::err).filter(|it| it.code() == Some(403)) else {
                self.watch(resource.clone(), changes);
                added.push(resource);
                continue;
            };
            if self.is_needed(&resource) {
                let (group, kind) = kind_of(&resource);
                self.recorder.lose(Source::Watch { group, kind }, 0.0, &refusal.to_string());
            }
            unread.push(resource.kind.to_string());
        }
        if !unread.is_empty() {
            unread.sort();
            assume(
                &self.recorder,
                format!("these kinds may not be read, and were not judged: {}", unread.join(", ")),
            );
        }
        Ok(added)
    }

    fn is_needed(&self, resource: &Resource) -> bool {
        resource.group() == "apps"
            || resource.group().ends_with(".toolkit.fluxcd.io")
            || ESSENTIAL.contains(&resource.kind.as_ref())
            || self.applied.contains(&kind_of(resource)) && !OPTIONAL_GROUPS.contains(&resource.group())
    }

    fn watch(&mut self, resource: Resource, mut changes: BoxStream<'static, Change>) {
        let recorder = self.recorder.clone();
        self.tasks.spawn(async move {
            while let Some(change) = changes.next().await {
                let lost = matches!(change, Change::Lost(_));
                recorder.observe(&resource, change);
                if lost {
                    tokio::time::sleep(PAUSE).await;
                }
            }
        });
    }
}

pub fn assume(recorder: &Recorder, text: String) {
    recorder.record(Event::Assumed(Assumption { topic: Topic::Assumed, text }));
}

pub fn kind_of(resource: &Resource) -> Kind {
    (resource.group().to_owned(), resource.kind.to_string())
}
