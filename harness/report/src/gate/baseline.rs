//! Measures beside those of earlier runs.

use upgauge_model::component::Fidelity;
use upgauge_model::recording::Ending;
use upgauge_model::result::{CaseResult, CheckResult, Verdict};

use super::outcome::{Case, Comparison};
use crate::format::measure;

/// helm-controller may spend 1 s at the end of a reconcile on checking its cache, or none. The rest is for
/// the scheduler.
const SECONDS_FLOOR: f64 = 1.5;
const PERCENT_FLOOR: f64 = 5.0;
const COUNT_FLOOR: f64 = 1.0;
/// Of the median.
const RELATIVE_FLOOR: f64 = 0.1;

/// Fills in each case's comparisons, and returns the warnings.
pub fn compare(cases: &mut [Case], earlier: &[CaseResult]) -> Vec<String> {
    let mut warnings: Vec<String> = Vec::new();
    for case in cases.iter_mut() {
        let Some(result) = &case.result else { continue };
        let alike: Vec<&CaseResult> = earlier.iter().filter(|other| comparable(result, other)).collect();
        // A control's own failures are meant to be bad.
        for check in result.checks.iter().filter(|check| !result.must_fail.contains(&check.name)) {
            let Some(comparison) = comparison(check, &alike) else { continue };
            if comparison.worse {
                let shown = |value| measure(value, &check.unit);
                warnings.push(format!(
                    "{}: {} got worse, from {} to {}; the noise is {}",
                    case.label(),
                    check.name,
                    shown(comparison.median),
                    shown(comparison.median + comparison.change),
                    shown(comparison.noise),
                ));
            }
            case.baseline.insert(check.name.clone(), comparison);
        }
    }
    if cases.iter().all(|case| case.baseline.is_empty()) {
        warnings.push("the baseline has no measure that can be compared with these runs".to_owned());
    }
    warnings
}

fn comparable(now: &CaseResult, then: &CaseResult) -> bool {
    then.ending == Some(Ending::Completed)
        && (&now.scenario, &now.case, &now.parameters) == (&then.scenario, &then.case, &then.parameters)
        && (&now.cluster, now.time_scale) == (&then.cluster, then.time_scale)
        && helm_controller(now) == helm_controller(then)
}

fn helm_controller(result: &CaseResult) -> Option<Fidelity> {
    result.components.iter().find(|component| component.name == "helm-controller").map(|it| it.fidelity)
}

fn comparison(check: &CheckResult, alike: &[&CaseResult]) -> Option<Comparison> {
    let measured = check.measured.filter(|_| check.verdict != Verdict::Inconclusive)?;
    // A failure among the earlier runs would widen the noise until it hid the next one.
    let sound = |other: &&CheckResult| {
        (&other.name, &other.unit) == (&check.name, &check.unit)
            && matches!(other.verdict, Verdict::Pass | Verdict::Warn)
            && !other.lower_bound
    };
    let checks = alike.iter().flat_map(|result| &result.checks);
    let mut values: Vec<f64> = checks.filter(sound).filter_map(|other| other.measured).collect();
    values.sort_by(f64::total_cmp);
    let (runs, spread) = (values.len(), values.last()? - values.first()?);
    let median = values[(runs - 1) / 2].midpoint(values[runs / 2]);
    let floor = match check.unit.as_str() {
        "s" => SECONDS_FLOOR,
        "%" => PERCENT_FLOOR,
        _ => COUNT_FLOOR,
    };
    let noise = spread.max(floor).max(RELATIVE_FLOOR * median.abs());
    let change = measured - median;
    let rose = change > noise && (check.budget.is_some() || check.minimum.is_none());
    let fell = -change > noise && check.minimum.is_some() && !check.lower_bound;
    Some(Comparison { runs, median, noise, change, worse: rose || fell })
}
