//! Flux's flags and shards, from the repository's own Flux manifests or its FluxInstance.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_kube::flux::{REQUEUE_DEPENDENCY, SHARD_LABEL};
use upgauge_kube::object::{items, label, text};
use upgauge_kube::selector::glob;
use upgauge_model::plan::{Content, Files, FluxSetup, Shard};
use upgauge_model::yaml;

use super::tree::KustomizationTree;
use crate::context::Context;
use crate::objects;

const CONTROLLERS: [&str; 3] = ["helm-controller", "kustomize-controller", "source-controller"];
const CONTAINER: &str = "/spec/template/spec/containers/0";
/// helm-controller's default.
const WORKERS: u32 = 4;
/// The flags that bear on how an upgrade goes. The others are about addresses, logs and resources.
const CARRIED: [&str; 10] = [
    "--concurrent",
    "--concurrent-ssa",
    "--default-service-account",
    "--http-retry",
    "--interval-jitter-percentage",
    "--kube-api-burst",
    "--kube-api-qps",
    "--max-retry-delay",
    "--min-retry-delay",
    "--no-cross-namespace-refs",
];
/// These need a container or a cloud, or are about what upgauge takes over.
const DROPPED_GATES: [&str; 3] = ["OOMWatch", "ObjectLevelWorkloadIdentity", "ExternalArtifact"];

/// A controller's name, its image and its flags.
pub type Flags = Vec<(&'static str, String, BTreeMap<String, String>)>;

fn controller(deployment: &Value) -> Option<&'static str> {
    let image = deployment.pointer(CONTAINER).map_or("", |container| text(container, "/image"));
    CONTROLLERS
        .into_iter()
        .find(|name| deployment["kind"] == "Deployment" && glob(&format!("*flux*/{name}*"), image))
}

/// Whether `flux install` would have made it.
pub fn is_flux(object: &Value) -> bool {
    let kinds = [
        "ClusterRole",
        "ClusterRoleBinding",
        "CustomResourceDefinition",
        "Deployment",
        "NetworkPolicy",
        "ResourceQuota",
        "Service",
        "ServiceAccount",
    ];
    controller(object).is_some()
        || text(object, "/spec/group").ends_with(".toolkit.fluxcd.io")
        || label(object, "app.kubernetes.io/part-of") == Some("flux")
            && kinds.contains(&text(object, "/kind"))
}

/// Until it is bootstrapped, a repository has an empty `gotk-components.yaml` and its flags only as patches.
/// These files give the patches something to apply to, for planning alone.
pub fn outlines(files: &Files) -> Files {
    let deployment = |name: &str| {
        let container =
            json!({"name": "manager", "image": format!("fluxcd/{name}"), "args": ["--log-level=info"]});
        let labels = json!({"app.kubernetes.io/part-of": "flux"});
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"namespace": objects::FLUX_NAMESPACE, "name": name, "labels": labels},
            "spec": {"template": {"spec": {"containers": [container]}}},
        })
    };
    let outline = Content(objects::stream(&CONTROLLERS.map(deployment)).into_bytes());
    let is_empty = |content: &Content| !String::from_utf8_lossy(&content.0).contains("kind:");
    let empty =
        files.iter().filter(|(path, content)| path.ends_with("/gotk-components.yaml") && is_empty(content));
    empty.map(|(path, _)| (path.clone(), outline.clone())).collect()
}

fn parsed<'a>(args: impl Iterator<Item = &'a str>) -> BTreeMap<String, String> {
    let (mut flags, mut last) = (BTreeMap::<String, String>::new(), "");
    for arg in args {
        let (flag, value) =
            if arg.starts_with('-') { arg.split_once('=').unwrap_or((arg, "true")) } else { (last, arg) };
        let earlier = flags
            .get(flag)
            .filter(|_| flag == "--feature-gates")
            .map_or(String::new(), |it| format!("{it},"));
        flags.insert(flag.to_owned(), earlier + value);
        last = flag;
    }
    flags
}

pub fn own_flags(tree: &KustomizationTree) -> Flags {
    let mut all: Flags = Vec::new();
    for object in tree.objects() {
        if let (Some(name), Some(container)) = (controller(object), object.pointer(CONTAINER)) {
            all.push((
                name,
                text(container, "/image").to_owned(),
                parsed(items(container, "/args").iter().filter_map(Value::as_str)),
            ));
        }
        for name in CONTROLLERS.into_iter().filter(|_| object["kind"] == "FluxInstance") {
            let patches = items(object, "/spec/kustomize/patches").iter();
            let patches =
                patches.filter(|it| it["target"]["name"].as_str().is_none_or(|target| target.contains(name)));
            let documents: Vec<Value> =
                patches.flat_map(|it| yaml::documents(text(it, "/patch")).unwrap_or_default()).collect();
            let operations = documents
                .iter()
                .flat_map(|it| items(it, ""))
                .filter(|it| text(it, "/path").ends_with("/args/-"));
            let (flags, version) =
                (parsed(operations.map(|it| text(it, "/value"))), text(object, "/spec/distribution/version"));
            for shard in items(object, "/spec/sharding/shards").iter().filter_map(Value::as_str) {
                let selector = ("--watch-label-selector".to_owned(), format!("{SHARD_LABEL}={shard}"));
                all.push((name, version.to_owned(), flags.clone().into_iter().chain([selector]).collect()));
            }
            all.push((name, version.to_owned(), flags));
        }
    }
    all
}

pub fn read(context: &mut Context, tree: &KustomizationTree) -> (FluxSetup, Flags) {
    let mut setup = FluxSetup {
        source_controller: true,
        kustomize_controller: true,
        requeue_dependency: REQUEUE_DEPENDENCY,
        ..FluxSetup::default()
    };
    let own = own_flags(tree);
    for (name, _, flags) in &own {
        let is_helm = *name == "helm-controller";
        let workers = flags.get("--concurrent").and_then(|workers| workers.parse().ok());
        let selector = flags.get("--watch-label-selector").and_then(|it| it.strip_prefix(SHARD_LABEL));
        if let Some(selector) = selector.filter(|it| !it.contains("notin") && !it.contains('!')) {
            let shard = selector.trim_start_matches(" in").trim_matches([' ', '=', '(', ')']).to_owned();
            setup.shards.extend(is_helm.then(|| Shard { name: shard, workers: workers.unwrap_or(WORKERS) }));
            continue;
        }
        let carried = flags
            .iter()
            .filter(|(flag, _)| CARRIED.contains(&flag.as_str()) && !(is_helm && *flag == "--concurrent"));
        let mut args: Vec<String> = carried.map(|(flag, value)| format!("{flag}={value}")).collect();
        let gates = flags
            .get("--feature-gates")
            .into_iter()
            .flat_map(|gates| gates.split(','))
            .filter_map(|it| it.split_once('='));
        for (gate, on) in gates.filter(|(gate, _)| !DROPPED_GATES.contains(gate)) {
            match is_helm {
                true => drop(setup.feature_gates.insert(gate.to_owned(), on == "true")),
                false => args.push(format!("--feature-gates={gate}={on}")),
            }
        }
        setup.workers = workers.filter(|_| is_helm).or(setup.workers);
        let requeue = flags.get("--requeue-dependency").filter(|_| *name != "source-controller");
        setup.requeue_dependency =
            requeue.and_then(|it| duration::parse(it).ok()).unwrap_or(setup.requeue_dependency);
        setup.args.insert((*name).to_owned(), args);
    }
    let mut said = vec![format!("{} Helm workers", setup.workers.unwrap_or(WORKERS))];
    said.extend(setup.shards.iter().map(|shard| format!("shard {} with {}", shard.name, shard.workers)));
    said.extend(setup.feature_gates.iter().map(|(gate, on)| format!("{gate}={on}")));
    said.extend(
        setup
            .args
            .iter()
            .filter(|(_, args)| !args.is_empty())
            .map(|(name, args)| format!("{name} {}", args.join(" "))),
    );
    context.assume(match own.is_empty() {
        true => "Flux runs with its default flags, since the old ref has no Flux manifests".to_owned(),
        false => format!("Flux is upgauge's version, set up as in the old ref: {}", said.join(", ")),
    });
    setup.args.entry("kustomize-controller".into()).or_default().push("--no-remote-bases=true".into());
    (setup, own)
}
