//! Holding a figure against its limits, and saying so.

use upgauge_model::check::{Bounds, CountRule};
use upgauge_model::result::CheckResult;

use crate::interval::Interval;
use crate::verdict::{Conclusion, Proof, Reading};
use crate::wording::{amount, plural};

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
pub fn conclusion(bounds: Bounds, value: f64, over: Proof) -> Conclusion {
    match bounds {
        Bounds { min: None, max: None } => Conclusion::Undecided("the check has no limit".to_owned()),
        _ if !value.is_finite() => Conclusion::Undecided("the window has no length".to_owned()),
        Bounds { max: Some(max), .. } if value > max => Conclusion::Broken(over),
        Bounds { min: Some(min), .. } if value < min => Conclusion::Broken(Proof::Whole),
        _ => Conclusion::Kept,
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

/// The figure that is held against the limits: the count itself, or its rate.
pub fn rate(rule: &CountRule, count: usize, window: Interval) -> f64 {
    rule.per.map_or(count as f64, |per| count as f64 * per / window.seconds())
}

/// `statement` is given the count in words, such as `3 revisions`.
pub fn counted(
    rule: &CountRule,
    count: usize,
    noun: &str,
    window: Interval,
    statement: impl Fn(&str) -> String,
) -> Reading {
    let value = rate(rule, count, window);
    let (mut words, mut unit, mut proof) = (plural(count, noun), format!("{noun}s"), Proof::Seen);
    if let Some(per) = rule.per {
        let per = amount(per, "s");
        words += &format!(" in {}, or {} per {per}", amount(window.seconds(), "s"), amount(value, ""));
        unit += &format!(" per {per}");
        // A window that was cut short may have caught only a burst.
        proof = Proof::Whole;
    }
    Reading {
        conclusion: conclusion(rule.bounds, value, proof),
        result: result(rule.bounds, value, &unit, &statement(&words)),
        ..Reading::default()
    }
}
