//! Waivers of single findings, in the file of `upgrade --waivers` or under a scenario's `waivers`.

use std::fmt;
use std::path::Path;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use upgauge_kube::selector::glob;

use super::waivers::{date, text};
use crate::problem::{Location, Log, Problems, Read, suggest};
use crate::yaml::{Node, decode, parse};

const KEYS: [&str; 5] = ["check", "object", "field", "reason", "expires"];
const SHAPE: &str = "each item of the list has check, object and reason, and may have field and expires";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindingWaiver {
    /// A default check.
    pub check: String,
    /// `Kind/namespace/name`. Here and in `field`, `*` stands for any text.
    pub object: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    pub reason: String,
    /// The last day on which it holds, in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Date>,
}

impl FindingWaiver {
    pub fn covers(&self, check: &str, object: &str, field: Option<&str>) -> bool {
        let is_its = |wanted: &String| field.is_some_and(|field| glob(wanted, field));
        self.check == check && glob(&self.object, object) && self.field.as_ref().is_none_or(is_its)
    }

    /// `started_at` is a run's start in RFC 3339. If that is unknown, whatever can expire has.
    pub fn has_expired(&self, started_at: &str) -> bool {
        let day = started_at.parse().ok().map(|start| jiff::tz::Offset::UTC.to_datetime(start).date());
        self.expires.is_some_and(|last| day.is_none_or(|day| day > last))
    }
}

impl fmt::Display for FindingWaiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}", self.check, self.object)?;
        self.field.iter().try_for_each(|field| write!(f, " at {field}"))
    }
}

/// `checks` are the names that a waiver may have.
pub fn finding_waivers(path: &Path, bytes: &[u8], checks: &[&str]) -> Result<Vec<FindingWaiver>, Problems> {
    let log = Log::default();
    let documents =
        decode(&log, Location::Disk(path.to_owned()), bytes).and_then(|start| parse(&log, &start));
    log.conclude(documents.and_then(|documents| read_finding_waivers(&log, &documents, checks)))
}

pub(crate) fn read_finding_waivers(log: &Log, lists: &[Node], checks: &[&str]) -> Read<Vec<FindingWaiver>> {
    let all: Vec<_> =
        lists.iter().flat_map(Node::one_or_more).map(|item| waiver(log, item, checks)).collect();
    all.into_iter().collect()
}

fn waiver(log: &Log, node: &Node, checks: &[&str]) -> Read<FindingWaiver> {
    if !node.is_map() {
        return Err(log.refuse(&node.place, "expected a waiver", SHAPE));
    }
    for (key, _) in node.entries().iter().filter(|(key, _)| !KEYS.contains(&key.key())) {
        log.refuse(&key.place, format!("unknown key `{}` in a waiver", key.key()), suggest(key.key(), KEYS));
    }
    let [check, object, reason] = ["check", "object", "reason"].map(|key| match node.get(key) {
        Some(value) => text(log, key, value),
        None => Err(log.refuse(&node.place, format!("a waiver needs `{key}`"), SHAPE)),
    });
    if let (Some(name), Some(at)) =
        (check.as_deref().ok().filter(|name| !checks.contains(name)), node.get("check"))
    {
        log.refuse(
            &at.place,
            format!("there is no default check `{name}`"),
            suggest(name, checks.iter().copied()),
        );
    }
    let given = |key| node.get(key).filter(|value| !value.is_null());
    let field = given("field").map(|value| text(log, "field", value)).transpose();
    let expires = given("expires").map(|value| date(log, value)).transpose();
    Ok(FindingWaiver { check: check?, object: object?, field: field?, reason: reason?, expires: expires? })
}
