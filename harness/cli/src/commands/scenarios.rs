//! `upgauge list`, `lint`, `schema` and `init`: the commands that only read or write scenario files.

use std::path::Path;

use upgauge_model::result::Exit;
use upgauge_model::scenario::{self, Options, configuration};
use upgauge_report::format::{command, plain};

use crate::failure::Failure;
use crate::{console, library};

pub fn list(names: &[String], json: bool) -> Result<Exit, Failure> {
    let all = library::load(names, &Options::default())?;
    if json {
        let cases = all.iter().flat_map(|loaded| &loaded.scenario.plans).map(|plan| {
            serde_json::json!({
                "scenario": plan.spec.scenario,
                "case": plan.spec.case,
                "parameters": plan.spec.parameters,
                "fails": plan.spec.fails,
                "needsUpstream": plan.needs_upstream,
                "needsLocal": plan.needs_local,
            })
        });
        console::print(&format!("{:#}", cases.collect::<serde_json::Value>()));
        return Ok(Exit::AsExpected);
    }
    for loaded in all {
        console::print(&plain(&format!("{}: {}", loaded.scenario.name, loaded.scenario.description)));
        let width = loaded.scenario.case_names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        for spec in loaded.scenario.plans.iter().map(|plan| &plan.spec) {
            let expected = if spec.fails.is_empty() {
                "passes".to_owned()
            } else {
                format!("control: fails {}", spec.fails.join(", "))
            };
            let parameters = spec
                .parameters
                .iter()
                .filter(|(name, _)| *name != "case")
                .map(|(name, value)| format!("{name}={value}"));
            let parameters = plain(&parameters.collect::<Vec<_>>().join(" "));
            console::print(format!("  {:width$}  {expected}  {parameters}", spec.case).trim_end());
        }
    }
    Ok(Exit::AsExpected)
}

pub fn lint(files: &[String]) -> Result<Exit, Failure> {
    let (configurations, scenarios): (Vec<String>, Vec<String>) =
        files.iter().cloned().partition(|file| configuration::is_configuration(Path::new(file)));
    for file in configurations {
        let cases = library::configuration(Path::new(&file))?.cases.len();
        console::print(&plain(&format!("{file}: no problems in {cases} case(s)")));
    }
    if scenarios.is_empty() {
        return Ok(Exit::AsExpected);
    }
    for loaded in library::load(&scenarios, &Options::default())? {
        console::print(&plain(&format!(
            "{}: no problems in {} case(s)",
            loaded.argument,
            loaded.scenario.plans.len()
        )));
    }
    Ok(Exit::AsExpected)
}

pub fn schema(of_configuration: bool) -> Result<Exit, Failure> {
    let schema = if of_configuration { configuration::schema } else { scenario::schema_with };
    console::print(&format!("{:#}", schema(&upgauge_check::default_checks())));
    Ok(Exit::AsExpected)
}

pub fn init(dir: &Path) -> Result<Exit, Failure> {
    let whole = std::path::absolute(dir).map_err(Failure::input)?;
    let name = whole
        .file_name()
        .ok_or_else(|| Failure::input(format!("{}: the folder has no name", dir.display())))?;
    let files = scenario::starter_with(&name.to_string_lossy(), &upgauge_check::default_checks());
    if let Some(taken) = files.iter().map(|(path, _)| dir.join(path)).find(|path| path.exists()) {
        return Err(Failure::input(format!(
            "{}: it is there already, so nothing was written",
            taken.display()
        )));
    }
    for (path, content) in files {
        let path = dir.join(path);
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, content));
        written.map_err(Failure::io(format!("write {}", path.display())))?;
        console::print(&format!("wrote {}", path.display()));
    }
    console::print(&format!(
        "Run it with: {}",
        command(&["upgauge".to_owned(), "run".to_owned(), Path::new(".").join(dir).display().to_string()])
    ));
    Ok(Exit::AsExpected)
}
