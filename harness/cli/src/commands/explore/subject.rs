//! What is explored: one case of a scenario, or an upgrade that is first written as one.

use std::path::Path;

use upgauge_explore::Base;
use upgauge_model::scenario::{Options, Origin};

use super::Explore;
use super::folder::Folder;
use crate::args::Execution;
use crate::commands::{run, upgrade};
use crate::failure::Failure;
use crate::library;

pub struct Subject {
    pub base: Base,
    pub folder: Folder,
    pub execution: Execution,
    /// Holds an upgrade's files for as long as copies are made of them.
    _saved: tempfile::TempDir,
}

pub async fn of(arguments: &Explore, out: &Path) -> Result<Subject, Failure> {
    let saved = tempfile::tempdir().map_err(Failure::io("create a temporary folder"))?;
    let mut options = Options {
        case: Vec::from_iter(arguments.case.clone()),
        set: arguments.set.clone(),
        time_scale: None,
    };
    let (origin, execution) = match &arguments.scenario {
        Some(name) => {
            options.time_scale = arguments.upgrade.time_scale;
            (one_case(name, &options)?, arguments.upgrade.execution.clone())
        }
        None => {
            // Each would add a third to every variant, and neither is part of the upgrade that is perturbed.
            let lean = upgrade::Arguments {
                no_fresh_install: true,
                no_second_render: true,
                ..arguments.upgrade.clone()
            };
            let execution = upgrade::save_one(lean, saved.path(), out).await?;
            (Origin::File(saved.path().join("scenario.yaml")), execution)
        }
    };
    let script = library::script(&origin, &options)?;
    let folder = Folder::of(&origin, &script, out)?;
    let name = arguments.scenario.as_deref().unwrap_or_default();
    let base = Base::new(script).map_err(|error| Failure::input(format!("{name}: {error}")))?;
    Ok(Subject { base, folder, execution, _saved: saved })
}

fn one_case(name: &str, options: &Options) -> Result<Origin, Failure> {
    let mut loaded = run::load(&[name.to_owned()], options)?;
    if loaded.len() > 1 {
        let files: Vec<&str> = loaded.iter().map(|it| it.argument.as_str()).collect();
        return Err(Failure::input(format!(
            "{name} holds several scenarios; name one of: {}",
            files.join(", ")
        )));
    }
    let only = loaded.remove(0);
    match only.scenario.plans.len() {
        1 => Ok(only.origin),
        _ => {
            let cases = only.scenario.case_names.join(", ");
            Err(Failure::input(format!("{name} has several cases; choose one with --case: {cases}")))
        }
    }
}
