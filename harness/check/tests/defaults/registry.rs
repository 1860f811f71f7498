//! What is made from the list of default checks.

use std::fs;
use std::path::Path;

use upgauge_check::default_checks;
use upgauge_model::check::Rule;
use upgauge_model::check::defaults::DefaultCheck;
use upgauge_model::plan::{Action, CasePlan};
use upgauge_model::result::Verdict::{Fail, Inconclusive};
use upgauge_model::scenario::{self, CheckDefinition, Library, Options, Origin, Problems, RecordStep};

use crate::upgrade::{begun, clean, expect};

const HEADER: &str = "| Name | Passes when | Fails when | Warns when |\n|---|---|---|---|\n";

#[test]
fn the_table_in_the_docs_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/default-checks.md");
    let page = fs::read_to_string(&path).unwrap();
    let row = |check: &CheckDefinition| {
        let [fails, warns] = [check.fails_when, check.warns_when].map(Option::unwrap_or_default);
        let (name, passes) = (check.name, check.description.trim_end_matches('.'));
        format!("| [`{name}`](checks/{name}.md) | {passes} | {fails} | {warns} |\n")
    };
    let (above, rest) = page.split_once(HEADER).unwrap();
    let rows: String = default_checks().iter().map(row).collect();
    let current = format!("{above}{HEADER}{rows}\n{}", rest.split_once("\n\n").unwrap().1);
    if std::env::var_os("UPGAUGE_UPDATE_DOCS").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run this test with UPGAUGE_UPDATE_DOCS=1");
}

#[test]
fn the_released_checks_are_registered_as_they_were() {
    let registered = default_checks();
    for check in DefaultCheck::ALL {
        let found: Vec<_> = registered.iter().filter(|it| it.name == check.name()).collect();
        assert_eq!(found.iter().map(|it| it.fails_when.is_some()).collect::<Vec<_>>(), [check.can_fail()]);
    }
}

#[test]
fn the_schema_and_the_result_say_what_a_check_is_for() {
    let schema = scenario::schema_with(&default_checks()).to_string();
    for check in default_checks() {
        assert!(schema.contains(check.name) && schema.contains(check.description), "{}", check.name);
        assert!(!check.description.is_empty() && !check.advice.is_empty(), "{}", check.name);
    }
    let result = expect(&begun(), "converged", Fail, "");
    assert!(
        result.description.contains("target revision") && result.advice.contains("causes"),
        "{result:#?}"
    );
    assert_eq!((&*result.findings[0].object, result.findings[0].verdict), ("HelmRelease/a/web", Fail));
}

#[test]
fn a_check_of_a_later_version_is_not_judged() {
    let mut run = clean();
    expect(
        run.add_check("it", Rule::default_check("later", false)),
        "it",
        Inconclusive,
        "no default check `later`",
    );
}

fn plan(checks: &str) -> Result<CasePlan, Problems> {
    let record = Some(RecordStep::CRDS);
    let extra = CheckDefinition { name: "extra", record_before: record, ..CheckDefinition::USUAL };
    let library = Library::default().with_checks([default_checks(), vec![extra]].concat());
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("scenario.yaml");
    let steps = "[{soak: 1s}, {soak: 1s, as: upgrade}, {soak: 1s, as: again}]";
    fs::write(&path, format!("upgauge: 1\nname: it\nsteps: {steps}\nchecks: [{checks}]\n")).unwrap();
    Ok(scenario::load(&library, &Origin::File(path), &Options::default())?.plans.remove(0))
}

#[test]
fn a_step_that_two_checks_need_runs_once_at_each_edge() {
    let plan = plan(
        "{default: crds-match, since: upgrade, until: again, canary: true}, {default: extra, since: upgrade}",
    )
    .unwrap();
    let records: Vec<bool> = plan.steps.iter().map(|step| step.action == Action::RecordCrds).collect();
    assert_eq!(records, [false, true, false, true, false]);
    let rules: Vec<_> = plan.spec.checks.iter().map(|check| check.rule.as_default()).collect();
    assert_eq!(rules, [Some(("crds-match", true)), Some(("extra", false))]);
}

#[test]
fn a_window_cannot_end_where_nothing_can_be_recorded() {
    let problems = plan("{default: crds-match, since: upgrade, until: again.done}").unwrap_err();
    assert!(problems.to_string().contains("a moment at which a step starts"), "{problems}");
}
