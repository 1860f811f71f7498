//! Properties of the parsers, on inputs from a fixed seed.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use upgauge_model::check::Rule;
use upgauge_model::scenario::Options;
use upgauge_model::selector::glob;
use upgauge_model::{duration, yaml};

use crate::project::{Project, applied, applying, repository};

fn value() -> impl Strategy<Value = Value> {
    let awkward =
        prop::sample::select(vec!["no", "1.10", "0644", "1_0", "0x1f", "~", "a: b", "- a", "1e3", " a\n"]);
    let text = prop_oneof![awkward.prop_map(String::from), "[ -#%-~äπ\n]{0,8}"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text.clone().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text.clone(), inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn object(data: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "data": data})
}

fn fits(pattern: &[u8], text: &[u8]) -> bool {
    match pattern {
        [] => text.is_empty(),
        [b'*', rest @ ..] => (0..=text.len()).any(|skipped| fits(rest, &text[skipped..])),
        [first, rest @ ..] => text.first() == Some(first) && fits(rest, &text[1..]),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_duration_survives_being_written(millis in 0..10_000_000_000u64) {
        let seconds = duration::parse(&duration::format(millis as f64 / 1000.0)).unwrap();
        prop_assert_eq!((seconds * 1000.0).round() as u64, millis);
    }

    #[test]
    fn a_duration_is_the_sum_of_its_parts(hours in 0..99u32, tenths in 0..999u32, seconds in 0..999u32) {
        let parsed = duration::parse(&format!("{hours}h{}.{}m{seconds}s", tenths / 10, tenths % 10)).unwrap();
        prop_assert!((parsed - f64::from(hours * 3600 + tenths * 6 + seconds)).abs() < 1e-6);
    }

    #[test]
    fn whatever_parses_as_a_duration_has_a_unit_and_is_in_range(text in "[0-9.hms eµ-]{0,8}") {
        if let Ok(seconds) = duration::parse(&text) {
            prop_assert!(text.trim().ends_with(['h', 'm', 's']) && (0.0..4e7).contains(&seconds));
        }
    }

    #[test]
    fn glob_agrees_with_its_definition(pattern in "[ab*]{0,6}", text in "[ab]{0,6}") {
        prop_assert_eq!(glob(&pattern, &text), fits(pattern.as_bytes(), text.as_bytes()));
    }

    #[test]
    fn both_readers_read_what_the_writer_wrote(data in value()) {
        let text = yaml::to_string(&object(&data));
        prop_assert_eq!(yaml::documents(&text).unwrap(), [object(&data)]);
        prop_assert_eq!(applied(&applying("", text).plan()), object(&data));
    }

    #[test]
    fn escaped_text_comes_through_a_parameter_unchanged(text in "[${}a: \"]{0,10}") {
        let head = format!("parameters: {{p: {{default: {}}}}}", json!(text.replace("${", "$${")));
        prop_assert_eq!(applied(&applying(&head, object(&json!("<${p}>")).to_string()).plan()), object(&json!(format!("<{text}>"))));
    }

    #[test]
    fn a_field_path_leads_to_its_field(keys in prop::collection::vec("[a-c./~]{1,4}", 1..4)) {
        let path: String = keys.iter().map(|key| format!("[\"{key}\"][0]")).collect();
        let target = keys.iter().rev().fold(json!("here"), |inner, key| json!({key: [inner]}));
        let plan = Project::new(&format!("checks: [{{name: c, unchanged: {{object: A, fields: '{path}'}}}}]")).plan();
        let Rule::Unchanged(rule) = &plan.spec.checks[0].rule else { panic!() };
        prop_assert_eq!(target.pointer(&rule.fields[0]), Some(&json!("here")));
    }

    #[test]
    fn a_damaged_scenario_loads_or_says_where_it_is_damaged(at in any::<prop::sample::Index>(), cut in 0..12usize, noise in "[ -~\n\tä]{0,3}") {
        let read = |name| std::fs::read_to_string(repository().join("scenarios/worker-hold").join(name)).unwrap();
        let mut text: Vec<char> = read("scenario.yaml").chars().collect();
        let at = at.index(text.len() - cut);
        text.splice(at..at + cut, noise.chars());
        let text = String::from_iter(text);
        let project = Project::empty().file("scenario.yaml", &text).file("disks.yaml", read("disks.yaml"));
        match project.load(&Options { case: vec!["sync-late".into()], ..Options::default() }) {
            Ok(scenario) => prop_assert!(scenario.plans.iter().all(|plan| !plan.spec.checks.is_empty())),
            Err(problems) => prop_assert!(!problems.is_empty() && problems.iter().all(|problem| problem.line > 0)),
        }
    }
}
