//! The default checks in a scenario.

use upgauge_model::check::defaults::{DefaultCheck, NAMES};
use upgauge_model::plan::Action;

use crate::project::Project;

fn project(check: &str, more: &str) -> Project {
    Project::new(&format!("steps: [{{soak: 1m}}, {{soak: 1m, as: upgrade}}]\nchecks: [{{{check}}}]\n{more}"))
}

#[test]
fn each_is_read_and_recorded_under_its_name() {
    for (check, name) in DefaultCheck::ALL.into_iter().zip(NAMES) {
        assert_eq!(serde_json::to_value(check).unwrap(), *name);
        let plan = project(&format!("default: {name}, since: upgrade"), "").plan();
        assert_eq!(plan.spec.checks[0].name, *name);
    }
}

#[test]
fn crds_are_recorded_before_the_window_and_at_the_end() {
    let plan = project("default: crds-match, since: upgrade", "").plan();
    let records: Vec<bool> = plan.steps.iter().map(|step| step.action == Action::RecordCrds).collect();
    assert_eq!(records, [false, true, false, true]);
}

#[test]
fn a_control_may_name_one_that_can_fail() {
    let control = |name: &str| {
        project(
            &format!("default: {name}, since: upgrade"),
            &format!("cases: [{{name: c, fails: [{name}], because: x}}]"),
        )
    };
    assert_eq!(control("state-survives").plan().spec.fails, ["state-survives"]);
    assert!(control("one-transition").problem().to_string().contains("cannot fail"));
}

#[test]
fn slips_are_refused() {
    for (check, more, words) in [
        ("default: state-survive, since: upgrade", "", "state-survives"),
        ("default: converged", "", "needs `since`"),
        ("default: workers-available, since: upgrade", "timeScale: 60", "the largest scale that works is 30"),
    ] {
        let problem = project(check, more).problem().to_string();
        assert!(problem.contains(words), "{problem}");
    }
}
