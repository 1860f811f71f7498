//! `recording.jsonl`: everything that was seen during a case, one JSON object a line, only ever appended to.

mod event;
mod foregone;
mod values;

use std::io::BufRead;

pub use self::event::{
    AuditWrite, ChartCrd, Ending, Entry, Event, FreshInstall, Header, LogLine, Reconciles, Scrape, Source,
};
pub use self::foregone::{Fate, Foregone};
pub use self::values::{IgnoredValue, ReleaseValues};
use crate::Seconds;

pub const FILE: &str = "recording.jsonl";
pub const FORMAT: u32 = 1;

/// An observer that was already writing may add its entry this long after the end.
const STRAGGLERS: Seconds = 1.0;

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
    #[error("line 1: no upgauge writes format 0")]
    FormatZero,
    #[error("line 1: the time scale is {0}, and must be above 0")]
    TimeScale(f64),
    #[error("line {line}: another run starts here, and a recording holds only one")]
    SecondHeader { line: usize },
    #[error("line {line}: the run has ended before this entry")]
    AfterEnd { line: usize },
    #[error("line {line}: time runs backwards")]
    Backwards { line: usize },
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
        let Some(Event::Header(header)) = (!entries.is_empty()).then(|| entries.remove(0).event) else {
            return Err(Error::NoHeader);
        };
        Self { header: *header, entries }.of_one_run()
    }

    /// Refuses what no single run can have written, since the checks would judge only a part of it.
    fn of_one_run(self) -> Result<Self, Error> {
        let Header { format, spec, .. } = &self.header;
        if *format == 0 {
            return Err(Error::FormatZero);
        }
        // The scale bears only on checks. JSON has no number that is not finite.
        if spec.time_scale <= 0.0 && !spec.checks.is_empty() {
            return Err(Error::TimeScale(spec.time_scale));
        }
        let (mut last, mut end) = (0.0, None);
        for (Entry { t, event }, line) in self.entries.iter().zip(2..) {
            match (event, end) {
                (Event::Header(_), _) => return Err(Error::SecondHeader { line }),
                (Event::End(_), Some(_)) => return Err(Error::AfterEnd { line }),
                (_, Some(end)) if *t > end + STRAGGLERS => return Err(Error::AfterEnd { line }),
                _ if *t < last => return Err(Error::Backwards { line }),
                (Event::End(_), None) => end = Some(*t),
                _ => {}
            }
            last = *t;
        }
        Ok(self)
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
