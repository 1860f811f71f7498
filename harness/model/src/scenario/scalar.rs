//! Words, names and numbers. Quotes make no difference here, because a placeholder inside `{…}` needs them.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;

use super::reader::Reader;
use crate::problem::{Read, suggest};
use crate::yaml::Node;

/// Leaves room for a suffix in a file name of 255 bytes.
const LONGEST_NAME: usize = 200;

/// Any text, even none.
pub fn prose(r: &Reader, node: &Node) -> Read<String> {
    node.text().map(|text| text.trim().to_owned()).ok_or_else(|| r.mismatch(node, "text"))
}

/// Exactly as written, for arguments and variables.
pub fn verbatim(r: &Reader, node: &Node) -> Read<String> {
    node.text().filter(|text| !text.contains('\0')).map(str::to_owned).ok_or_else(|| r.mismatch(node, "text"))
}

pub fn text(r: &Reader, node: &Node) -> Read<String> {
    let text = prose(r, node)?;
    if text.is_empty() || node.is_null() { Err(r.mismatch(node, "text")) } else { Ok(text) }
}

pub fn command(r: &Reader, node: &Node) -> Read<Vec<String>> {
    if node.text().is_some() {
        let hint = "no shell reads it; for one, write [sh, -c, '…']";
        return Err(r.refuse(node, "a command is a list of words", hint));
    }
    r.several(node, verbatim)
}

pub fn boolean(r: &Reader, node: &Node) -> Read<bool> {
    node.boolean().ok_or_else(|| r.mismatch(node, "true or false"))
}

pub fn integer(r: &Reader, node: &Node, range: RangeInclusive<u32>) -> Read<u32> {
    let number =
        node.text().and_then(|text| text.trim().parse().ok()).filter(|number| range.contains(number));
    number
        .ok_or_else(|| r.mismatch(node, &format!("a whole number from {} to {}", range.start(), range.end())))
}

pub fn amount(r: &Reader, node: &Node) -> Read<f64> {
    let number = node.text().and_then(|text| text.trim().parse::<f64>().ok());
    number
        .filter(|n| n.is_finite() && *n >= 0.0)
        .ok_or_else(|| r.mismatch(node, "a number that is not negative"))
}

pub fn percentage(r: &Reader, node: &Node) -> Read<f64> {
    let number = node.text().and_then(|text| text.trim().strip_suffix('%')?.trim().parse().ok());
    number
        .filter(|n| (0.0..=100.0).contains(n))
        .ok_or_else(|| r.mismatch(node, "a percentage from 0% to 100%"))
}

pub fn word(r: &Reader, node: &Node, words: &[&'static str]) -> Read<&'static str> {
    let text = text(r, node)?;
    let found = words.iter().copied().find(|word| *word == text);
    found.ok_or_else(|| {
        r.refuse(node, format!("unknown value `{text}`"), suggest(&text, words.iter().copied()))
    })
}

/// One of these words, as the variant that serde knows by it.
pub fn variant<T: DeserializeOwned>(r: &Reader, node: &Node, words: &[&'static str]) -> Read<T> {
    serde_json::from_value(word(r, node, words)?.into()).map_err(|error| r.refuse(node, error, ""))
}

/// Letters and digits of any script. The range is that of combining accents, which macOS writes apart.
pub fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '\u{300}'..='\u{36f}')
}

/// The name of a scenario, a case, a check or a moment, which is safe as a folder's name and as an argument.
pub fn folder_name(r: &Reader, node: &Node) -> Read<String> {
    let name = text(r, node)?;
    let hint = "use letters, digits, `-`, `_` and single dots, and start with a letter or a digit";
    if name.len() > LONGEST_NAME {
        Err(r.refuse(node, format!("a name is at most {LONGEST_NAME} bytes long"), ""))
    } else if name.starts_with(['.', '-']) || name.contains("..") || !name.chars().all(is_name_character) {
        Err(r.refuse(node, format!("`{name}` cannot be a name"), hint))
    } else {
        Ok(name)
    }
}

fn is_kubernetes_name(name: &str) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 253
        && name.split('.').all(|part| part.starts_with(edge) && part.ends_with(edge))
        && name.chars().all(|c| edge(c) || c == '-' || c == '.')
}

pub fn kubernetes_name(r: &Reader, node: &Node) -> Read<String> {
    let name = text(r, node)?;
    if is_kubernetes_name(&name) {
        Ok(name)
    } else {
        Err(r.mismatch(node, "lower-case letters, digits and `-`"))
    }
}

pub fn namespaced_name(r: &Reader, node: &Node) -> Read<(String, String)> {
    match text(r, node)?.split_once('/') {
        Some((namespace, name)) if is_kubernetes_name(namespace) && is_kubernetes_name(name) => {
            Ok((namespace.to_owned(), name.to_owned()))
        }
        _ => Err(r.mismatch(node, "NAMESPACE/NAME in lower-case letters, digits, `-` and `.`")),
    }
}
