//! `values-used`.

use upgauge_check::default_checks;
use upgauge_model::recording::{Event, IgnoredValue, ReleaseValues};
use upgauge_model::result::Verdict::{Fail, Inconclusive, NotApplicable, Pass, Warn};

use crate::run::Run;
use crate::upgrade::{clean, expect};

const NAME: &str = "values-used";

fn unrecorded() -> Run {
    let mut run = clean();
    run.spec.checks.retain(|check| check.name != NAME);
    run.spec.checks.extend(default_checks().iter().filter(|it| it.name == NAME).map(|it| it.check(None)));
    run.event(9.5, Event::Values(Vec::new())).clone()
}

fn recorded(values: ReleaseValues) -> Run {
    unrecorded()
        .event(106.0, Event::Values(vec![ReleaseValues { release: "a/web".into(), set: 3, ..values }]))
        .clone()
}

pub fn lost(path: &str) -> IgnoredValue {
    let differences = vec![("Deployment/web".into(), "spec.replicas".into())];
    IgnoredValue { path: path.into(), had_effect: true, objects_differ: true, differences, dormant: false }
}

pub fn ignoring(ignored: Vec<IgnoredValue>) -> Run {
    recorded(ReleaseValues { ignored, ..ReleaseValues::default() })
}

#[test]
fn an_ignored_value_fails_only_if_the_objects_differ_for_it() {
    let failed = expect(&ignoring(vec![lost("size")]), NAME, Fail, "HelmRelease/a/web sets `size`");
    assert!(failed.message.ends_with("Deployment/web changes at spec.replicas"), "{failed:#?}");
    let same = IgnoredValue { objects_differ: false, differences: Vec::new(), ..lost("size") };
    expect(&ignoring(vec![same.clone()]), NAME, Warn, "the same");
    expect(
        &ignoring(vec![IgnoredValue { had_effect: false, ..same.clone() }]),
        NAME,
        Warn,
        "had none before",
    );
    expect(&ignoring(vec![IgnoredValue { dormant: true, ..same }]), NAME, Pass, "3 values");
}

#[test]
fn what_was_not_tested_does_not_pass() {
    expect(&unrecorded(), NAME, Inconclusive, "not recorded");
    expect(unrecorded().event(106.0, Event::Values(Vec::new())), NAME, NotApplicable, "new chart");
    expect(&recorded(ReleaseValues { untested: 2, ..ReleaseValues::default() }), NAME, Warn, "2 values");
    expect(
        &recorded(ReleaseValues { error: Some("no helm".into()), ..ReleaseValues::default() }),
        NAME,
        Warn,
        "no helm",
    );
}
