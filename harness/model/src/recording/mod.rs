//! `recording.jsonl`: everything that was seen during a case, one JSON object a line, only ever appended to.

mod event;
mod foregone;
mod reader;
mod values;

use std::io::BufRead;

pub use self::event::{
    AuditWrite, ChartCrd, Ending, Entry, Event, FreshInstall, Header, LogLine, Reconciles, Scrape, Source,
};
pub use self::foregone::{Fate, Foregone};
pub use self::reader::{Line, Reader, parse};
pub use self::values::{IgnoredValue, ReleaseValues};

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
    /// All of it at once. [`Reader`] says what is refused.
    pub fn read(text: impl BufRead) -> Result<Self, Error> {
        let (header, reader) = Reader::open(text)?;
        Ok(Self { header, entries: reader.map(|line| Ok(line?.entry)).collect::<Result<_, Error>>()? })
    }
}
