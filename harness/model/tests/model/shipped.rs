//! The files that come with upgauge.

use std::fs;

use upgauge_model::scenario::{self, Options, Origin};

use crate::project::{LIBRARY, Project, actions, repository};

#[test]
fn every_shipped_scenario_loads_under_its_folders_name() {
    let names = LIBRARY.scenarios();
    assert!(names.contains(&"worker-hold".to_owned()));
    for name in names {
        let loaded = scenario::load(&LIBRARY, &Origin::Builtin(name.clone()), &Options::default());
        assert_eq!(loaded.unwrap_or_else(|problems| panic!("{problems}")).name, name);
    }
}

#[test]
fn the_committed_schema_is_current() {
    let (path, current) = (repository().join("scenarios/schema.json"), format!("{:#}\n", scenario::schema()));
    if std::env::var_os("UPGAUGE_UPDATE_SCHEMA").is_some() {
        fs::write(&path, &current).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed == current, "run `UPGAUGE_UPDATE_SCHEMA=1 cargo nextest run -p upgauge-model schema`");
}

#[test]
fn worker_hold_is_planned_at_its_scale() {
    let options = Options { case: vec!["sync-late".into(), "elsewhere".into()], ..Options::default() };
    let loaded = scenario::load(&LIBRARY, &Origin::Builtin("worker-hold".into()), &options).unwrap();
    assert!(loaded.case_names.contains(&"sync-first".to_owned()));
    let [plan] = &loaded.plans[..] else { panic!("one case was asked for") };
    assert_eq!(plan.components[0].version, "1.1.0 -> 1.2.0");
    let slow = actions(plan)
        .into_iter()
        .find_map(|action| action.pointer("/simulate/pods/behaviour/readyAfter")?.as_f64());
    assert_eq!(slow, Some(758.0 / 60.0));
}

#[test]
fn the_starter_has_a_control_and_a_passing_case() {
    let project = scenario::starter("1.10")
        .into_iter()
        .fold(Project::empty(), |project, (path, text)| project.file(&path, text));
    let loaded = project.scenario();
    assert_eq!(loaded.name, "1.10");
    assert_eq!(loaded.plans.iter().map(|plan| plan.spec.fails.len()).collect::<Vec<_>>(), [1, 0]);
}

fn reference_page() -> String {
    fs::read_to_string(repository().join("docs/scenarios.md")).unwrap()
}

#[test]
fn the_examples_of_the_reference_page_load() {
    let mut project = Project::empty().file("chart/Chart.yaml", "name: web\n");
    for block in reference_page().split("```yaml\n# ").skip(1) {
        let (name, text) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
        let earlier = fs::read_to_string(project.path(name)).unwrap_or_default();
        project = project.file(name, earlier + text);
    }
    let loaded = project.scenario();
    assert_eq!(loaded.case_names, ["slow", "quick-1.9-1", "quick-1.9-5", "quick-1.10-1", "quick-1.10-5"]);
    let images: Vec<_> = loaded.plans[0].images.iter().map(|mapping| &mapping.image).collect();
    assert_eq!(images, ["example.com/shop-operator:1.8", "example.com/shop-operator:1.10"]);
}

#[test]
fn the_reference_page_names_every_key() {
    let (page, schema) = (reference_page(), scenario::schema());
    let words: Vec<&str> = page.split(|c: char| !c.is_alphanumeric()).collect();
    let tables = schema["definitions"].as_object().unwrap().values();
    let keys: Vec<&String> =
        tables.filter_map(|table| table["properties"].as_object()).flat_map(|map| map.keys()).collect();
    assert!(keys.len() > 100);
    for key in keys {
        assert!(words.contains(&key.as_str()), "docs/scenarios.md lacks `{key}`");
    }
}
