//! The `--require` file: `scenario/case [KEY=VALUE]...` on each line.

use std::path::Path;

use super::CasePattern;
use crate::problem::{Location, Log, Place, Problems, Read};
use crate::yaml::decode;

const EXAMPLE: &str = "a line reads like `worker-hold/sync-first cluster=kind to=1.3.0`";

pub fn requirements(path: &Path, bytes: &[u8]) -> Result<Vec<CasePattern>, Problems> {
    let log = Log::default();
    let read = decode(&log, Location::Disk(path.to_owned()), bytes).and_then(|start| {
        let lines = start.source.text.lines().zip(1..);
        let all: Vec<_> = lines.filter_map(|(text, number)| line(&log, &start, number, text)).collect();
        if all.is_empty() {
            // A list that came out empty by accident would otherwise let anything through.
            return Err(log.refuse(&start, "the file requires no case", EXAMPLE));
        }
        all.into_iter().collect()
    });
    log.conclude(read)
}

/// Nothing for a blank line or a comment.
fn line(log: &Log, start: &Place, number: usize, text: &str) -> Option<Read<CasePattern>> {
    let mut column = 1;
    let placed = text.split(char::is_whitespace).map(|word| {
        let place = start.moved_to(number, column);
        column += word.chars().count() + 1;
        (place, word)
    });
    let mut words =
        placed.filter(|(_, word)| !word.is_empty()).take_while(|(_, word)| !word.starts_with('#'));

    let (place, name) = words.next()?;
    let mut pattern = CasePattern::default();
    let mut outcome = Ok(());
    match halves(name, '/').filter(|(_, case)| !case.contains('/')) {
        Some((scenario, case)) => (pattern.scenario, pattern.case) = (scenario.to_owned(), case.to_owned()),
        None => outcome = Err(log.refuse(&place, format!("expected scenario/case, found `{name}`"), EXAMPLE)),
    }
    for (place, word) in words {
        let cause = match halves(word, '=') {
            Some((key, value)) => match pattern.terms.insert(key.to_owned(), value.to_owned()) {
                Some(_) => format!("`{key}` is given twice"),
                None => continue,
            },
            None => format!("expected KEY=VALUE, found `{word}`"),
        };
        outcome = Err(log.refuse(&place, cause, EXAMPLE));
    }
    Some(outcome.map(|()| pattern))
}

fn halves(word: &str, separator: char) -> Option<(&str, &str)> {
    word.split_once(separator).filter(|(first, second)| !first.is_empty() && !second.is_empty())
}
