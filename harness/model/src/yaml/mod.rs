//! YAML. One reader makes a tree that remembers where each value stands and how it was spelt, and `serde_yaml`
//! writes. The public functions read as Helm and kubectl do, and their errors quote nothing from the file.

mod encoding;
mod events;
mod mistakes;
mod node;
mod parser;
mod spelt;

use std::path::Path;

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};
use serde_json::Value;

pub(crate) use self::encoding::decode;
pub use self::node::text;
pub(crate) use self::node::{Kind, Node, Style};
pub(crate) use self::parser::{DEEPEST, parse};
use self::parser::{Dialect, parse_each};
pub use self::spelt::Spelt;
use crate::problem::{Location, Log, Problems, Read};

#[derive(Debug, thiserror::Error)]
#[error("line {}: {}", .0[0].line, .0[0].cause)]
pub struct Error(Problems);

/// The documents that are not empty.
pub fn documents(text: &str) -> Result<Vec<Value>, Error> {
    written(Path::new(""), text.as_bytes()).map_err(Error)
}

/// The documents of a file that are not empty.
pub fn written(path: &Path, bytes: &[u8]) -> Result<Vec<Value>, Problems> {
    read(path, bytes, Dialect::Helm, |_, document| document.to_helm_json())
}

/// The documents of a file of values or of a chart's metadata, each of which must be a map.
pub fn maps(path: &Path, bytes: &[u8]) -> Result<Vec<Value>, Problems> {
    read(path, bytes, Dialect::Helm, map)
}

/// The Kubernetes objects of a file, with each list of objects replaced by its items.
pub fn objects(path: &Path, bytes: &[u8]) -> Result<Vec<Value>, Problems> {
    Ok(read(path, bytes, Dialect::Stubs, object)?.into_iter().flatten().collect())
}

/// The Chart.yaml of a scenario's chart.
pub(crate) fn chart_metadata(log: &Log, location: Location, bytes: &[u8]) -> Read<Value> {
    let start = decode(log, location, bytes)?;
    let first = parse_each(log, &start, Dialect::Helm, |document| map(log, &document))?.into_iter().next();
    first.unwrap_or_else(|| Err(log.refuse(&start, "the file is empty", "")))
}

fn read<T>(
    path: &Path,
    bytes: &[u8],
    dialect: Dialect,
    convert: fn(&Log, &Node) -> Read<T>,
) -> Result<Vec<T>, Problems> {
    let log = Log::default();
    let start = decode(&log, Location::Disk(path.to_owned()), bytes);
    let documents =
        start.and_then(|start| parse_each(&log, &start, dialect, |document| convert(&log, &document)));
    log.conclude(documents.and_then(Read::from_iter)).map_err(Problems::without_excerpts)
}

/// As Go reads it, which does not mind the bits after the last byte.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    general_purpose::PAD.with_decode_allow_trailing_bits(true),
);

fn map(log: &Log, node: &Node) -> Read<Value> {
    let value = node.to_helm_json()?;
    if value.is_object() { Ok(value) } else { Err(log.refuse(&node.place, "the document is not a map", "")) }
}

fn object(log: &Log, node: &Node) -> Read<Vec<Value>> {
    let text = |path| node.pointer(path).filter(|it| !it.is_null()).map_or("", Node::key);
    if let Some(items) = node.get("items").filter(|_| text("/kind").ends_with("List")) {
        let items = items.one_or_more().iter().filter(|item| !item.is_null());
        return Ok(items.map(|item| object(log, item)).collect::<Read<Vec<_>>>()?.concat());
    }
    let mut value = map(log, node)?;
    if let Some(path) = ["/apiVersion", "/kind", "/metadata/name"].into_iter().find(|it| text(it).is_empty())
    {
        return Err(log.refuse(
            &node.place,
            format!("the object has no `{}`", path[1..].replace('/', ".")),
            "",
        ));
    }
    // These hold only text, so `0123` and `NO` can mean nothing else.
    let holds_text = |_: &&str| matches!(text("/kind"), "Secret" | "ConfigMap");
    for field in ["data", "stringData", "binaryData"].into_iter().filter(holds_text) {
        for (key, entry) in node.get(field).map(Node::entries).unwrap_or_default() {
            let text = entry.spelling()?;
            let is_encoded = field == "binaryData" || field == "data" && value["kind"] == "Secret";
            if is_encoded && BASE64.decode(text.replace(['\r', '\n'], "")).is_err() {
                let hint = if field == "data" { "write plain text under `stringData`" } else { "" };
                return Err(log.refuse(&entry.place, format!("`{field}.{}` is not base64", key.key()), hint));
            }
            value[field][key.key()] = text.into();
        }
    }
    Ok(vec![value])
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
        let special = text == "<<" || node::boolean(text).is_some() || node::number(text).is_some();
        special && serde_yaml::to_string(text).is_ok_and(|written| written.starts_with(text))
    };
    match value {
        Value::String(text) => misread(text),
        Value::Array(items) => items.iter().any(needs_quotes),
        Value::Object(fields) => fields.iter().any(|(key, value)| misread(key) || needs_quotes(value)),
        _ => false,
    }
}
