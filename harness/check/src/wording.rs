//! How figures are written in messages.

pub fn amount(value: f64, unit: &str) -> String {
    let digits = format!("{value:.2}");
    let number = digits.trim_end_matches('0').trim_end_matches('.');
    if matches!(unit, "" | "%") { format!("{number}{unit}") } else { format!("{number} {unit}") }
}

/// `1 hold` or `2 holds`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
