//! Builds [`Node`]s from the parser's events, within limits that a hostile file cannot get around.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::events::{Event, Events};
use super::{Kind, Node, Style, mistakes};
use crate::problem::{Log, Place, Read};

pub const DEEPEST: usize = 100;
/// Keys and values in one file, with each alias counted as all that it stands for.
const MOST_VALUES: usize = 200_000;
const MOST_TEXT: usize = 16 << 20;
const CORE_TAG: &str = "tag:yaml.org,2002:";
const TAG_HINT: &str = "quote a value that starts with `!`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// upgauge's own files, in which whatever looks like a mistake is refused.
    Scenario,
    /// Of keys that are written or merged twice, the last counts. Only what aliases add is limited in size.
    Helm,
    /// Like Helm's, but a key that is written twice is refused: a lost `---` would swallow an object.
    Stubs,
}

/// The documents of one of upgauge's own files that are not empty.
pub fn parse(log: &Log, start: &Place) -> Read<Vec<Node>> {
    if start.source.text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MOST_VALUES {
        let cause = format!("the file has more than {MOST_VALUES} commas and opening brackets");
        return Err(log.refuse(start, cause, ""));
    }
    parse_each(log, start, Dialect::Scenario, |document| document)
}

/// Converts each document as soon as it is read, so that a long stream is never one tree.
pub fn parse_each<T>(
    log: &Log,
    start: &Place,
    dialect: Dialect,
    convert: impl Fn(Node) -> T,
) -> Read<Vec<T>> {
    // libyaml's port panics at some ends of input that no line break comes before.
    let text = &start.source.text;
    let text = &if text.ends_with('\n') { Cow::from(text) } else { Cow::from(format!("{text}\n")) };
    let (events, free) = match dialect {
        Dialect::Scenario => (Events::yaml_1_2(&start.source.text), 0),
        _ => (Events::libyaml(text), 2 * text.len()),
    };
    let most = Size { values: MOST_VALUES + free, text: MOST_TEXT + free };
    let mut builder = Builder {
        log,
        last: start.clone(),
        dialect,
        events,
        anchors: HashMap::new(),
        total: Size::default(),
        most,
    };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            Event::StreamEnd => return Ok(documents),
            Event::Boundary => {}
            event => {
                documents.extend(Some(builder.node(event, 0)?.0).filter(|it| !it.is_null()).map(&convert))
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    text: usize,
}

struct Builder<'a> {
    log: &'a Log,
    /// Where the last event starts.
    last: Place,
    dialect: Dialect,
    events: Events<'a>,
    /// Each with its size and its height.
    anchors: HashMap<String, (Node, Size, usize)>,
    total: Size,
    most: Size,
}

impl Builder<'_> {
    fn next(&mut self) -> Read<Event> {
        let (event, at) =
            self.events.read().map_err(|error| mistakes::explain(self.log, &self.last, &error))?;
        (self.last.line, self.last.column) = at;
        Ok(event)
    }

    /// The node that starts with this event, and its height.
    fn node(&mut self, event: Event, depth: usize) -> Read<(Node, usize)> {
        let (place, before) = (self.last.clone(), self.total);
        self.grow(Size { values: 1, text: 0 }, depth)?;
        let (kind, anchor, tag, height) = match event {
            Event::Scalar { mut value, plain, anchor, tag } => {
                self.grow(Size { values: 0, text: value.len() }, depth)?;
                let style = match tag.as_deref().map(|tag| tag.strip_prefix(CORE_TAG)) {
                    Some(Some("int" | "float" | "bool" | "null" | "merge")) => Style::Plain,
                    Some(Some("binary")) if self.dialect != Dialect::Scenario => {
                        let bytes = BASE64_STANDARD.decode(value.replace([' ', '\n'], ""));
                        let bytes = bytes.map_err(|_| self.log.refuse(&place, "this is not base64", ""))?;
                        value = String::from_utf8_lossy(&bytes).into_owned();
                        Style::Text
                    }
                    None if plain => Style::Plain,
                    _ => Style::Text,
                };
                (Kind::Scalar(value.into(), style), anchor, tag, 0)
            }
            Event::SequenceStart { anchor, tag } => {
                let (items, height) = self.children(depth)?;
                (Kind::List(items.into()), anchor, tag, height)
            }
            Event::MappingStart { anchor, tag } => {
                let (items, height) = self.children(depth)?;
                (self.map(&items), anchor, tag, height)
            }
            Event::Alias(anchor) => {
                let Some((node, size, height)) = self.anchors.get(&anchor).cloned() else {
                    let cause = "this alias has no anchor, or stands inside its own anchor";
                    return Err(self.log.refuse(&place, cause, "quote a value that starts with `*`"));
                };
                self.grow(size, depth + height)?;
                return Ok((node, height));
            }
            _ => return Err(self.log.refuse(&place, "not valid YAML: a value is missing", "")),
        };
        if self.dialect != Dialect::Helm && tag.is_some_and(|tag| !tag.starts_with(CORE_TAG)) {
            self.log.refuse(&place, "unknown tag", TAG_HINT);
        }
        let node = Node { place, kind };
        let size = Size { values: self.total.values - before.values, text: self.total.text - before.text };
        self.anchors.extend(anchor.map(|anchor| (anchor, (node.clone(), size, height))));
        Ok((node, height))
    }

    fn children(&mut self, depth: usize) -> Read<(Vec<Node>, usize)> {
        let (mut children, mut height) = (Vec::new(), 0);
        loop {
            let event = self.next()?;
            if matches!(event, Event::End) {
                return Ok((children, height));
            }
            let (child, below) = self.node(event, depth + 1)?;
            children.push(child);
            height = height.max(below + 1);
        }
    }

    fn map(&self, keys_and_values: &[Node]) -> Kind {
        let own = self.dialect == Dialect::Scenario;
        let mut pairs: Vec<&[Node; 2]> = keys_and_values.as_chunks().0.iter().collect();
        let mut lines = HashMap::new();
        for [key, _] in pairs.iter().filter(|[key, _]| !key.is_merge()) {
            let Some(name) = key.text() else {
                let hint = "quote a value that starts with `{{`; only charts are templates";
                return Kind::Refused(self.log.refuse(&key.place, "a key must be text", hint));
            };
            if self.dialect == Dialect::Helm {
                continue;
            } else if name.starts_with('\u{a0}') {
                self.log.refuse(
                    &key.place,
                    "a no-break space indents this line",
                    "indent with ordinary spaces",
                );
            } else if let Some(first) = lines.insert(name, key.place.line) {
                let cause = if own { format!("duplicate key `{name}`") } else { "duplicate key".to_owned() };
                self.log.refuse(&key.place, cause, format!("it is also on line {first}"));
            }
        }
        // From here on, the first of two entries counts.
        match own {
            true => pairs.sort_by_key(|[key, _]| key.is_merge()),
            false => pairs.reverse(),
        }
        let mut entries = Vec::new();
        for [key, value] in pairs {
            if !key.is_merge() {
                entries.push((if own { key.clone() } else { key.to_helm_key() }, value.clone()));
                continue;
            }
            for other in value.one_or_more() {
                if !other.is_map() {
                    self.log.refuse(&other.place, "`<<` merges only maps", "");
                }
                entries.extend_from_slice(other.entries());
            }
        }
        let mut taken = HashSet::new();
        let first = entries.iter().filter(|(key, _)| taken.insert(key.key()));
        let mut entries: Vec<(Node, Node)> = first.cloned().collect();
        if !own {
            entries.reverse();
        }
        Kind::Map(entries.into())
    }

    fn grow(&mut self, by: Size, depth: usize) -> Read<()> {
        self.total = Size { values: self.total.values + by.values, text: self.total.text + by.text };
        let cause = if depth > DEEPEST {
            format!("nesting is deeper than {DEEPEST} levels")
        } else if self.total.values > self.most.values {
            format!("with its aliases expanded, the file has more than {} keys and values", self.most.values)
        } else if self.total.text > self.most.text {
            format!("with its aliases expanded, the file has more than {} MiB of text", self.most.text >> 20)
        } else {
            return Ok(());
        };
        Err(self.log.refuse(&self.last, cause, ""))
    }
}
