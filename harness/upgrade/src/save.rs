//! `--save`: the upgrade as a scenario with a platform of two versions.
//!
//! What kustomize rendered becomes plain manifests and every chart a folder, so the scenario needs no source
//! and reaches for none.

use std::path::Path;

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_kube::flux::{KUSTOMIZE_GROUP, SOURCE_GROUP};
use upgauge_kube::object::{Key, group, text};
use upgauge_model::check::defaults;
use upgauge_model::plan::{Content, Files, Guard};
use upgauge_model::yaml;

use crate::{Error, Side, Upgrade, archive, guard, kinds, objects, policy};

const VERSIONS: [&str; 2] = ["from", "to"];

pub fn write(upgrade: &Upgrade, dir: &Path) -> Result<(), Error> {
    if dir.read_dir().map_or(dir.exists(), |mut entries| entries.next().is_some()) {
        return Err(Error::Input(format!(
            "--save {}: it is not an empty folder; name another",
            dir.display()
        )));
    }
    let draft = &upgrade.draft;
    let mut files = Files::new();
    let mut put = |path: String, content: Vec<u8>| drop(files.insert(path, Content(content)));
    let manifests = |objects: &[Value]| objects::stream(objects).replace("${", "$${").into_bytes();
    let mut first =
        [policy::refusing().to_vec(), objects::inert_crds(), draft.prerequisites.clone()].concat();
    first.retain(|object| object["metadata"]["name"] != crate::stubs::VARIABLES);
    put("stubs.yaml".into(), manifests(&first));
    let mut charts: Vec<Value> = Vec::new();
    for (version, side) in VERSIONS.into_iter().zip(&draft.sides) {
        put(format!("{version}/manifests.yaml"), manifests(&flattened(side)));
        for chart in &side.charts {
            let artifact = format!("{}/{}", chart.namespace, chart.name);
            let path = format!("{version}/charts/{artifact}");
            chart.files.iter().for_each(|(file, content)| put(format!("{path}/{file}"), content.0.clone()));
            charts.push(json!({"path": path, "artifact": artifact, "when": {"version": version}}));
        }
    }
    let mut flux = json!({"requeueDependency": duration::format(draft.flux.requeue_dependency), "workers": draft.flux.workers});
    flux["shards"] =
        Value::from_iter(draft.flux.shards.iter().map(|shard| (shard.name.clone(), shard.workers)));
    flux["featureGates"] = json!(draft.flux.feature_gates);
    let platform = json!({
        "upgauge": 1,
        "platform": "saved",
        "versions": VERSIONS,
        "flux": flux,
        "charts": charts,
        "manifests": ["${version}/manifests.yaml"],
    });
    put("platform.yaml".into(), yaml::to_string(&platform).into_bytes());
    put("scenario.yaml".into(), scenario(upgrade).into_bytes());
    Ok(archive::write_folder(dir, &files)?)
}

/// In an order in which each object's namespace and kind exist before it.
fn flattened(side: &Side) -> Vec<Value> {
    let mut objects = side.rendered.clone();
    objects.retain(|it| !matches!(group(it), KUSTOMIZE_GROUP | SOURCE_GROUP));
    for object in &mut objects {
        guard::admit(&Guard { time_scale: 1.0, ..Guard::default() }, object, &Value::Null);
        let key = Key::of(object);
        if let Some(spec) =
            object.get_mut("spec").and_then(Value::as_object_mut).filter(|_| key.kind == "HelmRelease")
        {
            spec.remove("chart");
            spec.insert("chartRef".into(), json!({"kind": "ExternalArtifact", "name": key.name}));
        }
    }
    objects.sort_by_key(|object| match text(object, "/kind") {
        "Namespace" | "CustomResourceDefinition" => 0,
        "HelmRelease" => 2,
        _ if kinds::is_custom(text(object, "/apiVersion")) => 3,
        _ => 1,
    });
    objects
}

fn scenario(upgrade: &Upgrade) -> String {
    let (request, faults) = (&upgrade.request, &upgrade.request.faults);
    let mut steps = vec!["apply: stubs.yaml".to_owned(), "deploy: from".to_owned()];
    if faults.stuck_imports.is_some() {
        steps.push("apply: builtin:fixtures/cdi/manifests/importer.yaml".to_owned());
        steps.push("wait: {object: DataVolume, until: {cel: has(self.status)}}".to_owned());
    }
    steps.push(format!("soak: 1s\n    as: {}", defaults::SETTLED));
    steps.extend(
        faults
            .slow_source
            .map(|delay| format!("fault: {{charts: \"*\", delay: {}}}", duration::format(delay))),
    );
    if faults.kill_controller {
        steps.push(format!("deploy: {{version: to, wait: false}}\n    as: {}", defaults::UPGRADE));
        steps.push("fault: {kill: helm-controller}".to_owned());
        steps.push("apply: {reconcile: HelmRelease}".to_owned());
    } else {
        steps.push(format!("deploy: to\n    as: {}", defaults::UPGRADE));
    }
    steps.push(format!(
        "soak: {}\n    as: {}",
        duration::format(5.0 * request.time_scale),
        defaults::CONVERGED
    ));
    let steps: String = steps.iter().map(|step| format!("  - {step}\n")).collect();
    let check = |name: &&str| {
        let since = match *name {
            "valid-run" => defaults::SETTLED,
            "quiet-afterwards" => defaults::CONVERGED,
            _ => defaults::UPGRADE,
        };
        format!("  - {{default: {name}, since: {since}}}\n")
    };
    let checks: String =
        defaults::NAMES.iter().filter(|name| **name != defaults::SECOND_RENDER).map(check).collect();
    let description = json!(upgrade.plan.spec.description.replace("${", "$${"));
    format!(
        "upgauge: 1\nname: saved-upgrade\ndescription: {description}\ntimeScale: {}\nplatform: platform.yaml\n\n\
         steps:\n{steps}\nchecks:\n{checks}",
        request.time_scale
    )
}
