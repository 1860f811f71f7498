//! The states of objects, left in the recording's file until they are asked for. Parsed, they take five times the room.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, BufReader};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde_json::Value;
use upgauge_model::recording::{self, Error, Event, Line, Reader, Recording};

use super::Objects;

pub struct Store {
    file: File,
    /// Why a state could not be read again.
    lost: OnceCell<io::Error>,
}

pub enum State<'a> {
    Given(&'a Value),
    Stored { store: &'a Store, bytes: Range<u64>, read: OnceCell<Value> },
}

impl Store {
    pub fn new(file: File) -> Self {
        Self { file, lost: OnceCell::new() }
    }

    /// The recording without the states of its objects, and the index of those.
    pub fn index(&self) -> Result<(Recording, Objects<'_>), Error> {
        let (header, reader) = Reader::open(BufReader::new(&self.file))?;
        let (mut entries, mut objects, mut ended) = (Vec::new(), Objects::default(), false);
        for line in reader {
            let Line { entry, bytes } = line?;
            let state = State::Stored { store: self, bytes, read: OnceCell::new() };
            match &entry.event {
                Event::Object(_) | Event::Deleted(_) if ended => {}
                Event::Object(object) => objects.add(entry.t, object, Some(state)),
                Event::Deleted(object) => objects.add(entry.t, object, None),
                event => {
                    ended |= matches!(event, Event::End(_));
                    entries.push(entry);
                }
            }
        }
        Ok((Recording { header, entries }, objects))
    }

    /// Fails if any state was missing when it was asked for, as no verdict stands then.
    pub fn close(self) -> io::Result<()> {
        self.lost.into_inner().map_or(Ok(()), Err)
    }

    fn read(&self, bytes: &Range<u64>) -> io::Result<Value> {
        let mut text = vec![0; (bytes.end - bytes.start) as usize];
        self.file.read_exact_at(&mut text, bytes.start)?;
        match recording::parse(&mut text).map(|entry| entry.event) {
            Ok(Event::Object(state)) => Ok(state),
            _ => Err(io::Error::other("it changed while it was judged")),
        }
    }
}

impl State<'_> {
    /// It stays in memory for as long as this does.
    pub fn value(&self) -> &Value {
        match self {
            Self::Given(value) => value,
            Self::Stored { store, bytes, read } => read.get_or_init(|| {
                store.read(bytes).unwrap_or_else(|error| {
                    store.lost.get_or_init(|| error);
                    Value::Null
                })
            }),
        }
    }

    pub fn bytes_kept(&self) -> u64 {
        match self {
            Self::Stored { bytes, read, .. } if read.get().is_some() => bytes.end - bytes.start,
            _ => 0,
        }
    }

    pub fn forget(&mut self) {
        if let Self::Stored { read, .. } = self {
            read.take();
        }
    }

    /// The same state, whose reading leaves this one unread.
    pub fn copy(&self) -> State<'_> {
        match self {
            Self::Stored { store, bytes, read } if read.get().is_none() => {
                State::Stored { store, bytes: bytes.clone(), read: OnceCell::new() }
            }
            _ => State::Given(self.value()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use serde_json::json;
    use upgauge_model::recording::{Entry, Header};

    use super::*;
    use crate::interval::Interval;

    fn store(padding: usize) -> Store {
        let mut file = tempfile::tempfile().unwrap();
        let header = Event::Header(Box::new(Header { format: 1, ..Header::default() }));
        for event in [header, Event::Object(json!({"kind": "Node", "data": " ".repeat(padding)}))] {
            writeln!(file, "{}", serde_json::to_string(&Entry { t: 0.0, event }).unwrap()).unwrap();
        }
        file.rewind().unwrap();
        Store::new(file)
    }

    #[test]
    fn a_state_is_read_again_for_the_next_check_only_if_much_was_kept() {
        for (padding, is_read_again) in [(0, false), (5 << 20, true)] {
            let store = store(padding);
            let (_, mut objects) = store.index().unwrap();
            let kind = |objects: &Objects| objects.all().next().unwrap().at(0.0).unwrap()["kind"].clone();
            assert_eq!(kind(&objects), "Node");
            store.file.set_len(0).unwrap();
            assert_eq!(kind(&objects), "Node");
            objects.make_room();
            assert_eq!(kind(&objects).is_null(), is_read_again);
        }
    }

    #[test]
    fn an_excerpt_or_a_peek_keeps_nothing_and_a_lost_state_is_an_error() {
        let store = store(0);
        let (_, objects) = store.index().unwrap();
        let node = objects.all().next().unwrap();
        assert_eq!(node.excerpt(Interval::new(0.0, 1.0)).at(0.0).unwrap()["kind"], "Node");
        assert_eq!(node.peek(0.0).unwrap().value()["kind"], "Node");
        store.file.set_len(0).unwrap();
        assert_eq!(node.at(0.0), Some(&Value::Null));
        drop(objects);
        assert_eq!(store.close().unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
