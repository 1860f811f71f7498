//! Follows the log and the metrics of every helm-controller process, from its start to its end.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use upgauge_api::resource::POD;
use upgauge_cluster::flux;
use upgauge_kube::object::{Key, label, text};
use upgauge_model::Seconds;
use upgauge_model::recording::{Event, LogLine, Reconciles, Source};

use super::finish::Finish;
use super::helm_controller::{is_helm_controller, run};
use super::metrics;
use super::reach::Reach;
use crate::recorder::Recorder;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// Judging does not trust holds that the gauge has not borne out for twice this long.
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
/// Scrapes are spaced by the size of the page, so that they cost the same share of a core at any size.
const BYTES_A_SECOND: f64 = 300_000.0;
/// About what a page has that says nothing of releases, which is cheap to make.
const FREE_BYTES: usize = 30_000;
/// A scrape that is later than its interval by this much leaves a gap.
const MISSED: Seconds = 1.5;
/// A line that comes this long after its timestamp was held up, or was written by a clock that is behind.
const LATE_LINE: Seconds = 5.0;
/// How long a log is still read after the last scrape. It is more than the delay in following one.
const LOG_DRAIN: Duration = Duration::from_millis(100);

pub async fn observe(cluster: Reach, recorder: Arc<Recorder>, finish: Finish) {
    let mut seen = recorder.subscribe();
    let mut known: HashSet<String> = HashSet::new();
    let mut followed = FuturesUnordered::new();
    loop {
        for pod in seen
            .borrow_and_update()
            .objects
            .all(&POD)
            .filter(|pod| is_helm_controller(pod) && run(pod).is_some())
        {
            let id = format!(
                "{}#{}",
                text(pod, "/metadata/name"),
                pod["status"]["containerStatuses"][0]["restartCount"]
            );
            if known.insert(id.clone()) {
                followed.push(
                    Process { cluster: &cluster, recorder: &recorder, pod: pod.clone(), id }
                        .follow(finish.clone()),
                );
            }
        }
        tokio::select! {
            _ = seen.changed() => {}
            Some(()) = followed.next() => {}
            () = finish.clone().asked() => return followed.collect().await,
        }
    }
}

struct Process<'a> {
    cluster: &'a Reach,
    recorder: &'a Recorder,
    pod: Arc<Value>,
    id: String,
}

/// What the last scrape that worked left behind.
#[derive(Default)]
struct Last {
    at: Option<Seconds>,
    interval: Duration,
    totals: BTreeMap<String, Reconciles>,
    error: Option<String>,
    /// When its pod was first seen to be gone.
    gone: Option<Seconds>,
}

impl Process<'_> {
    async fn follow(self, finish: Finish) {
        if let Reach::Live(live) = self.cluster
            && !live.join(&self.pod, &self.id, finish.clone().asked()).await
        {
            return;
        }
        let controller = label(&self.pod, "app").unwrap_or_default().to_owned();
        self.recorder.record(Event::ProcessStarted { process: self.id.clone(), controller });
        let mut last = Last::default();
        let scraping = async {
            loop {
                self.scrape(&mut last).await;
                if finish.is_asked_within(last.interval.max(SHORTEST_INTERVAL)).await {
                    self.scrape(&mut last).await;
                    return tokio::time::sleep(LOG_DRAIN).await;
                }
            }
        };
        // The log ends when the process does.
        let ended = tokio::select! { () = self.read_log() => true, () = scraping => false };
        // In upgauge's own cluster a pod outlasts its process, whose end a kubelet may be slow to tell.
        let until = last.gone.filter(|_| ended && matches!(self.cluster, Reach::Own(_)));
        self.note_gap(&mut last, until.unwrap_or_else(|| self.recorder.now()));
        if ended {
            self.recorder.record(Event::ProcessEnded { process: self.id.clone() });
            self.recorder.set_workers(text(&self.pod, "/metadata/name"), None);
        }
    }

    async fn read_log(&self) {
        let source = Source::Logs { process: self.id.clone() };
        let since = self.recorder.now();
        let mut read_until = since;
        let read = async {
            let mut lines = self.cluster.logs(&self.pod).await.map_err(std::io::Error::other)?;
            while let Some(line) = lines.try_next().await? {
                let Some(line) = self.parse(&line) else { continue };
                read_until = line.at;
                self.recorder.log(line);
                if self.recorder.now() - read_until.max(since) > LATE_LINE {
                    let reason = "a line came late, or its clock is behind this machine's".to_owned();
                    self.recorder.record(Event::Gap { source: source.clone(), from: read_until, reason });
                }
            }
            std::io::Result::Ok(())
        };
        if let Err(error) = read.await {
            self.recorder.lose(source, read_until, &error.to_string());
        }
    }

    fn parse(&self, line: &str) -> Option<LogLine> {
        let line: Value = serde_json::from_str(line).ok()?;
        Some(LogLine {
            process: self.id.clone(),
            at: self.recorder.place(line["ts"].as_str()?),
            release: format!("{}/{}", line["namespace"].as_str()?, line["name"].as_str()?),
            reconcile: line["reconcileID"].as_str()?.to_owned(),
            message: line["msg"].as_str()?.to_owned(),
            error: line["error"].as_str().map(str::to_owned),
            unsupported_field: line["unsupportedField"].as_str().map(str::to_owned),
        })
    }

    async fn scrape(&self, last: &mut Last) {
        let asked = self.recorder.now();
        let page = match self.cluster.metrics(&self.pod, flux::METRICS_PORT).await {
            Ok(page) => page,
            Err(error) => {
                if self.recorder.subscribe().borrow().objects.by_key(&Key::of(&self.pod)).is_none() {
                    last.gone.get_or_insert(asked);
                }
                return last.error = Some(error.to_string());
            }
        };
        let Some(mut scrape) = metrics::parse(&page) else { return };
        self.note_gap(last, self.recorder.now());
        if let Reach::Live(live) = self.cluster {
            live.rebase(&self.pod, &mut scrape.reconciles);
        }
        let totals = scrape.reconciles.clone();
        scrape.reconciles.retain(|release, total| last.totals.get(release) != Some(total));
        (scrape.process, scrape.asked) = (self.id.clone(), asked);
        let workers = (scrape.active_workers, scrape.max_workers);
        self.recorder.record(Event::Scrape(scrape));
        self.recorder.set_workers(text(&self.pod, "/metadata/name"), Some(workers));
        let interval = Duration::from_secs_f64(page.len().saturating_sub(FREE_BYTES) as f64 / BYTES_A_SECOND)
            .min(LONGEST_INTERVAL);
        *last = Last { at: Some(self.recorder.now()), interval, totals, ..Last::default() };
    }

    fn note_gap(&self, last: &mut Last, until: Seconds) {
        if let Some(from) = last.at.filter(|at| until - at > last.interval.as_secs_f64() + MISSED) {
            let reason =
                last.error.take().unwrap_or_else(|| "the metrics endpoint was slow to answer".to_owned());
            self.recorder.record(Event::Gap {
                source: Source::Metrics { process: self.id.clone() },
                from,
                reason,
            });
        }
    }
}
