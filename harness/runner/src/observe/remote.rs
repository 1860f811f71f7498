//! Reaches helm-controllers through the API server, those that were running before the recording too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{AsyncBufReadExt, StreamExt, TryFutureExt};
use serde_json::Value;
use tokio::sync::watch;
use upgauge_api::Client;
use upgauge_api::resource::POD;
use upgauge_cluster::flux::METRICS_PORT;
use upgauge_kube::object::{Key, items, text};
use upgauge_model::recording::{Event, Reconciles, Source};

use super::helm_controller::{is_helm_controller, is_out_of_reach, logs_actions, run};
use super::metrics;
use super::request::{Error, answer};
use crate::recorder::{ClusterState, Recorder};

/// How often a replica with no workers is asked again.
const STANDBY_INTERVAL: Duration = Duration::from_secs(1);
/// How far a pod's status may be behind the end of its log.
const STATUS_LAG: Duration = Duration::from_secs(10);

/// For the logs to be opened, before the upgrade may begin all the same.
const OPENING_DEADLINE: Duration = Duration::from_secs(5);

type Totals = BTreeMap<String, Reconciles>;

pub struct Controllers {
    client: Client,
    recorder: Arc<Recorder>,
    /// The runs that were under way when the recording began.
    earlier: HashSet<String>,
    /// What those of them that had workers had counted by then.
    baselines: Mutex<HashMap<String, Totals>>,
    /// Those of them that may be working, and whose log is not open yet. What they write meanwhile is not read.
    unopened: watch::Sender<HashSet<String>>,
}

impl Controllers {
    /// The pods must have been listed.
    pub fn new(client: Client, recorder: Arc<Recorder>) -> Self {
        let pods: Vec<Arc<Value>> = recorder.subscribe().borrow().objects.all(&POD).cloned().collect();
        for pod in pods.iter().filter(|pod| is_out_of_reach(pod)) {
            let source = Source::Logs { process: Key::of(pod).to_string() };
            recorder.lose(
                source,
                0.0,
                "helm-controller must be the first container of a pod labelled app=helm-controller*",
            );
        }
        let earlier = pods.iter().filter_map(|pod| run(pod)).collect();
        let unopened = watch::Sender::new(
            pods.iter().filter(|pod| is_helm_controller(pod)).filter_map(|pod| run(pod)).collect(),
        );
        Self { client, recorder, earlier, baselines: Mutex::default(), unopened }
    }

    /// Resolves when the log of each working controller is open, or at the deadline.
    pub fn logs_are_open(&self) -> impl Future<Output = ()> + use<> {
        let mut unopened = self.unopened.subscribe();
        async move { _ = tokio::time::timeout(OPENING_DEADLINE, unopened.wait_for(HashSet::is_empty)).await }
    }

    fn stop_awaiting(&self, pod: &Value) {
        self.unopened.send_if_modified(|unopened| unopened.remove(&run(pod).unwrap_or_default()));
    }

    /// Waits until the process has workers, which a standby replica has not. False if it ends first.
    pub async fn join(&self, pod: &Value, process: &str, finish: impl Future<Output = ()>) -> bool {
        let id = run(pod).unwrap_or_default();
        let mut was_working = self.earlier.contains(&id);
        let mut unseen = Some((self.recorder.now(), "no answer".to_owned()));
        let working = async {
            loop {
                match self.metrics(pod, METRICS_PORT).await.map(|page| metrics::parse(&page)) {
                    Ok(Some(scrape)) => return scrape.reconciles,
                    Ok(None) => (was_working, unseen) = (false, None),
                    Err(why) => {
                        unseen =
                            Some((unseen.as_ref().map_or(self.recorder.now(), |it| it.0), why.to_string()))
                    }
                }
                self.stop_awaiting(pod);
                tokio::time::sleep(STANDBY_INTERVAL).await;
            }
        };
        let asked = self.recorder.now();
        let totals = tokio::select! {
            totals = working => Some(totals),
            () = ended(self.recorder.subscribe(), pod) => None,
            () = finish => None,
        };
        // A process that began to work later is read from its start, so nothing of it is missed by waiting.
        let late = self.recorder.now() - asked > STANDBY_INTERVAL.as_secs_f64();
        if let Some((from, reason)) = unseen.filter(|_| totals.is_none() || was_working && late) {
            let source = Source::Metrics { process: process.to_owned() };
            self.recorder.record(Event::Gap { source, from, reason });
        }
        let Some(totals) = totals else { return false };
        if was_working {
            self.baselines().insert(id, totals);
        }
        true
    }

    /// Takes off what the process had counted before the recording.
    pub fn rebase(&self, pod: &Value, totals: &mut Totals) {
        if let Some(baseline) = self.baselines().get_mut(&run(pod).unwrap_or_default()) {
            subtract(baseline, totals);
        }
    }

    pub async fn metrics(&self, pod: &Value, port: &str) -> Result<String, Error> {
        let declared = items(pod, "/spec/containers/0/ports").iter().find(|it| it["name"] == port);
        let declared = declared.ok_or_else(|| Error::NoPort { pod: Key::of(pod), port: port.to_owned() })?;
        answer(self.client.text(&format!("{}:{}/proxy/metrics", path(pod), declared["containerPort"]))).await
    }

    pub async fn logs(&self, pod: &Value) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        let log = self.open_log(pod).await;
        self.stop_awaiting(pod);
        log
    }

    async fn open_log(&self, pod: &Value) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        if !logs_actions(pod) {
            return Err(Error::LogSettings);
        }
        let was_working = self.baselines().contains_key(&run(pod).unwrap_or_default());
        let from = if was_working { "&tailLines=0" } else { "" };
        let url =
            format!("{}/log?follow=true&container={}{from}", path(pod), text(pod, "/spec/containers/0/name"));
        let request = hyper::Request::get(url).body(Vec::new())?;
        let log =
            answer(self.client.kube().request_stream(request).map_err(|error| Error::Log(error.into())))
                .await?;
        // The stream also ends quietly when the kubelet lets go of it.
        let (seen, pod) = (self.recorder.subscribe(), pod.clone());
        let verdict = stream::once(async move {
            let gone = tokio::time::timeout(STATUS_LAG, ended(seen, &pod)).await;
            gone.err().map(|_| Err(std::io::Error::other("the log ended while its container was running")))
        });
        Ok(log.lines().chain(verdict.filter_map(std::future::ready)).boxed())
    }

    fn baselines(&self) -> MutexGuard<'_, HashMap<String, Totals>> {
        self.baselines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn path(pod: &Value) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", text(pod, "/metadata/namespace"), text(pod, "/metadata/name"))
}

async fn ended(mut seen: watch::Receiver<ClusterState>, pod: &Value) {
    let (key, id) = (Key::of(pod), run(pod));
    let _ = seen.wait_for(|seen| seen.objects.by_key(&key).and_then(|now| run(now)) != id).await;
}

fn subtract(baseline: &mut Totals, totals: &mut Totals) {
    // A series that went, or fell, is that of a release which was deleted. A new one counts from zero.
    baseline.retain(|release, old| totals.get(release).is_some_and(|now| now.count >= old.count));
    totals.retain(|release, now| {
        let old = baseline.get(release).copied().unwrap_or_default();
        *now = Reconciles { count: now.count - old.count, sum: now.sum - old.sum };
        now.count > 0
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(all: &[(&str, u64, f64)]) -> Totals {
        all.iter().map(|&(release, count, sum)| (release.to_owned(), Reconciles { count, sum })).collect()
    }

    #[test]
    fn only_what_was_counted_since_the_start_is_left() {
        let mut baseline = totals(&[("idle", 9, 90.0), ("busy", 4, 10.0), ("remade", 7, 70.0)]);
        let mut now = totals(&[("idle", 9, 90.0), ("busy", 5, 12.5), ("remade", 1, 2.0), ("new", 1, 1.0)]);
        subtract(&mut baseline, &mut now);
        assert_eq!(now, totals(&[("busy", 1, 2.5), ("remade", 1, 2.0), ("new", 1, 1.0)]));
        assert!(!baseline.contains_key("remade"));
    }
}
