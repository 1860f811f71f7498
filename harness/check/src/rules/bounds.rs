//! Holding a figure against its limits, and saying so.

use upgauge_model::check::Bounds;
use upgauge_model::result::CheckResult;

use super::{Proof, Standing};

/// How far the value is outside the limits; negative inside them.
fn excess(bounds: Bounds, value: f64) -> f64 {
    let over = bounds.max.map_or(f64::NEG_INFINITY, |max| value - max);
    over.max(bounds.min.map_or(f64::NEG_INFINITY, |min| min - value))
}

/// The first of the items that are furthest outside the limits, or else nearest to one. An item above the
/// upper limit goes before any other, because that violation survives the most.
pub fn worst<T>(bounds: Bounds, items: impl IntoIterator<Item = T>, value: impl Fn(&T) -> f64) -> Option<T> {
    let rank = |item: &T| (bounds.max.is_some_and(|max| value(item) > max), excess(bounds, value(item)));
    items.into_iter().reduce(|worst, item| if rank(&item) > rank(&worst) { item } else { worst })
}

/// `over` is what a value above the upper limit rests on. One below the lower limit may yet grow.
pub fn standing(bounds: Bounds, value: f64, over: Proof) -> Standing {
    match bounds {
        Bounds { min: None, max: None } => Standing::Undecided("the check has no limit".to_owned()),
        _ if !value.is_finite() => Standing::Undecided("the window has no length".to_owned()),
        Bounds { max: Some(max), .. } if value > max => Standing::Broken(over),
        Bounds { min: Some(min), .. } if value < min => Standing::Broken(Proof::Whole),
        _ => Standing::Kept,
    }
}

/// A result with this figure, whose message is the statement and then the limits.
pub fn result(bounds: Bounds, value: f64, unit: &str, statement: &str) -> CheckResult {
    let amount = |value| amount(value, if matches!(unit, "s" | "%") { unit } else { "" });
    let limits = match (bounds.min, bounds.max) {
        (Some(min), Some(max)) if min == max => format!("it must be {}", amount(min)),
        (Some(min), Some(max)) => format!("it must be from {} to {}", amount(min), amount(max)),
        (Some(min), None) => format!("the minimum is {}", amount(min)),
        (None, Some(max)) => format!("the budget is {}", amount(max)),
        (None, None) => "there is no limit".to_owned(),
    };
    CheckResult {
        measured: Some(value).filter(|value| value.is_finite()),
        budget: bounds.max,
        minimum: bounds.min,
        unit: unit.to_owned(),
        message: format!("{statement}; {limits}"),
        ..CheckResult::default()
    }
}

pub fn amount(value: f64, unit: &str) -> String {
    let digits = format!("{value:.2}");
    let number = digits.trim_end_matches('0').trim_end_matches('.');
    if matches!(unit, "" | "%") { format!("{number}{unit}") } else { format!("{number} {unit}") }
}

/// `1 hold` or `2 holds`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
