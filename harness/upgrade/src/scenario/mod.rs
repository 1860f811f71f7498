//! Writes an upgrade as a scenario.

mod folder;
mod layout;
mod refs;
mod steps;
mod timing;

use serde_json::{Value, json};
use upgauge_kube::{address, duration};
use upgauge_model::check::defaults::{DefaultCheck, FRESH_INSTALL, ROLLBACK, SECOND_RENDER};
use upgauge_model::plan::{Assumption, FluxSetup};
use upgauge_model::scenario::CheckDefinition;

pub use self::folder::Folder;
use self::refs::tidy;
use crate::draft::Draft;
use crate::error::Error;
use crate::repository::Snapshot;
use crate::request::{Options, Request, Subject};

pub fn write(
    request: &Request,
    options: &Options,
    draft: Draft,
    [from, to]: [&Snapshot; 2],
    assumptions: &[Assumption],
) -> Result<Folder, Error> {
    let (mut folder, faults) = (Folder::default(), &request.faults);
    let (flux, steps) = (flux(&draft.flux), steps::write(&mut folder, request, options, draft, assumptions)?);

    let (flag, dir) = match &request.subject {
        Subject::Chart { dir, .. } if request.subject.is_published() => ("chart", address::public(dir)),
        Subject::Chart { dir, .. } => ("chart", dir.clone()),
        Subject::Path { dir, .. } => ("path", dir.clone()),
    };
    let parameters = [
        (flag, Some(dir.clone())),
        ("from", Some(from.name.clone())),
        ("fromCommit", from.commit.clone()),
        ("to", Some(to.name.clone())),
        ("toCommit", to.commit.clone()),
        ("stuckImports", faults.stuck_imports.as_ref().map(|_| "true".to_owned())),
        ("slowSource", faults.slow_source.map(duration::format)),
        ("killController", faults.kill_controller.then(|| "true".to_owned())),
    ];
    // They only label the run, so `--set` may not change them.
    let label = |(name, value): (&'static str, Option<String>)| {
        Some((name, json!({"default": value.as_ref()?, "values": [value]})))
    };
    let head = [
        ("upgauge", json!(1)),
        ("name", json!(folder::NAME)),
        ("description", json!(format!("The upgrade of {dir} from {} to {}.", from.name, to.name))),
        ("timeScale", json!(request.time_scale)),
        ("nodes", json!(options.nodes)),
        ("failOnWarning", json!(options.fail_on_warning.then_some(true))),
    ];
    let mut text: String = head
        .into_iter()
        .filter(|(_, it)| !it.is_null())
        .map(|(key, it)| format!("{key}: {}\n", layout::inline(&it)))
        .collect();
    text += &layout::map("flux", &flux);
    text += &layout::map("parameters", &parameters.into_iter().filter_map(label).collect());
    text += &layout::list("steps", &steps, true);
    text += &layout::list("checks", &checks(&steps, request.canary), false);
    if let Some(name) = &options.name {
        text += &layout::list("cases", &[json!({"name": name})], false);
    }
    folder.add("scenario.yaml", text);
    Ok(folder)
}

/// What a `deploy` step must say to get from one setup to the other. Maps are merged, so what goes is set to null.
fn flux_change(from: &FluxSetup, to: &FluxSetup) -> Value {
    let (from, mut to) = (flux(from), flux(to));
    for map in ["shards", "featureGates", "args"] {
        for key in from[map].as_object().into_iter().flat_map(|it| it.keys()) {
            to[map][key] = to[map][key].take();
        }
    }
    to
}

fn flux(setup: &FluxSetup) -> Value {
    let controllers = [("source", setup.source_controller), ("kustomize", setup.kustomize_controller)];
    tidy(json!({
        "controllers": Vec::from_iter(controllers.into_iter().filter_map(|(name, on)| on.then_some(name))),
        "version": setup.version,
        "offline": true,
        "workers": setup.workers,
        "shards": Value::from_iter(setup.shards.iter().map(|shard| (shard.name.clone(), shard.workers))),
        "featureGates": setup.feature_gates,
        "requeueDependency": duration::format(setup.requeue_dependency),
        "args": setup.args,
    }))
}

/// Each looks from its own moment, if a step has that, until the next experiment begins.
fn checks(steps: &[Value], canary: bool) -> Vec<Value> {
    let moments: Vec<&str> = steps.iter().filter_map(|step| step["as"].as_str()).collect();
    let line = |check: CheckDefinition| {
        let later = &moments[moments.iter().position(|moment| *moment == check.since)? + 1..];
        let until = later.iter().find(|moment| [FRESH_INSTALL, SECOND_RENDER, ROLLBACK].contains(moment));
        let canary = canary && check.name == DefaultCheck::WorkersAvailable.name();
        Some(tidy(
            json!({"default": check.name, "since": check.since, "until": until, "canary": canary.then_some(true)}),
        ))
    };
    upgauge_check::default_checks().into_iter().filter_map(line).collect()
}
