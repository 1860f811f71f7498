//! The `latency` check.

use upgauge_model::check::LatencyRule;
use upgauge_model::result::CheckResult;

use super::bounds;
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::interval::Interval;
use crate::projection;
use crate::verdict::{Conclusion, Proof, Reading};
use crate::wording::amount;

pub fn judge(evidence: &Evidence, rule: &LatencyRule, window: Interval) -> Result<Reading> {
    let to = &rule.to;
    let unmeasured =
        |why: Error| Error::Latency { from: rule.from.join(" and "), to: to.clone(), source: why.into() };
    let starts =
        rule.from.iter().map(|name| evidence.moments.came(name).map(|(at, search)| (name, at, search)));
    let starts = starts.collect::<Result<Vec<_>>>().map_err(unmeasured)?;
    let latest = starts.iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let &(from, start, _) = latest.ok_or_else(|| unmeasured(Error::NoStart))?;
    let end = evidence.moments.get(to).map_err(unmeasured)?;

    let came = end.at.filter(|at| *at <= window.end);
    let until = came.unwrap_or(window.end);
    let seconds = until - start;
    let time = amount(seconds.abs(), "s");
    let statement = match came {
        Some(_) if seconds < 0.0 => format!("{to} came {time} before {from}"),
        Some(_) => format!("{to} came {time} after {from}"),
        None => format!("{to} had not come {} after {from}", amount(seconds.max(0.0), "s")),
    };
    let overdue = rule.bounds.max.is_some_and(|max| seconds > max);
    let conclusion = match came {
        None if !overdue => Conclusion::Undecided(format!("the moment {to} never came")),
        _ => bounds::conclusion(rule.bounds, seconds, Proof::Overdue),
    };

    let searches = || starts.iter().map(|(_, _, search)| search).chain([&end]);
    let between = Interval::new(start.min(until), start.max(until));
    // The object is diagnosed as it was when the budget ran out, since by the end it has got there.
    let failed_at = rule.bounds.max.filter(|_| overdue && came.is_some()).map_or(until, |max| start + max);
    Ok(Reading {
        conclusion,
        result: CheckResult {
            lower_bound: came.is_none(),
            projection: Some(projection::waited(seconds, evidence.scale)),
            ..bounds::result(rule.bounds, seconds, "s", &statement)
        },
        gap: searches().find_map(|search| search.gap.clone()),
        looked: Some(searches().map(|search| search.looked).fold(between, Interval::hull)),
        timed: true,
        blamed: end.object.clone().map(|key| (key, failed_at)),
    })
}
