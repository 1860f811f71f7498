//! Records each CRD that a release's chart ships beside the one that the cluster has.
//!
//! The API server fills in defaults, so the chart's side is its answer to a dry run.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use upgauge_api::Objects;
use upgauge_api::resource::{CRD, HELM_RELEASE};
use upgauge_kube::flux;
use upgauge_kube::object::{Key, text};
use upgauge_model::recording::{ChartCrd, Event};

use super::{CaseRun, Error};
use crate::served::crds::{self, Shipped};

impl CaseRun<'_> {
    pub(super) async fn record_crds(&self) -> Result<(), Error> {
        let charts: Vec<(Key, Option<Arc<Value>>)> = {
            let seen = self.recorder.subscribe();
            let objects = &seen.borrow().objects;
            objects.all(&HELM_RELEASE).map(|release| (Key::of(release), source(objects, release))).collect()
        };
        let mut known: HashMap<String, (Vec<ChartCrd>, Option<String>)> = HashMap::new();
        for (key, source) in charts {
            let source = source.unwrap_or_default();
            let url = text(&source, "/status/artifact/url");
            if !known.contains_key(url) {
                let found = match self.chart(&source).await.and_then(|it| Ok(crds::shipped(&it)?)) {
                    Ok(shipped) => (self.beside_live(shipped).await?, None),
                    Err(why) => (Vec::new(), Some(self.recorder.scrub(&why.to_string()))),
                };
                known.insert(url.to_owned(), found);
            }
            let (crds, error) = known[url].clone();
            let release = format!("{}/{}", key.namespace, key.name);
            self.recorder.record(Event::ChartCrds { release, crds, error });
        }
        Ok(())
    }

    async fn beside_live(&self, shipped: Vec<Shipped>) -> Result<Vec<ChartCrd>, Error> {
        let client = self.cluster.client();
        let mut found = Vec::new();
        for Shipped { mut crd, optional } in shipped {
            let name = text(&crd, "/metadata/name").to_owned();
            let live = client.get(&CRD, "", &name).await?;
            let mut refused = None;
            if live.is_some() {
                match client.try_spec(&CRD, &crd).await {
                    Ok(defaulted) => crd = defaulted,
                    Err(error) if matches!(error.code(), Some(400 | 422)) => {
                        refused = Some(self.recorder.scrub(&error.to_string()));
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            let spec = |crd: Value| self.recorder.redact(crd)["spec"].take();
            found.push(ChartCrd { name, optional, shipped: spec(crd), live: live.map(spec), refused });
        }
        Ok(found)
    }
}

/// The object whose artifact is the release's chart.
pub(super) fn source(objects: &Objects, release: &Value) -> Option<Arc<Value>> {
    objects.by_key(&flux::source(release)?).cloned()
}
