//! A YAML value with its place. Scalars stay text until a reader says what they must be.

use std::rc::Rc;

use serde_json::Value;

use crate::problem::{Place, Read, Refused};

/// Cheap to clone: an alias shares what its anchor holds.
#[derive(Clone)]
pub struct Node {
    pub place: Place,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    Scalar(Rc<str>, Style),
    List(Rc<[Node]>),
    /// The keys are distinct scalars.
    Map(Rc<[(Node, Node)]>),
    /// In place of a value whose problem has been noted.
    Refused(Refused),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Unquoted, so it may be a number, a boolean or null.
    Plain,
    Text,
    /// Holds a time that a placeholder has scaled, and that must not be scaled again.
    Scaled {
        plain: bool,
    },
}

impl Node {
    pub fn scalar(place: &Place, text: &str, style: Style) -> Self {
        Self { place: place.clone(), kind: Kind::Scalar(text.into(), style) }
    }

    pub fn refused(place: &Place, refused: Refused) -> Self {
        Self { place: place.clone(), kind: Kind::Refused(refused) }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// The text of a node that is a key.
    pub fn key(&self) -> &str {
        self.text().unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Scalar(text, Style::Plain) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_scaled(&self) -> bool {
        matches!(self.kind, Kind::Scalar(_, Style::Scaled { .. }))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// None for anything but a map.
    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list, or else the node alone.
    pub fn one_or_more(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name.key() == key).map(|(_, value)| value)
    }

    /// At a path such as `/spec/timeout`.
    pub fn pointer(&self, path: &str) -> Option<&Node> {
        path.split('/').skip(1).try_fold(self, Node::get)
    }

    pub fn boolean(&self) -> Option<bool> {
        self.text().and_then(boolean)
    }

    /// A scalar as it was written, and anything else as JSON.
    pub fn spelling(&self) -> Read<String> {
        self.text().map_or_else(|| Ok(self.to_json()?.to_string()), |text| Ok(text.to_owned()))
    }

    /// As kubectl reads it, except that `1.10` stays text: as a number it would be 1.1.
    pub fn to_json(&self) -> Read<Value> {
        self.json(|text| number(text).filter(|number| !number.is_f64() || !has_trailing_zero(text)))
    }

    pub(super) fn to_helm_json(&self) -> Read<Value> {
        self.json(number)
    }

    /// Go's readers take `on:` for the key `true`, and `0x10:` for `16`.
    pub(super) fn to_helm_key(&self) -> Self {
        let Kind::Scalar(text, Style::Plain) = &self.kind else { return self.clone() };
        let read = boolean(text).map(Value::from).or_else(|| number(text));
        read.map_or_else(|| self.clone(), |value| Self::scalar(&self.place, &self::text(&value), Style::Text))
    }

    pub(super) fn is_merge(&self) -> bool {
        matches!(&self.kind, Kind::Scalar(text, Style::Plain) if &**text == "<<")
    }

    fn json(&self, number: fn(&str) -> Option<Value>) -> Read<Value> {
        Ok(match &self.kind {
            _ if self.is_null() => Value::Null,
            Kind::Scalar(text, Style::Plain | Style::Scaled { plain: true }) => boolean(text)
                .map(Value::from)
                .or_else(|| number(text))
                .unwrap_or_else(|| Value::from(&**text)),
            Kind::Scalar(text, _) => Value::from(&**text),
            Kind::List(items) => items.iter().map(|item| item.json(number)).collect::<Read<_>>()?,
            Kind::Map(entries) => entries
                .iter()
                .map(|(key, value)| Ok((key.key(), value.json(number)?)))
                .collect::<Read<_>>()?,
            Kind::Refused(refused) => return Err(*refused),
        })
    }
}

/// Where Helm wants text it takes a number too, so that `version: 1.10` is 1.1.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => (number.as_f64().unwrap_or_default() as f32).to_string(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => String::new(),
    }
}

/// The spellings of YAML 1.1, which kubectl and Helm read.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// As kubectl and Helm read numbers, `0644` included.
pub fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "").to_ascii_lowercase();
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let integer =
        [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].iter().find_map(|(prefix, radix)| {
            let digits = digits.strip_prefix(prefix).filter(|digits| !digits.starts_with(['-', '+']))?;
            i64::from_str_radix(digits, *radix).ok()
        });
    if let Some(integer) = integer {
        return Some((sign * integer).into());
    }
    serde_json::Number::from_f64(sign as f64 * digits.parse::<f64>().ok()?).map(Value::Number)
}

fn has_trailing_zero(text: &str) -> bool {
    text.split_once('.').is_some_and(|(_, fraction)| {
        fraction.len() > 1 && fraction.ends_with('0') && fraction.bytes().all(|byte| byte.is_ascii_digit())
    })
}
