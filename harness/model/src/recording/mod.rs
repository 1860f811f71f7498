//! `recording.jsonl`: everything that was seen during a case, one JSON object a line, only ever appended to.

mod event;

use std::io::BufRead;

pub use self::event::{
    AuditWrite, ChartCrd, Ending, Entry, Event, Header, LogLine, Reconciles, Scrape, Source,
};

pub const FILE: &str = "recording.jsonl";
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    pub header: Header,
    /// What follows the header, in the order of `t`.
    pub entries: Vec<Entry>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be read: {0}")]
    Read(#[from] std::io::Error),
    #[error("line {line}: not a recording entry: {source}")]
    Entry { line: usize, source: serde_json::Error },
    #[error("line 1: a recording starts with its header")]
    NoHeader,
    #[error("line 1: the format is {0}, and this upgauge reads up to {FORMAT}; use a newer upgauge")]
    Newer(u64),
}

impl Recording {
    /// A last line that was cut short is dropped, because a killed run leaves one. Such a recording has no
    /// [`Event::End`], so nothing in it passes. Damage anywhere else is an error.
    pub fn read(mut reader: impl BufRead) -> Result<Self, Error> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut text: Vec<u8> = Vec::new();
        for line in 1.. {
            text.clear();
            if reader.read_until(b'\n', &mut text)? == 0 {
                break;
            }
            if line == 1 {
                refuse_newer(&text)?;
            }
            match parse(&mut text) {
                Ok(entry) => entries.push(entry),
                Err(_) if !text.ends_with(b"\n") => break,
                Err(source) => return Err(Error::Entry { line, source }),
            }
        }
        match (!entries.is_empty()).then(|| entries.remove(0).event) {
            Some(Event::Header(header)) => Ok(Self { header: *header, entries }),
            _ => Err(Error::NoHeader),
        }
    }
}

/// serde reads a flattened field twice. upgauge writes `t` first, so the rest of such a line is read as the
/// event alone, with a brace in place of the comma.
fn parse(line: &mut [u8]) -> serde_json::Result<Entry> {
    const START: &[u8] = b"{\"t\":";
    if let Some(comma) = line.iter().position(|byte| *byte == b',').filter(|_| line.starts_with(START)) {
        line[comma] = b'{';
        let (t, event) = (&line[START.len()..comma], &line[comma..]);
        if let (Ok(t), Ok(event)) = (serde_json::from_slice(t), serde_json::from_slice(event)) {
            return Ok(Entry { t, event });
        }
        line[comma] = b',';
    }
    serde_json::from_slice(line)
}

fn refuse_newer(first_line: &[u8]) -> Result<(), Error> {
    let line: serde_json::Value = serde_json::from_slice(first_line).unwrap_or_default();
    match line["header"]["format"].as_u64() {
        Some(format) if format > u64::from(FORMAT) => Err(Error::Newer(format)),
        _ => Ok(()),
    }
}
