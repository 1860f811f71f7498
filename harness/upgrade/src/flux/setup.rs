//! Flux's flags and shards, from the repository's own Flux manifests or its FluxInstance.

use std::collections::BTreeMap;

use serde_json::Value;
use upgauge_kube::duration;
use upgauge_kube::flux::{REQUEUE_DEPENDENCY, SHARD_LABEL};
use upgauge_kube::object::items;
use upgauge_model::plan::{FluxSetup, Shard};

use super::render::Builder;
use super::tree::KustomizationTree;
use super::{instance, own, version};
use crate::context::Context;
use crate::draft::NewFlux;
use crate::error::Error;

const STRICT: &str = "--feature-gates=StrictPostBuildSubstitutions";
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

/// Each controller's name and flags.
type Flags = Vec<(&'static str, BTreeMap<String, String>)>;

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

fn own_flags(context: &mut Context, builder: &mut Builder, tree: &KustomizationTree) -> Result<Flags, Error> {
    let mut deployments: Vec<Value> = Vec::new();
    for instance in tree.instances() {
        match instance::deployments(builder, instance)? {
            Ok(made) => deployments.extend(made),
            Err(error) => context.assume(format!(
                "the FluxInstance at {} sets no flag, since its patches fail: {error}",
                tree.version
            )),
        }
    }
    let flags = |it: &Value| {
        let args = items(it.pointer(own::CONTAINER)?, "/args").iter().filter_map(Value::as_str);
        Some((own::controller(it)?, parsed(args)))
    };
    Ok(tree.own_flux().chain(&deployments).filter_map(flags).collect())
}

/// Whether the refs write Flux's version, its controllers or a FluxInstance differently.
pub fn differs([old, new]: &[KustomizationTree; 2]) -> bool {
    let controllers = |tree| KustomizationTree::own_flux(tree).filter(|it| own::controller(it).is_some());
    old.instances() != new.instances() || controllers(old).ne(controllers(new))
}

/// With the CRDs that are to replace those of the Flux that runs.
type Installation = (FluxSetup, Vec<Value>);

/// The old ref's Flux, and the new ref's if that would run otherwise.
pub fn read(
    context: &mut Context,
    builder: &mut Builder,
    trees: &[KustomizationTree; 2],
) -> Result<(Installation, Option<NewFlux>), Error> {
    let mut old = of_ref(context, builder, &trees[0], "the old ref")?;
    // A ref that does not build, or has lost its Flux, changes no controller that runs.
    if !differs(trees) || version::written(&trees[1]).is_none() {
        return Ok((old, None));
    }
    let new = of_ref(context, builder, &trees[1], "the new ref")?;
    if new == old {
        if trees.each_ref().map(version::written).windows(2).any(|it| it[0] != it[1]) {
            context.assume(
                "the new ref changes Flux's version, which is not tested: the same programs run for both"
                    .to_owned(),
            );
        }
        return Ok((old, None));
    }
    context
        .assume("Flux is changed first, so that its new controllers take the rest of the new ref".to_owned());
    let (mut setup, crds) = new;
    if setup.version != old.0.version {
        let own = version::own_version(builder)?.to_string();
        for version in [&mut setup.version, &mut old.0.version] {
            version.get_or_insert(own.clone());
        }
    }
    if setup.workers != old.0.workers {
        for workers in [&mut setup.workers, &mut old.0.workers] {
            workers.get_or_insert(WORKERS);
        }
    }
    Ok((old, Some(NewFlux { setup, crds })))
}

/// `side` is what the report calls the ref.
fn of_ref(
    context: &mut Context,
    builder: &mut Builder,
    tree: &KustomizationTree,
    side: &str,
) -> Result<Installation, Error> {
    let choice = version::choose(context, builder, tree, side)?;
    let own = own_flags(context, builder, tree)?;
    let mut setup = FluxSetup { version: choice.version, ..from_flags(context, &own, side) };
    // These defaults depend on the version, and the controller that runs may be of another.
    if choice.has_helm_3 {
        setup.feature_gates.entry("UseHelm3Defaults".to_owned()).or_insert(true);
    }
    let args = setup.args.entry("kustomize-controller".into()).or_default();
    if !args.iter().any(|arg| arg.starts_with(STRICT)) {
        args.extend(choice.strict.map(|on| format!("{STRICT}={on}")));
    }
    args.push("--no-remote-bases=true".into());
    Ok((setup, choice.crds))
}

fn from_flags(context: &mut Context, own: &Flags, side: &str) -> FluxSetup {
    let mut setup = FluxSetup {
        source_controller: true,
        kustomize_controller: true,
        requeue_dependency: REQUEUE_DEPENDENCY,
        ..FluxSetup::default()
    };
    for (name, flags) in own {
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
        true => format!("Flux runs with its default flags, since {side} has no Flux manifests"),
        false => format!("Flux is set up as in {side}: {}", said.join(", ")),
    });
    setup
}
