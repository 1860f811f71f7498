//! The gate's `--waivers` file: a YAML list.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::Date;

use super::CasePattern;
use crate::problem::{Location, Log, Problems, Read, suggest};
use crate::yaml::{Kind, Node, decode, parse};

const KEYS: [&str; 6] = ["scenario", "case", "check", "only", "reason", "expires"];
const SHAPE: &str = "each item of the list has scenario, case, check, reason and expires";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    pub pattern: CasePattern,
    pub check: String,
    pub reason: String,
    /// The last day on which it holds.
    pub expires: Date,
}

pub fn waivers(path: &Path, bytes: &[u8]) -> Result<Vec<Waiver>, Problems> {
    let log = Log::default();
    let documents =
        decode(&log, Location::Disk(path.to_owned()), bytes).and_then(|start| parse(&log, &start));
    let read = documents.and_then(|documents| {
        let items = documents.iter().filter(|document| !document.is_null()).flat_map(Node::one_or_more);
        let all: Vec<_> = items.map(|item| waiver(&log, item)).collect();
        all.into_iter().collect()
    });
    log.conclude(read)
}

fn waiver(log: &Log, node: &Node) -> Read<Waiver> {
    let entries = map(log, node, "a waiver")?;
    for (key, _) in entries.iter().filter(|(key, _)| !KEYS.contains(&key.key())) {
        log.refuse(&key.place, format!("unknown key `{}` in a waiver", key.key()), suggest(key.key(), KEYS));
    }
    let need =
        |key| node.get(key).ok_or_else(|| log.refuse(&node.place, format!("a waiver needs `{key}`"), SHAPE));
    let [scenario, case, check, reason] =
        ["scenario", "case", "check", "reason"].map(|key| text(log, key, need(key)?));
    let expires = need("expires").and_then(|value| date(log, value));
    let terms = node.get("only").map_or(Ok(BTreeMap::new()), |only| {
        let term = |(key, value): &(Node, Node)| Ok((key.key().to_owned(), text(log, key.key(), value)?));
        let all: Vec<_> =
            map(log, only, "a map such as {cluster: kind, to: 1.3.0}")?.iter().map(term).collect();
        all.into_iter().collect()
    });
    Ok(Waiver {
        pattern: CasePattern { scenario: scenario?, case: case?, terms: terms? },
        check: check?,
        reason: reason?,
        expires: expires?,
    })
}

fn map<'a>(log: &Log, node: &'a Node, wanted: &str) -> Read<&'a [(Node, Node)]> {
    match &node.kind {
        Kind::Map(entries) => Ok(entries),
        Kind::Refused(refused) => Err(*refused),
        _ => Err(log.refuse(&node.place, format!("expected {wanted}"), SHAPE)),
    }
}

pub(super) fn text(log: &Log, key: &str, node: &Node) -> Read<String> {
    match &node.kind {
        Kind::Scalar(text, _) if !node.is_null() && !text.trim().is_empty() => Ok(text.trim().to_owned()),
        Kind::Refused(refused) => Err(*refused),
        _ => Err(log.refuse(&node.place, format!("`{key}` must be text, and not empty"), "")),
    }
}

/// Only one spelling is taken, because `01/02/2027` is two different days.
pub(super) fn date(log: &Log, node: &Node) -> Read<Date> {
    let text = text(log, "expires", node)?;
    text.parse().ok().filter(|date: &Date| date.to_string() == text).ok_or_else(|| {
        log.refuse(
            &node.place,
            format!("`{text}` is not a date"),
            "write it as YYYY-MM-DD, such as 2027-01-31",
        )
    })
}
