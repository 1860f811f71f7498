//! How figures and values are written in messages.

use serde_json::Value;

const LONGEST_VALUE: usize = 80;

pub fn amount(value: f64, unit: &str) -> String {
    let digits = format!("{value:.2}");
    let number = digits.trim_end_matches('0').trim_end_matches('.');
    if matches!(unit, "" | "%") { format!("{number}{unit}") } else { format!("{number} {unit}") }
}

/// `1 hold` or `2 holds`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn brief(value: Option<&Value>) -> String {
    let text = value.map_or("nothing".to_owned(), Value::to_string);
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text,
    }
}
