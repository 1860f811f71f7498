//! Parameters, placeholders, conditions and matrices.

use serde_json::json;

use crate::project::{CONFIG_MAP, Project, applied, applying, set};

#[test]
fn only_a_whole_unquoted_placeholder_keeps_its_type() {
    let data = "data:\n  whole: ${n}\n  quoted: '${n}'\n  part: x${n}\n  ${key}: ${map}\n  json: '${map}'\n  \
                literal: $${n} $$ ${n}\n  url: ${url:origin}/${case}\n  hostile: ${hostile}\n";
    let head = "parameters: {n: {default: 3}, key: {default: k}, map: {default: {a: [true]}}, hostile: {default: \"a\\nb: $${n}\"}}";
    let object = applied(&applying(head, format!("{CONFIG_MAP}{data}")).plan());
    let expected = json!({
        "whole": 3, "quoted": "3", "part": "x3", "k": {"a": [true]}, "json": r#"{"a":[true]}"#,
        "literal": "${n} $$ 3", "url": "${url:origin}/default", "hostile": "a\nb: ${n}",
    });
    assert_eq!(object["data"], expected);
}

#[test]
fn set_overrides_a_case_and_may_be_structured() {
    let project = applying(
        "parameters: {p: {default: 1}}\ncases: [{name: a, with: {p: 2}}]",
        format!("{CONFIG_MAP}data: ${{p}}"),
    );
    let data = |options| applied(&project.load(&options).unwrap().plans[0])["data"].clone();
    assert_eq!(data(set("other", "9")), 2);
    assert_eq!(data(set("p", "3")), 3);
    assert_eq!(data(set("p", "a: b # c")), "a: b # c");
    assert_eq!(data(set("p", "{a: [1.10]}")), json!({"a": ["1.10"]}));
    assert!(project.load(&set("p", "[1")).unwrap_err()[0].cause.contains("--set p=[1"));
}

#[test]
fn a_bad_value_from_set_is_reported_where_it_is_used() {
    let project =
        Project::new("platform: reference\nparameters: {to: {default: 1.1.0}}\nsteps:\n  - deploy: ${to}");
    let problems = project.load(&set("to", "9.9")).unwrap_err();
    assert_eq!((problems.len(), problems[0].line, problems[0].column), (1, 4, 13));
    assert!(
        problems[0].cause.contains("1.0.0, 1.1.0") && problems[0].cause.contains("--set to=9.9"),
        "{problems}"
    );
}

#[test]
fn a_matrix_gives_safe_and_distinct_names() {
    let project = Project::new(
        "parameters: {a: {}, b: {}}\ncases: [{name: größe, matrix: {a: [../y, x], b: [{k: 1}, 1.10]}}]",
    );
    assert_eq!(project.scenario().case_names, ["größe-y-1", "größe-y-1.10", "größe-x-1", "größe-x-1.10"]);
    assert_eq!(project.load(&set("b", "7")).unwrap().case_names, ["größe-y-7", "größe-x-7"]);
    let alike = Project::new("parameters: {a: {}}\ncases: [{name: m, matrix: {a: [x/y, x y]}}]");
    assert_eq!(alike.scenario().case_names, ["m-x-y-1", "m-x-y-2"]);
}

#[test]
fn conditions_compare_spellings_and_need_every_parameter() {
    let project = Project::new(
        "parameters: {v: {}, w: {default: true}}
steps:
  - {soak: 1s}
  - {soak: 2s, when: {v: 1.10}}
  - {soak: 3s, unless: {v: [1.10, 2], w: True}}
  - {soak: 4s, when: {case: old, w: false}}
cases: [{name: old, with: {v: 1.1}}, {name: new, with: {v: '1.10'}}]",
    );
    let titles =
        |plan: upgauge_model::plan::CasePlan| plan.steps.into_iter().map(|step| step.title).collect();
    let titles: Vec<Vec<String>> = project.scenario().plans.into_iter().map(titles).collect();
    assert_eq!(titles, [["soak 1s", "soak 3s"], ["soak 1s", "soak 2s"]]);
}

#[test]
fn repeat_counts_from_one_and_a_case_may_use_the_counter() {
    let project = Project::new(
        "parameters: {length: {}}
steps:
  - {soak: '${length}', repeat: 2, as: 'round-${i}'}
  - {soak: 1h, repeat: 0}
cases: [{name: a, with: {length: '${i}m'}}]",
    );
    let steps: Vec<_> =
        project.plan().steps.into_iter().map(|step| (step.title, step.moment.unwrap())).collect();
    assert_eq!(steps, [("soak 1m".into(), "round-1".into()), ("soak 2m".into(), "round-2".into())]);
}

#[test]
fn a_scenario_may_fix_the_number_of_nodes() {
    let nodes = |text: &str| Project::new(text).scenario().plans[0].nodes;
    assert_eq!([nodes("nodes: 3"), nodes("timeScale: 2")], [Some(3), None]);
}

#[test]
fn a_case_adds_needs_and_has_its_own_scale() {
    let plans = Project::new(
        "needs: local\ntimeScale: 2\ncases: [{name: a}, {name: b, needs: [upstream], timeScale: 4}]",
    )
    .scenario()
    .plans;
    let seen: Vec<_> =
        plans.iter().map(|plan| (plan.needs_local, plan.needs_upstream, plan.spec.time_scale)).collect();
    assert_eq!(seen, [(true, false, 2.0), (true, true, 4.0)]);
}
