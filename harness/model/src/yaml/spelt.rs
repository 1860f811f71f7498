//! YAML that is written again as it was spelt, since `1.10` and `${count}` mean something else in quotes.

use serde_json::Value;

use super::node::{self, Kind, Node, Style};

/// A list or a map that is no longer than this goes on one line.
const WIDTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelt {
    /// Unquoted, so it may be a number, a boolean, null or a placeholder of any type.
    Plain(String),
    Text(String),
    List(Vec<Spelt>),
    Map(Vec<(String, Spelt)>),
}

impl Spelt {
    pub(crate) fn of(node: &Node) -> Self {
        match &node.kind {
            Kind::Scalar(text, Style::Plain) => Self::Plain(text.to_string()),
            Kind::Scalar(text, _) => Self::Text(text.to_string()),
            Kind::List(items) => Self::List(items.iter().map(Self::of).collect()),
            Kind::Map(entries) => Self::Map(
                entries.iter().map(|(key, value)| (key.key().to_owned(), Self::of(value))).collect(),
            ),
            Kind::Refused(_) => Value::Null.into(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A key that is there keeps its place. Anything but a map stays as it is.
    pub fn with(mut self, key: &str, value: impl Into<Self>) -> Self {
        if let Self::Map(entries) = &mut self {
            match entries.iter_mut().find(|(name, _)| name == key) {
                Some((_, old)) => *old = value.into(),
                None => entries.push((key.to_owned(), value.into())),
            }
        }
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        if let Self::Map(entries) = &mut self {
            entries.retain(|(name, _)| name != key);
        }
        self
    }

    /// One document, which ends with a line break.
    pub fn to_yaml(&self) -> String {
        self.block().join("\n") + "\n"
    }

    fn block(&self) -> Vec<String> {
        let indented = |lines: Vec<String>| lines.into_iter().map(|line| format!("  {line}"));
        match self {
            Self::List(items) if !items.is_empty() => {
                let item = |item: &Self| {
                    let mut lines: Vec<String> = indented(item.block()).collect();
                    lines[0].replace_range(..1, "-");
                    lines
                };
                items.iter().flat_map(item).collect()
            }
            Self::Map(entries) if !entries.is_empty() => {
                let entry = |(key, value): &(String, Self)| match value.line() {
                    Some(line) => vec![format!("{}: {line}", quoted(key))],
                    None => {
                        [format!("{}:", quoted(key))].into_iter().chain(indented(value.block())).collect()
                    }
                };
                entries.iter().flat_map(entry).collect()
            }
            _ => vec![self.line().unwrap_or_default()],
        }
    }

    fn line(&self) -> Option<String> {
        match self {
            Self::Plain(text) if needs_own_line(text) => Some(text.clone()),
            Self::Plain(_) | Self::Text(_) => self.flow(),
            _ => self.flow().filter(|line| line.len() <= WIDTH),
        }
    }

    fn flow(&self) -> Option<String> {
        let joined = |parts: Option<Vec<String>>| parts.map(|parts| parts.join(", "));
        Some(match self {
            Self::Plain(text) if needs_own_line(text) => return None,
            Self::Plain(text) if is_typed(text) => text.clone(),
            Self::Plain(text) | Self::Text(text) => quoted(text),
            Self::List(items) => format!("[{}]", joined(items.iter().map(Self::flow).collect())?),
            Self::Map(entries) => {
                let entry =
                    |(key, value): &(String, Self)| Some(format!("{}: {}", quoted(key), value.flow()?));
                format!("{{{}}}", joined(entries.iter().map(entry).collect())?)
            }
        })
    }
}

impl From<Value> for Spelt {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(fields) => {
                Self::Map(fields.into_iter().map(|(key, it)| (key, it.into())).collect())
            }
            other => Self::Plain(other.to_string()),
        }
    }
}

/// Inside brackets, neither nothing at all nor a placeholder can stand unquoted.
fn needs_own_line(text: &str) -> bool {
    let inner = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    text.is_empty() || inner.is_some_and(|it| !it.contains(['}', '#', '\n']) && !it.contains(": "))
}

fn is_typed(text: &str) -> bool {
    matches!(text, "~" | "null" | "Null" | "NULL")
        || node::boolean(text).is_some()
        || node::number(text).is_some()
}

fn quoted(text: &str) -> String {
    let is_words = text.starts_with(char::is_alphanumeric)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " ._-/*".contains(c));
    if is_words && !is_typed(text) { text.to_owned() } else { Value::from(text).to_string() }
}
