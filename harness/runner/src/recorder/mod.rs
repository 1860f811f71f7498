//! Writes the recording.

mod carry;
mod state;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::Value;
use tokio::sync::watch;
use upgauge_api::{Change, Resource};
use upgauge_kube::flux::announcement;
use upgauge_kube::object::Key;
use upgauge_model::Seconds;
use upgauge_model::component::Component;
use upgauge_model::recording::{Ending, Entry, Event, Header, LogLine, Source};

pub use self::carry::Carried;
pub use self::state::ClusterState;
use self::state::version;
use crate::redact::Redactor;

/// The API server refuses to list a new kind until its cache has started. For this long, that is no gap.
const WARM_UP: Seconds = 1.0;

pub struct Recorder {
    path: PathBuf,
    started: Instant,
    /// How far the clock had got in the run whose entries this one goes on from.
    carried_micros: AtomicU64,
    journal: Mutex<Journal>,
    redactor: Arc<Mutex<Redactor>>,
    failed: watch::Sender<bool>,
    /// Set while upgauge runs a second cluster beside this one, and nothing is timed here.
    pub awaits_second_cluster: AtomicBool,
    /// Set while the machine has no room for more work.
    pub machine_is_busy: AtomicBool,
    seen: watch::Sender<ClusterState>,
}

#[derive(Default)]
struct Journal {
    /// Unset once the recording has ended.
    file: Option<File>,
    error: Option<std::io::Error>,
    components: Vec<Component>,
    /// The sources that are not being observed, since when, and why.
    lost: Vec<(Source, Seconds, String)>,
    has_gap: bool,
    /// Those that have started and not ended.
    processes: Vec<String>,
    lines: usize,
    /// The numbers of the lines that go into no snapshot.
    uncarried: HashSet<usize>,
    /// The states that came with a snapshot's entries.
    carried: HashSet<(String, u64)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// Never replaces a recording.
    pub fn create(path: &Path, header: Header) -> std::io::Result<Self> {
        Self::with_redactor(path, header, Arc::default())
    }

    /// For a second cluster, whose objects can then be recorded here: what either learns, both hide.
    pub fn beside(&self, path: &Path) -> std::io::Result<Self> {
        Self::with_redactor(path, Header::default(), self.redactor.clone())
    }

    fn with_redactor(path: &Path, header: Header, redactor: Arc<Mutex<Redactor>>) -> std::io::Result<Self> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let journal = Journal { file: Some(File::create_new(path)?), ..Journal::default() };
        let recorder = Self {
            path: path.to_owned(),
            started: Instant::now(),
            journal: Mutex::new(journal),
            redactor,
            failed: watch::Sender::default(),
            carried_micros: AtomicU64::new(0),
            awaits_second_cluster: AtomicBool::new(false),
            machine_is_busy: AtomicBool::new(false),
            seen: watch::Sender::default(),
        };
        recorder.record(Event::Header(Box::new(header)));
        Ok(recorder)
    }

    /// The recording's clock, to the microsecond.
    pub fn now(&self) -> Seconds {
        self.micros() as f64 / 1e6
    }

    fn micros(&self) -> u64 {
        self.started.elapsed().as_micros() as u64 + self.carried_micros.load(Ordering::Relaxed)
    }

    /// Places another process's timestamp on the recording's clock. Going by its age, not by an offset taken
    /// at the start, means that a jump of the wall clock misplaces only the lines that are in flight.
    pub fn place(&self, timestamp: &str) -> Seconds {
        let age = timestamp
            .parse::<jiff::Timestamp>()
            .map_or(0.0, |then| then.duration_until(jiff::Timestamp::now()).as_secs_f64());
        ((self.now() - age.max(0.0)).max(0.0) * 1e6).round() / 1e6
    }

    /// Each entry is one write, so that a recording can be read however its run ends.
    pub fn record(&self, event: Event) {
        self.append(&mut lock(&self.journal), event);
    }

    fn append(&self, journal: &mut Journal, event: Event) {
        match &event {
            Event::Component(component) if journal.components.contains(component) => return,
            Event::Component(component) => journal.components.push(component.clone()),
            Event::Gap { .. } => journal.has_gap = true,
            Event::ProcessStarted { process, .. } => journal.processes.push(process.clone()),
            Event::ProcessEnded { process } => journal.processes.retain(|it| it != process),
            _ => {}
        }
        journal.lines += 1;
        if let Some(file) = &mut journal.file
            && let Err(error) = self.write(file, Entry { t: self.now(), event })
        {
            (journal.file, journal.error) = (None, Some(error));
            self.failed.send_replace(true);
        }
    }

    fn write(&self, file: &mut File, entry: Entry) -> std::io::Result<()> {
        let line = serde_json::to_string(&entry)?;
        file.write_all((lock(&self.redactor).line(&line)?.into_owned() + "\n").as_bytes())
    }

    /// Records what a watch brought.
    pub fn observe(&self, resource: &Resource, change: Change) {
        let source = || Source::Watch { group: resource.group().to_owned(), kind: resource.kind.to_string() };
        let change = match change {
            Change::Lost(reason) => return self.lose(source(), self.now(), &reason),
            Change::Applied(object) => {
                let object = self.redact(object);
                self.record(Event::Object(object.clone()));
                Change::Applied(object)
            }
            Change::Deleted(object) => {
                let object = self.redact(object);
                self.record(Event::Deleted(object.clone()));
                Change::Deleted(object)
            }
            Change::Listed(objects) => {
                let objects: Vec<Value> = objects.into_iter().map(|object| self.redact(object)).collect();
                if !self.seen.borrow().objects.knows(resource) {
                    let recently = self.now() - WARM_UP;
                    lock(&self.journal).lost.retain(|(lost, from, _)| *lost != source() || *from < recently);
                }
                self.record_list(resource, &objects);
                self.regain(&source());
                Change::Listed(objects)
            }
        };
        self.seen.send_modify(|seen| seen.update(resource, change));
    }

    /// Records how a list differs from what was known.
    fn record_list(&self, resource: &Resource, objects: &[Value]) {
        let seen = self.seen.borrow();
        let listed: BTreeMap<Key, &Value> = objects.iter().map(|object| (Key::of(object), object)).collect();
        for old in seen.objects.all(resource) {
            if listed.get(&Key::of(old)).is_none_or(|new| new["metadata"]["uid"] != old["metadata"]["uid"]) {
                self.record(Event::Deleted(Value::clone(old)));
            }
        }
        for (key, new) in listed {
            let is_carried = || lock(&self.journal).carried.contains(&carry::state_of(new));
            if seen.objects.by_key(&key).is_none_or(|old| version(old) != version(new)) && !is_carried() {
                self.record(Event::Object(new.clone()));
            }
        }
        if !seen.objects.knows(resource) {
            let (group, kind) = (resource.group().to_owned(), resource.kind.to_string());
            self.record(Event::Watching { group, kind, resource: resource.plural.to_string() });
        }
    }

    /// Opens a gap, which is written when the source is regained or the recording ends.
    pub fn lose(&self, source: Source, from: Seconds, reason: &str) {
        let lost = &mut lock(&self.journal).lost;
        if !lost.iter().any(|(known, ..)| *known == source) {
            lost.push((source, from, reason.to_owned()));
        }
    }

    /// Writes the gap that [`Self::lose`] opened, if there is one.
    pub fn regain(&self, source: &Source) {
        let gaps: Vec<_> = lock(&self.journal).lost.extract_if(.., |(known, ..)| known == source).collect();
        gaps.into_iter().for_each(|(source, from, reason)| self.record(Event::Gap { source, from, reason }));
    }

    pub fn log(&self, line: LogLine) {
        let (release, announces) = (line.release.clone(), announcement(&line.message).is_some());
        self.record(Event::Log(line));
        self.seen.send_if_modified(|seen| match announces {
            true => seen.announced.insert(release),
            false => seen.announced.remove(&release),
        });
    }

    pub fn set_workers(&self, pod: &str, workers: Option<(u32, u32)>) {
        self.seen.send_if_modified(|seen| match workers {
            Some(workers) => seen.workers.insert(pod.to_owned(), workers) != Some(workers),
            None => seen.workers.remove(pod).is_some(),
        });
    }

    pub fn subscribe(&self) -> watch::Receiver<ClusterState> {
        self.seen.subscribe()
    }

    /// Notes the secret values of an object that is about to be applied, which a refusal may quote.
    pub fn learn_secrets(&self, object: &Value) {
        self.redact(object.clone());
    }

    /// An object with digests for its secret fields. Its free text is scrubbed when it is recorded.
    pub fn redact(&self, object: Value) -> Value {
        lock(&self.redactor).object(object)
    }

    /// Takes the known secret values out of a text that goes elsewhere than into the recording.
    pub fn scrub(&self, text: &str) -> String {
        lock(&self.redactor).message(text)
    }

    /// Resolves when a write has failed.
    pub async fn failed(&self) {
        let _ = self.failed.subscribe().wait_for(|failed| *failed).await;
    }

    pub fn end(&self, ending: Ending) -> std::io::Result<()> {
        let open: Vec<Source> = lock(&self.journal).lost.iter().map(|(source, ..)| source.clone()).collect();
        open.iter().for_each(|source| self.regain(source));
        let mut journal = lock(&self.journal);
        if journal.file.take().is_none() {
            return journal.error.take().map_or(Ok(()), Err);
        }
        // The end comes last, so that a recording which has one has been rewritten.
        let end = Entry { t: self.now(), event: Event::End(ending) };
        lock(&self.redactor).rewrite(&self.path)?;
        self.write(&mut File::options().append(true).open(&self.path)?, end)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::resource::POD;
    use upgauge_kube::object::text;
    use upgauge_model::recording::Recording;

    use super::*;

    fn pod(name: &str, version: u32) -> Value {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "uid": name, "resourceVersion": version.to_string()}})
    }

    fn recorded(changes: Vec<Change>) -> Vec<String> {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("recording.jsonl");
        let recorder = Recorder::create(&path, Header { format: 1, ..Header::default() }).unwrap();
        changes.into_iter().for_each(|change| recorder.observe(&POD, change));
        recorder.end(Ending::Completed).unwrap();
        assert!(Recorder::create(&path, Header::default()).is_err(), "a recording is never replaced");
        let entries = Recording::read(std::fs::read(path).unwrap().as_slice()).unwrap().entries;
        let describe = |entry: Entry| match entry.event {
            Event::Object(object) => format!("+{}", text(&object, "/metadata/name")),
            Event::Deleted(object) => format!("-{}", text(&object, "/metadata/name")),
            Event::Gap { reason, .. } => format!("gap: {reason}"),
            Event::Watching { resource, .. } => format!("watching {resource}"),
            other => format!("{other:?}"),
        };
        entries.into_iter().map(describe).collect()
    }

    #[test]
    fn a_relist_is_recorded_as_its_differences_and_a_gap() {
        let first = Change::Listed(vec![pod("same", 1), pod("changed", 2), pod("gone", 3)]);
        let again = Change::Listed(vec![pod("same", 1), pod("changed", 4)]);
        let entries =
            recorded(vec![first, Change::Lost("expired".into()), Change::Lost("refused".into()), again]);
        assert_eq!(entries[3..], ["watching pods", "-gone", "+changed", "gap: expired", "End(Completed)"]);
    }

    #[test]
    fn a_secret_of_a_second_cluster_is_hidden_in_the_first_recording() {
        let dir = tempfile::tempdir().unwrap();
        let first = Recorder::create(&dir.path().join("first"), Header::default()).unwrap();
        let second = first.beside(&dir.path().join("second")).unwrap();
        second.learn_secrets(&json!({"kind": "Secret", "stringData": {"drawn": "tiger-lantern"}}));
        first.record(Event::Object(
            second.redact(json!({"kind": "ConfigMap", "data": {"a": "tiger-lantern"}})),
        ));
        let written = std::fs::read_to_string(dir.path().join("first")).unwrap();
        assert!(written.contains("ConfigMap") && !written.contains("tiger"), "{written}");
    }

    #[test]
    fn a_watch_that_is_still_lost_at_the_end_leaves_a_gap() {
        let entries = recorded(vec![Change::Listed(Vec::new()), Change::Lost("refused".into())]);
        assert_eq!(entries, ["watching pods", "gap: refused", "End(Completed)"]);
    }
}
