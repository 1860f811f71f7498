//! Builds [`Node`]s from the parser's events, within limits that a hostile file cannot get around.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::{Kind, Node, Style};
use crate::problem::{Log, Place, Read, Refused};

pub const DEEPEST: usize = 100;
/// Keys and values in one file, with each alias counted as all that it stands for.
const MOST_VALUES: usize = 200_000;
const MOST_TEXT: usize = 16 << 20;
/// The scanner reads all of a `[…]` before it gives the first event, too late for the other limits.
const MOST_PUNCTUATION: usize = 200_000;

/// The documents that are not empty.
pub fn parse(log: &Log, start: &Place) -> Read<Vec<Node>> {
    if start.source.text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MOST_PUNCTUATION
    {
        let cause = format!("the file has more than {MOST_PUNCTUATION} commas and opening brackets");
        return Err(log.refuse(start, cause, ""));
    }
    let events = Parser::new_from_str(&start.source.text);
    let mut builder = Builder { log, start, events, anchors: HashMap::new(), total: Size::default() };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, place) => {
                documents.extend(Some(builder.node(event, place, 0)?.0).filter(|n| !n.is_null()))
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
    start: &'a Place,
    events: Parser<'a, StrInput<'a>>,
    /// Each with its size and its height.
    anchors: HashMap<usize, (Node, Size, usize)>,
    total: Size,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Read<(Event<'a>, Place)> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                Ok((event, self.start.moved_to(span.start.line(), span.start.col() + 1)))
            }
            Some(Err(error)) => Err(self.explain(&error)),
            None => Ok((Event::StreamEnd, self.start.clone())),
        }
    }

    /// The node that starts with this event, and its height.
    fn node(&mut self, event: Event<'a>, place: Place, depth: usize) -> Read<(Node, usize)> {
        let before = self.total;
        self.grow(&place, Size { values: 1, text: 0 }, depth)?;
        let (kind, anchor, height) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.grow(&place, Size { values: 0, text: text.len() }, depth)?;
                let style = match self.tag(&place, tag.as_deref()) {
                    Some("int" | "float" | "bool" | "null") => Style::Plain,
                    None if style == ScalarStyle::Plain => Style::Plain,
                    _ => Style::Text,
                };
                (Kind::Scalar(text.as_ref().into(), style), anchor, 0)
            }
            Event::SequenceStart(anchor, tag) => {
                self.tag(&place, tag.as_deref());
                let (items, height) = self.children(depth)?;
                (Kind::List(items.into()), anchor, height)
            }
            Event::MappingStart(anchor, tag) => {
                self.tag(&place, tag.as_deref());
                let (items, height) = self.children(depth)?;
                (self.map(&items), anchor, height)
            }
            Event::Alias(anchor) => {
                let Some((node, size, height)) = self.anchors.get(&anchor).cloned() else {
                    return Err(self.log.refuse(&place, "this alias stands inside its own anchor", ""));
                };
                self.grow(&place, size, depth + height)?;
                return Ok((node, height));
            }
            _ => return Err(self.log.refuse(&place, "not valid YAML: a value is missing", "")),
        };
        let node = Node { place, kind };
        if anchor != 0 {
            let size =
                Size { values: self.total.values - before.values, text: self.total.text - before.text };
            self.anchors.insert(anchor, (node.clone(), size, height));
        }
        Ok((node, height))
    }

    fn children(&mut self, depth: usize) -> Read<(Vec<Node>, usize)> {
        let (mut children, mut height) = (Vec::new(), 0);
        loop {
            let (event, place) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok((children, height));
            }
            let (child, below) = self.node(event, place, depth + 1)?;
            children.push(child);
            height = height.max(below + 1);
        }
    }

    fn map(&self, keys_and_values: &[Node]) -> Kind {
        let (mut entries, mut merged, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
        for [key, value] in keys_and_values.as_chunks().0 {
            let Kind::Scalar(name, style) = &key.kind else {
                let hint = "quote a value that starts with `{{`; only charts are templates";
                return Kind::Refused(self.log.refuse(&key.place, "a key must be text", hint));
            };
            if &**name == "<<" && *style == Style::Plain {
                merged.extend(value.one_or_more());
            } else if name.starts_with('\u{a0}') {
                self.log.refuse(
                    &key.place,
                    "a no-break space indents this line",
                    "indent with ordinary spaces",
                );
            } else if let Some(first) = lines.insert(&**name, key.place.line) {
                self.log.refuse(
                    &key.place,
                    format!("duplicate key `{name}`"),
                    format!("it is also on line {first}"),
                );
            } else {
                entries.push((key.clone(), value.clone()));
            }
        }
        let mut taken: HashSet<&str> = lines.into_keys().collect();
        for other in merged {
            if !other.is_map() {
                self.log.refuse(&other.place, "`<<` merges only maps", "");
            }
            entries.extend(other.entries().iter().filter(|(key, _)| taken.insert(key.key())).cloned());
        }
        Kind::Map(entries.into())
    }

    fn tag<'t>(&self, place: &Place, tag: Option<&'t Tag>) -> Option<&'t str> {
        let tag = tag?;
        if !tag.is_yaml_core_schema() {
            self.log.refuse(place, format!("unknown tag `{tag}`"), "quote a value that starts with `!`");
        }
        Some(&tag.suffix)
    }

    fn grow(&mut self, place: &Place, by: Size, depth: usize) -> Read<()> {
        self.total = Size { values: self.total.values + by.values, text: self.total.text + by.text };
        let cause = if depth > DEEPEST {
            format!("nesting is deeper than {DEEPEST} levels")
        } else if self.total.values > MOST_VALUES {
            format!("with its aliases expanded, the file has more than {MOST_VALUES} keys and values")
        } else if self.total.text > MOST_TEXT {
            format!("with its aliases expanded, the file has more than {} MiB of text", MOST_TEXT >> 20)
        } else {
            return Ok(());
        };
        Err(self.log.refuse(place, cause, ""))
    }

    /// The parser's own words for the commonest mistakes do not name them.
    fn explain(&self, error: &ScanError) -> Refused {
        let place = self.start.moved_to(error.marker().line(), error.marker().col() + 1);
        for near in [place.line, place.line + 1] {
            let near = place.moved_to(near, 1);
            let mut indent = near.line_text().chars().take_while(|c| matches!(c, ' ' | '\t'));
            if let Some(at) = indent.position(|c| c == '\t')
                && (near.line == place.line || error.info().contains("tab"))
            {
                let tab = near.moved_to(near.line, at + 1);
                return self.log.refuse(&tab, "a tab indents this line", "YAML is indented with spaces");
            }
        }
        for near in [place.line, place.line.saturating_sub(1).max(1)] {
            let near = place.moved_to(near, 1);
            let line = near.line_text();
            if line.starts_with("```") {
                return self.log.refuse(&near, "a Markdown code fence is not YAML", "remove this line");
            }
            if let Some((key, _)) = line.split_once(":\u{a0}") {
                let space = near.moved_to(near.line, key.chars().count() + 2);
                return self.log.refuse(
                    &space,
                    "a no-break space follows the colon",
                    "use an ordinary space",
                );
            }
        }
        if error.info().contains("recursion limit") {
            return self.log.refuse(&place, format!("nesting is deeper than {DEEPEST} levels"), "");
        }
        let hint = match place.line_text() {
            line if line.contains("${") => {
                "inside {…} or […], quote a value that has a placeholder: \"${name}\""
            }
            line if error.info().contains("anchor") && line.contains('*') => {
                "quote a value that starts with `*`"
            }
            _ if error.info().contains("mapping values") => {
                "check the indentation, and quote a value that holds `: `"
            }
            _ => "",
        };
        self.log.refuse(&place, format!("not valid YAML: {}", error.info()), hint)
    }
}
