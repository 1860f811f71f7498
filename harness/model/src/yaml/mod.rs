//! YAML. What programs wrote goes through `serde_yaml`, which no other module names. What people wrote
//! becomes a tree that remembers where each value stands and how it was spelt.

mod encoding;
mod node;
mod parser;

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::encoding::decode;
pub(crate) use self::node::{Kind, Node, Style};
pub(crate) use self::parser::{DEEPEST, parse};
use crate::problem::{Location, Log, Problems};

#[derive(Debug, thiserror::Error)]
#[error("not valid YAML: {0}")]
pub struct Error(serde_yaml::Error);

/// The documents that are not empty.
pub fn documents(text: &str) -> Result<Vec<Value>, Error> {
    let document = |document| {
        let mut value = serde_yaml::Value::deserialize(document)?;
        value.apply_merge()?;
        serde_json::to_value(value).map_err(serde::de::Error::custom)
    };
    serde_yaml::Deserializer::from_str(text.trim_start_matches('\u{feff}'))
        .map(|each| document(each).map_err(Error))
        .filter(|value| !matches!(value, Ok(Value::Null)))
        .collect()
}

/// The documents of a file that a person wrote, read as kubectl reads them.
pub fn written(path: &Path, bytes: &[u8]) -> Result<Vec<Value>, Problems> {
    let log = Log::default();
    let nodes = decode(&log, Location::Disk(path.to_owned()), bytes).and_then(|start| parse(&log, &start));
    log.conclude(nodes.and_then(|nodes| nodes.iter().filter(|it| !it.is_null()).map(Node::to_json).collect()))
}

/// One document, which ends with a line break.
pub fn to_string(value: &Value) -> String {
    match serde_yaml::to_string(value) {
        Ok(text) if !needs_quotes(value) => text,
        // JSON is YAML too, with every string quoted.
        _ => format!("{value:#}\n"),
    }
}

/// `serde_yaml` leaves `no` and `1_000` unquoted, and Go's readers take them for a boolean and a number.
fn needs_quotes(value: &Value) -> bool {
    let misread = |text: &str| {
        let grouped = text.contains('_') && text.replace('_', "").parse::<f64>().is_ok();
        grouped || text == "<<" || (node::boolean(text).is_some() && text.parse::<bool>().is_err())
    };
    match value {
        Value::String(text) => misread(text),
        Value::Array(items) => items.iter().any(needs_quotes),
        Value::Object(fields) => fields.iter().any(|(key, value)| misread(key) || needs_quotes(value)),
        _ => false,
    }
}
