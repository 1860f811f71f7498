//! Writes an upgrade as a scenario, in the shape that the default checks expect.

mod folder;
mod refs;
mod timing;

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_model::check::defaults::{CONVERGED, DefaultCheck, SECOND_RENDER, SETTLED, UPGRADE};
use upgauge_model::plan::{Assumption, FluxSetup, Topic};
use upgauge_model::scenario::CheckDefinition;
use upgauge_model::{Seconds, yaml};

pub use self::folder::Folder;
use self::refs::tidy;
use crate::draft::Draft;
use crate::error::Error;
use crate::objects;
use crate::repository::Snapshot;
use crate::request::{Request, Subject};

/// In measured time.
const SOAK: Seconds = 5.0;
const IMPORTS_ARE_STUCK: &str = "has(self.status) && (!has(self.spec.source) || !has(self.spec.source.http) \
    || self.status.conditions.exists(c, c.type == 'Running' && has(c.reason) && c.reason == 'Error'))";

pub fn write(
    request: &Request,
    draft: Draft,
    [from, to]: [&Snapshot; 2],
    assumptions: &[Assumption],
) -> Result<Folder, Error> {
    let (mut folder, faults) = (Folder::default(), &request.faults);
    let within = duration::format(timing::limit(request, &draft)?);
    let settle = |phase: &str| json!({"phase": phase, "within": within});
    // A value that only the new ref keeps in a Secret may stand in the open in the old one.
    let secrets = draft.rendered().filter(|object| object["kind"] == "Secret");
    let listed = |topic| Vec::from_iter(assumptions.iter().filter(|it| it.topic == topic).map(|it| &it.text));
    let known = json!({
        "secrets": folder.add_objects("from", "secrets", secrets),
        "assumed": listed(Topic::Assumed),
        "disarmed": listed(Topic::Disarmed),
    });
    let stubs = folder.add_objects("", "stubs", objects::inert_crds().iter().chain(&draft.prerequisites));
    let [old, new] = draft.refs;

    let mut steps = vec![
        json!({"disarm": refs::add_disarming(&mut folder, "from", &old.disarm, known)}),
        json!({"apply": stubs}),
        json!({"serve": refs::add_served(&mut folder, "from", old.serve, request.canary)}),
    ];
    // The importer comes after the install, which leaves a disk as old disks are: Ready, whatever became of it.
    if let Some((_, importer)) = &faults.stuck_imports {
        let stuck = json!({"object": "DataVolume.cdi.kubevirt.io", "until": {"cel": IMPORTS_ARE_STUCK}});
        steps.extend([
            json!({"settle": settle("install")}),
            json!({"apply": {"create": folder.add_objects("", "fake-cdi", importer), "wait": true}}),
            json!({"wait": stuck, "deadline": "1s", "title": "wait until imports are stuck"}),
        ]);
    }
    steps.push(json!({"settle": settle("install"), "as": SETTLED}));
    for delay in faults.slow_source.filter(|delay| *delay > 0.0).map(duration::format).iter() {
        steps.extend(["git", "charts"].map(|kind| json!({"fault": {kind: "*", "delay": delay}})));
    }
    let mut converge = settle("upgrade");
    converge["killController"] = faults.kill_controller.then_some(true).into();
    steps.extend([
        json!({"disarm": refs::add_disarming(&mut folder, "to", &new.disarm, json!({}))}),
        json!({"serve": refs::add_served(&mut folder, "to", new.serve, false), "as": UPGRADE}),
        json!({"settle": tidy(converge), "as": CONVERGED}),
        json!({"soak": duration::format(SOAK * request.time_scale), "title": "watch whether it stays quiet"}),
    ]);
    if request.second_render {
        steps.push(json!({"settle": settle("second-render"), "as": SECOND_RENDER}));
    }

    let (flag, dir) = match &request.subject {
        Subject::Chart { dir, .. } => ("chart", dir),
        Subject::Path { dir, .. } => ("path", dir),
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
        ("needs", json!((flag == "path").then_some("local"))),
    ];
    let mut text: String =
        head.into_iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| format!("{key}: {it}\n")).collect();
    text += &section("flux", &flux(&draft.flux));
    text += &section("parameters", &parameters.into_iter().filter_map(label).collect());
    text += &list("steps", &steps);
    text += &list("checks", &checks(request));
    folder.add("scenario.yaml", text);
    Ok(folder)
}

fn section(key: &str, value: &Value) -> String {
    let lines: String = yaml::to_string(value).lines().map(|line| format!("  {line}\n")).collect();
    format!("\n{key}:\n{lines}")
}

/// As a person would write it, with what an item does before its name and its limits.
fn list(key: &str, items: &[Value]) -> String {
    const LAST: [&str; 7] = ["since", "until", "canary", "as", "title", "deadline", "warn"];
    let item = |item: &Value| {
        let mut fields = Vec::from_iter(item.as_object().into_iter().flatten());
        fields.sort_by_key(|(name, _)| LAST.iter().position(|last| last == name));
        let field = |(name, value): (&String, &Value)| match yaml::to_string(value) {
            plain if plain.lines().count() == 1 && value.is_string() => format!("{name}: {plain}"),
            _ => format!("{name}: {value}\n"),
        };
        format!("  - {}", Vec::from_iter(fields.into_iter().map(field)).join("    "))
    };
    format!("\n{key}:\n{}", items.iter().map(item).collect::<String>())
}

fn flux(setup: &FluxSetup) -> Value {
    let controllers = [("source", setup.source_controller), ("kustomize", setup.kustomize_controller)];
    tidy(json!({
        "controllers": Vec::from_iter(controllers.into_iter().filter_map(|(name, on)| on.then_some(name))),
        "offline": true,
        "workers": setup.workers,
        "shards": Value::from_iter(setup.shards.iter().map(|shard| (shard.name.clone(), shard.workers))),
        "featureGates": setup.feature_gates,
        "requeueDependency": duration::format(setup.requeue_dependency),
        "args": setup.args,
    }))
}

fn checks(request: &Request) -> Vec<Value> {
    let line = |check: CheckDefinition| {
        let until = (request.second_render && check.since != SECOND_RENDER).then_some(SECOND_RENDER);
        let canary = request.canary && check.name == DefaultCheck::WorkersAvailable.name();
        tidy(
            json!({"default": check.name, "since": check.since, "until": until, "canary": canary.then_some(true)}),
        )
    };
    let has_its_moment = |check: &CheckDefinition| request.second_render || check.since != SECOND_RENDER;
    upgauge_check::default_checks().into_iter().filter(has_its_moment).map(line).collect()
}
