//! Reads a recording one entry at a time.

use std::io::BufRead;
use std::ops::Range;

use super::{Entry, Error, Event, FORMAT, Header};
use crate::Seconds;

/// An observer that was already writing may add its entry this long after the end.
const STRAGGLERS: Seconds = 1.0;

pub struct Line {
    pub entry: Entry,
    /// Where it stands in the file.
    pub bytes: Range<u64>,
}

/// Gives what follows the header.
///
/// A last line that was cut short is dropped, because a killed run leaves one. Such a recording has no
/// [`Event::End`], so nothing in it passes. Damage anywhere else is an error, and so is what no single run can have
/// written, since the checks would judge only a part of it.
pub struct Reader<R> {
    source: R,
    text: Vec<u8>,
    line: usize,
    offset: u64,
    last: Seconds,
    end: Option<Seconds>,
}

impl<R: BufRead> Reader<R> {
    pub fn open(source: R) -> Result<(Header, Self), Error> {
        let mut reader = Self { source, text: Vec::new(), line: 0, offset: 0, last: 0.0, end: None };
        let Some(Event::Header(header)) = reader.read()?.map(|line| line.entry.event) else {
            return Err(Error::NoHeader);
        };
        if header.format == 0 {
            return Err(Error::FormatZero);
        }
        // The scale bears only on checks. JSON has no number that is not finite.
        if header.spec.time_scale <= 0.0 && !header.spec.checks.is_empty() {
            return Err(Error::TimeScale(header.spec.time_scale));
        }
        Ok((*header, reader))
    }

    fn read(&mut self) -> Result<Option<Line>, Error> {
        self.text.clear();
        let start = self.offset;
        self.offset += self.source.read_until(b'\n', &mut self.text)? as u64;
        self.line += 1;
        if self.line == 1 {
            refuse_newer(&self.text)?;
        }
        match parse(&mut self.text) {
            Ok(entry) => Ok(Some(Line { entry, bytes: start..self.offset })),
            Err(_) if !self.text.ends_with(b"\n") => Ok(None),
            Err(source) => Err(Error::Entry { line: self.line, source }),
        }
    }

    fn of_same_run(&mut self, read: Line) -> Result<Line, Error> {
        let (Entry { t, event }, line) = (&read.entry, self.line);
        match (event, self.end) {
            (Event::Header(_), _) => return Err(Error::SecondHeader { line }),
            (Event::End(_), Some(_)) => return Err(Error::AfterEnd { line }),
            (_, Some(end)) if *t > end + STRAGGLERS => return Err(Error::AfterEnd { line }),
            _ if *t < self.last => return Err(Error::Backwards { line }),
            (Event::End(_), None) => self.end = Some(*t),
            _ => {}
        }
        self.last = *t;
        Ok(read)
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Line, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.read().transpose()?.and_then(|line| self.of_same_run(line)))
    }
}

/// One line, which is changed on the way.
pub fn parse(line: &mut [u8]) -> serde_json::Result<Entry> {
    // serde reads a flattened field twice. upgauge writes `t` first, so the rest of such a line is read as the
    // event alone, with a brace in place of the comma.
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
