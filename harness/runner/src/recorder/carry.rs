//! Carries a recording from the run that made a snapshot into a run that starts from it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_kube::object::text;
use upgauge_model::recording::Event;

use super::state::version;
use super::{ClusterState, Journal, Recorder, lock};
use crate::redact::Learnt;

/// What goes with the entries, which are in [`Self::FILE`].
#[derive(Serialize, Deserialize)]
pub struct Carried {
    micros: u64,
    /// The helm-controllers that were running.
    processes: Vec<String>,
    /// The states that are recorded already.
    states: HashSet<(String, u64)>,
    learnt: Learnt,
}

impl Carried {
    /// In the cluster's folder.
    pub const FILE: &str = "carried.jsonl";
}

pub fn state_of(object: &Value) -> (String, u64) {
    (text(object, "/metadata/uid").to_owned(), version(object))
}

impl Recorder {
    /// Records what a later run that starts from a snapshot says for itself.
    pub fn record_uncarried(&self, event: Event) {
        let journal = &mut *lock(&self.journal);
        journal.uncarried.insert(journal.lines);
        self.append(journal, event);
    }

    /// Gives nothing if there is a gap, which would be in every later run too.
    pub fn carry_out(&self, dir: &Path) -> io::Result<Option<Carried>> {
        let states = self.seen.borrow().all().map(|object| state_of(object)).collect();
        let journal = lock(&self.journal);
        if journal.has_gap || !journal.lost.is_empty() {
            return Ok(None);
        }
        let mut out = BufWriter::new(File::create(dir.join(Carried::FILE))?);
        for (number, line) in BufReader::new(File::open(&self.path)?).lines().enumerate().skip(1) {
            if !journal.uncarried.contains(&number) {
                writeln!(out, "{}", line?)?;
            }
        }
        out.flush()?;
        let (micros, learnt) = (self.micros(), lock(&self.redactor).learnt());
        Ok(Some(Carried { micros, processes: journal.processes.clone(), states, learnt }))
    }

    /// Comes right after the header. The clock goes on from the last of the entries.
    pub fn carry_in(&self, dir: &Path, carried: Carried) -> io::Result<()> {
        lock(&self.redactor).adopt(carried.learnt);
        let journal = &mut *lock(&self.journal);
        if let Some(file) = &mut journal.file {
            io::copy(&mut File::open(dir.join(Carried::FILE))?, file)?;
        }
        self.carried_micros.store(carried.micros, Ordering::Relaxed);
        journal.carried = carried.states;
        for process in carried.processes {
            self.append(journal, Event::ProcessEnded { process });
        }
        Ok(())
    }

    /// Forgets everything but the header, for another cluster. No observer may be running.
    pub fn begin_again(&self) -> io::Result<()> {
        let journal = &mut *lock(&self.journal);
        if let Some(mut file) = journal.file.take() {
            let header = BufReader::new(File::open(&self.path)?).skip_until(b'\n')? as u64;
            file.set_len(header)?;
            file.seek(io::SeekFrom::End(0))?;
            *journal = Journal { file: Some(file), lines: 1, ..Journal::default() };
        }
        self.carried_micros.store(0, Ordering::Relaxed);
        self.seen.send_replace(ClusterState::default());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use upgauge_api::Change;
    use upgauge_api::resource::SECRET;
    use upgauge_model::recording::{Ending, Header, Recording, Source};

    use super::*;

    fn secret(version: u32) -> Value {
        let metadata = json!({"name": "db", "uid": "1", "resourceVersion": version.to_string()});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": "tiger-lantern"}})
    }

    fn recorder(dir: &Path, name: &str) -> Recorder {
        Recorder::create(&dir.join(name), Header { format: 1, ..Header::default() }).unwrap()
    }

    fn moment(name: &str) -> Event {
        Event::Moment { name: name.to_owned() }
    }

    fn events(recorder: &Recorder) -> Vec<Event> {
        recorder.end(Ending::Completed).unwrap();
        let entries = Recording::read(std::fs::read(&recorder.path).unwrap().as_slice()).unwrap().entries;
        entries
            .into_iter()
            .map(|it| it.event)
            .filter(|it| !matches!(it, Event::Watching { .. } | Event::End(_)))
            .collect()
    }

    #[test]
    fn a_carried_recording_goes_on_with_the_same_digests_and_without_the_first_runs_own_words() {
        let dir = tempfile::tempdir().unwrap();
        let first = recorder(dir.path(), "first");
        first.record_uncarried(moment("of the first run's new ref"));
        first.record(Event::ProcessStarted { process: "a#0".into(), controller: "a".into() });
        first.observe(&SECRET, Change::Listed(vec![secret(1)]));
        let carried = first.carry_out(dir.path()).unwrap().unwrap();

        let second = recorder(dir.path(), "second");
        second.carry_in(dir.path(), carried).unwrap();
        assert!(!second.scrub("with tiger-lantern").contains("tiger"));
        second.observe(&SECRET, Change::Listed(vec![secret(1)]));
        second.observe(&SECRET, Change::Applied(secret(2)));
        let events = events(&second);
        let [
            Event::ProcessStarted { .. },
            Event::Object(old),
            Event::ProcessEnded { .. },
            Event::Object(new),
        ] = &events[..]
        else {
            panic!("{events:?}")
        };
        assert_eq!(old["stringData"], new["stringData"]);
    }

    #[test]
    fn a_gap_is_never_carried_and_a_cluster_that_was_given_up_leaves_no_entry() {
        let dir = tempfile::tempdir().unwrap();
        let recorder = recorder(dir.path(), "only");
        recorder.lose(Source::Recorder, 0.0, "starved");
        assert!(recorder.carry_out(dir.path()).unwrap().is_none());
        recorder.regain(&Source::Recorder);
        assert!(recorder.carry_out(dir.path()).unwrap().is_none());
        recorder.begin_again().unwrap();
        recorder.record(moment("anew"));
        assert_eq!(events(&recorder), [moment("anew")]);
    }
}
