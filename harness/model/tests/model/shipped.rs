//! The files that come with upgauge.

use std::fs;

use upgauge_model::scenario::{self, Options, Origin};

use crate::project::{LIBRARY, repository};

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
