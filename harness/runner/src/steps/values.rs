//! Records which of the user's values each release's chart ignores, if that chart is new since the last such step.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use upgauge_api::resource::{HELM_RELEASE, SECRET};
use upgauge_cluster::helm_storage;
use upgauge_kube::object::{Key, condition, text};
use upgauge_model::archive;
use upgauge_model::recording::{Event, ReleaseValues};
use upgauge_tools::Program;

use super::{CaseRun, Error, crds};
use crate::values::{self, Helm, Release};

/// For all releases together, well within the step's deadline.
const TIME: Duration = Duration::from_secs(240);

/// By HelmRelease. A chart's archive is named after its digest.
pub type Releases = BTreeMap<Key, Release>;

impl CaseRun<'_> {
    pub(super) async fn record_values(&mut self) -> Result<(), Error> {
        let deadline = Instant::now() + TIME;
        let releases = self.releases_with_values().await?;
        let earlier = std::mem::replace(&mut self.releases, releases);
        let (mut helm, mut found) = (None, Vec::new());
        for (key, new) in
            self.releases.iter().filter(|(_, new)| new.values.as_object().is_some_and(|it| !it.is_empty()))
        {
            let Some(old) = earlier.get(key).filter(|old| old.chart != new.chart) else { continue };
            self.waiting_for.send_replace(format!("Helm to render the charts of {key}"));
            if helm.is_none() {
                helm = self.helm().await?;
            }
            let failed = |error: String| ReleaseValues { error: Some(error), ..ReleaseValues::default() };
            let values = match &helm {
                None => failed("the helm program could not be installed".to_owned()),
                Some(helm) => match timeout_at(deadline, values::compare(helm, old, new)).await {
                    Ok(Ok(values)) => values,
                    Ok(Err(error @ values::Error::Run(_))) => return Err(Error::Harness(error.to_string())),
                    Ok(Err(error)) => failed(error.to_string()),
                    Err(_) => failed(format!("the {} s for rendering have run out", TIME.as_secs())),
                },
            };
            found.push(ReleaseValues { release: format!("{}/{}", key.namespace, key.name), ..values });
        }
        self.recorder.record(Event::Values(found));
        Ok(())
    }

    /// Only a Ready release is known to have the chart of its source. Another check reports the others.
    async fn releases_with_values(&self) -> Result<Releases, Error> {
        let ready: Vec<_> = {
            let state = self.recorder.subscribe();
            let objects = &state.borrow().objects;
            let is_ready =
                |release: &Value| condition(release, "Ready").is_some_and(|it| it["status"] == "True");
            let ready = objects.all(&HELM_RELEASE).filter(|release| is_ready(release));
            ready.filter_map(|release| Some((release.clone(), crds::source(objects, release)?))).collect()
        };
        let dir = self.dir.join("helm");
        std::fs::create_dir_all(&dir)?;
        let mut releases = Releases::new();
        for (release, source) in ready {
            let latest = &release["status"]["history"][0];
            let (name, namespace) = (text(latest, "/name").to_owned(), text(latest, "/namespace").to_owned());
            let storage = format!("sh.helm.release.v1.{name}.v{}", latest["version"]);
            let secret = self
                .cluster
                .client()
                .get(&SECRET, text(&release, "/status/storageNamespace"), &storage)
                .await?;
            let Some(mut stored) = secret.and_then(|it| helm_storage::decode(text(&it, "/data/release")))
            else {
                continue;
            };
            let chart =
                dir.join(archive::digest(text(&source, "/status/artifact/digest").as_bytes()) + ".tgz");
            if !chart.exists() {
                // `crds-match` reports a chart that cannot be had.
                let Ok(packed) = self.chart(&source).await else { continue };
                std::fs::write(&chart, packed)?;
            }
            let (defaults, values) = (stored["chart"]["values"].take(), stored["config"].take());
            releases.insert(Key::of(&release), Release { name, namespace, chart, defaults, values });
        }
        Ok(releases)
    }

    async fn helm(&self) -> Result<Option<Helm>, Error> {
        let Some(tool) = self.job.tools.0.get(&Program::Helm) else { return Ok(None) };
        self.recorder.record(Event::Component(tool.component.clone()));
        let client = self.cluster.client();
        let version: Value = serde_json::from_str(&client.text("/version").await?).unwrap_or_default();
        let kinds = client.discover().await?;
        let served = kinds
            .iter()
            .flat_map(|it| [it.api_version.to_string(), format!("{}/{}", it.api_version, it.kind)]);
        let (program, kube_version) = (tool.path.clone(), text(&version, "/gitVersion").to_owned());
        Ok(Some(Helm { program, home: self.dir.join("helm"), kube_version, api_versions: served.collect() }))
    }
}
