//! Whether a busy machine, and not the platform, may have taken holds over their budget.
//!
//! A time scale shrinks a budget but not work, so a squeeze that is too mild or too short to be a gap can
//! still use all of it.

use upgauge_model::check::{HoldMeasure, HoldRule};
use upgauge_model::result::Hold;

use super::figures::Figure;
use crate::history::History;
use crate::wording::amount;
use crate::{holds, projection};

/// Says so if the figure is over its budget, and would be within it with its work done at full speed.
pub fn excuse(history: &History, rule: &HoldRule, figure: &Figure) -> Option<String> {
    let budget = rule.bounds.max.filter(|budget| figure.value > *budget)?;
    let slowdown = |hold: &Hold| match projection::is_all_work(hold) {
        true => history.slowdown(holds::interval(hold)),
        false => 1.0,
    };
    let at_full_speed = figure.of.holds.iter().map(|hold| figure.of.inside(hold).seconds() / slowdown(hold));
    let at_full_speed = match rule.measure {
        HoldMeasure::Longest => at_full_speed.fold(0.0, f64::max),
        HoldMeasure::Total => at_full_speed.sum(),
        _ => return None,
    };
    let most = figure.of.holds.iter().map(|hold| slowdown(hold)).fold(1.0, f64::max);
    (at_full_speed <= budget).then(|| {
        let figure = amount(at_full_speed, "s");
        format!("the machine was up to {most:.1} times slow, and on an idle one this may take only {figure}")
    })
}

/// Drops the figures that have an excuse, if they would hide one that is over its budget with none.
pub fn keep_inexcusable(history: &History, rule: &HoldRule, figures: &mut Vec<Figure>) {
    let stands = |figure: &Figure| excuse(history, rule, figure).is_none();
    if figures.iter().any(|figure| rule.bounds.max.is_some_and(|max| figure.value > max) && stands(figure)) {
        figures.retain(stands);
    }
}
