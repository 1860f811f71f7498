//! How Flux is installed. A platform, a scenario and a `deploy` step each change what came before.

use upgauge_kube::flux::REQUEUE_DEPENDENCY;

use super::reader::{Reader, all};
use super::{fields, grammar, scalar, time};
use crate::plan::{FluxSetup, Shard};
use crate::problem::Read;
use crate::yaml::Node;

const CONTROLLERS: &[&str] = &["helm-controller", "source-controller", "kustomize-controller"];

pub fn defaults(r: &Reader) -> FluxSetup {
    FluxSetup { requeue_dependency: REQUEUE_DEPENDENCY / r.scale, ..FluxSetup::default() }
}

/// Maps are merged key by key, and `null` takes a key out.
pub fn merge(r: &Reader, node: &Node, setup: &mut FluxSetup) -> Read<()> {
    let fields = fields::of(r, node, &grammar::FLUX)?;
    let workers = |r: &Reader, node: &Node| scalar::integer(r, node, 1..=1000);
    setup.version = fields.optional("version", version).or(setup.version.take());
    setup.workers = fields.optional("workers", workers).or(setup.workers);
    setup.requeue_dependency =
        fields.optional("requeueDependency", time::period).unwrap_or(setup.requeue_dependency);
    setup.sealed = fields.optional("offline", scalar::boolean).unwrap_or(setup.sealed);
    let controllers =
        |r, node: &Node| all(node.one_or_more().iter().map(|n| scalar::word(r, n, grammar::CONTROLLERS)));
    if let Some(controllers) = fields.optional("controllers", controllers) {
        setup.source_controller = controllers.contains(&"source");
        setup.kustomize_controller = controllers.contains(&"kustomize");
    }

    let entries = |key| fields.optional(key, Reader::map).unwrap_or_default();
    for (name, count) in entries("shards") {
        setup.shards.retain(|shard| shard.name != name.key());
        if !count.is_null()
            && let (Ok(name), Ok(workers)) = (scalar::kubernetes_name(r, name), workers(r, count))
        {
            setup.shards.push(Shard { name, workers });
        }
    }
    setup.shards.sort_by(|a, b| a.name.cmp(&b.name));
    for (name, on) in entries("featureGates") {
        setup.feature_gates.remove(name.key());
        if !name.key().chars().all(|c| c.is_ascii_alphanumeric()) {
            r.mismatch(name, "the name of a feature gate");
        } else if !on.is_null() {
            setup.feature_gates.extend(scalar::boolean(r, on).map(|on| (name.key().to_owned(), on)));
        }
    }
    for (name, flags) in entries("args") {
        let full = CONTROLLERS.iter().copied().find(|full| full.strip_suffix("-controller") == name.text());
        let Ok(name) = full.map_or_else(|| scalar::word(r, name, CONTROLLERS), Ok) else { continue };
        setup.args.remove(name);
        if !flags.is_null() {
            let flags = all(flags.one_or_more().iter().map(|flag| scalar::text(r, flag)));
            setup.args.extend(flags.map(|flags| (name.to_owned(), flags)));
        }
    }
    Ok(())
}

fn version(r: &Reader, node: &Node) -> Read<String> {
    let text = scalar::text(r, node)?;
    let version = text.strip_prefix('v').unwrap_or(&text);
    let numbers: Vec<_> = version.split('.').map(str::parse::<u32>).collect();
    match numbers[..] {
        [Ok(_), Ok(_), Ok(_)] => Ok(version.to_owned()),
        _ => Err(r.mismatch(node, "a version of Flux such as 2.8.8")),
    }
}
