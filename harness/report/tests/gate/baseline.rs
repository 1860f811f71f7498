//! Comparing with earlier runs.

use upgauge_model::result::{CaseResult, Verdict};
use upgauge_report::gate::{self, Comparison, Evidence, Gate};

use crate::build::*;

fn measuring(value: f64) -> CaseResult {
    with(passing(), |it| {
        it.checks.truncate(1);
        it.checks[0].measured = Some(value);
    })
}

fn compare(now: CaseResult, earlier: Vec<CaseResult>) -> Gate {
    gate::decide(
        Evidence { shards: run(&[now], 1), baseline: Some(earlier), ..Evidence::default() },
        &policy(),
    )
}

#[test]
fn a_worse_measure_inside_its_budget_is_flagged_and_leaves_the_gate_open() {
    let gate = compare(measuring(9.0), [5.0, 1.0, 2.0, 3.0].map(measuring).into());
    assert_open(&gate);
    let expected = Comparison { runs: 4, median: 2.5, noise: 4.0, change: 6.5, worse: true };
    assert_eq!(gate.cases[0].baseline["hold"], expected);
    assert_eq!(
        gate.warnings,
        ["s/fixed cluster=local to=2: hold got worse, from 2.5 s to 9 s; the noise is 4 s"]
    );
}

#[test]
fn noise_is_the_spread_or_a_floor() {
    for (now, earlier, worse) in [
        (1.4, vec![0.3], false),
        (1.9, vec![0.3], true),
        (43.0, vec![40.0], false),
        (45.0, vec![40.0], true),
        (6.0, vec![1.0, 2.0, 5.0], false),
        (0.1, vec![9.0], false),
    ] {
        let gate = compare(measuring(now), earlier.iter().copied().map(measuring).collect());
        assert_eq!(gate.cases[0].baseline["hold"].worse, worse, "{now} after {earlier:?}");
        assert_eq!(gate.warnings.len(), usize::from(worse));
    }
}

#[test]
fn under_a_minimum_less_is_worse() {
    let floored =
        |value| with(measuring(value), |it| (it.checks[0].budget, it.checks[0].minimum) = (None, Some(1.0)));
    assert!(compare(floored(2.0), vec![floored(9.0)]).cases[0].baseline["hold"].worse);
    assert!(!compare(floored(9.0), vec![floored(2.0)]).cases[0].baseline["hold"].worse);
}

#[test]
fn only_like_is_compared_with_like() {
    let changes: [Change; 10] = [
        |it| it.scenario.push('x'),
        |it| it.case.push('x'),
        |it| it.parameters.clear(),
        |it| it.cluster = "kind".to_owned(),
        |it| it.time_scale = 1.0,
        |it| *it = on_stand_in(it.clone()),
        |it| it.ending = None,
        |it| it.checks[0].verdict = Verdict::Fail,
        |it| it.checks[0].lower_bound = true,
        |it| it.checks[0].unit = "%".to_owned(),
    ];
    for change in changes {
        let gate = compare(measuring(9.0), vec![with(measuring(1.0), change)]);
        assert!(gate.cases[0].baseline.is_empty());
        assert!(gate.warnings[0].contains("no measure that can be compared"));
    }
}
