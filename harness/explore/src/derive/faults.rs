//! Faults that pass: a controller is killed at a write, a release is asked again halfway, or a server is away.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upgauge_kube::flux;
use upgauge_kube::object::{Key, items, text, view};
use upgauge_kube::origin::applied_by;
use upgauge_kube::workload::selects;

use super::{Derived, a_while, repository, soak};
use crate::cast::{Cast, is_workload};
use crate::perturbation::{Family, Perturbation, pods_of, selector};

/// A write of the upgrade, and a wait that ends at any time after it.
pub(super) struct Cue {
    clause: String,
    pub wait: Value,
}

pub fn add(cast: &Cast, derived: &mut Derived) {
    let mut controllers: BTreeSet<&Key> = BTreeSet::new();
    for release in cast.releases() {
        let Some(controller) = controller_of(cast, release) else {
            continue;
        };
        controllers.insert(controller);
        let is_its = |key: &&Key| is_workload(key) && applied_by(cast.state(key)).as_ref() == Some(release);
        let written = cast.moved.iter().filter(is_its).find_map(|key| changed(cast, key));
        let begun = begun(cast, release);
        for (cue, likelihood) in [(&begun, 0.45), (&written, 0.35)] {
            derived
                .perturbations
                .extend(cue.iter().map(|cue| kill(controller, cue, likelihood, cast.above(release))));
        }
        derived.perturbations.extend(begun.map(|cue| {
            let clause = format!("{release} is asked to upgrade again {}", cue.clause);
            Perturbation {
                cue: Some(cue.wait),
                meanwhile: vec![
                    json!({"apply": {"reconcile": selector(release), "force": true, "wait": false}}),
                ],
                touches: cast.above(release),
                ..Perturbation::new(Family::AskedAgain, release, 0.25, clause)
            }
        }));
    }
    for controller in deployments(cast).filter(|key| !controllers.contains(key)) {
        let account = text(cast.state(controller), "/spec/template/spec/serviceAccountName");
        let user = format!("system:serviceaccount:{}:{account}", controller.namespace);
        let own = cast.writes.iter().filter(|(write, _)| write.user == user && write.subresource.is_empty());
        // The first by name is the same in every run, which the first in time is not.
        let written: BTreeSet<&Key> = own.map(|(_, key)| key).collect();
        let is_helm = cast.result.workers.contains_key(&controller.name);
        if let Some(cue) = written.into_iter().find_map(|key| changed(cast, key)).filter(|_| !is_helm) {
            derived.perturbations.push(kill(controller, &cue, 0.5, cast.above(controller)));
        }
    }
    derived
        .perturbations
        .extend(webhook_services(cast).iter().filter_map(|service| webhook_away(cast, service)));
}

pub fn add_sources(cast: &Cast, derived: &mut Derived) {
    for key in &cast.moved {
        let fault = match repository(cast.state(key)) {
            Some(name) => json!({"git": name, "status": 503}),
            None if key.kind == "ExternalArtifact" => {
                json!({"charts": format!("{}/{}", key.namespace, key.name), "status": 503})
            }
            None => continue,
        };
        let readers = cast.moved.iter().filter(|it| flux::source(cast.state(it)).as_ref() == Some(key));
        let mut touches: BTreeSet<Key> = readers.flat_map(|it| cast.above(it)).collect();
        if touches.is_empty() {
            continue;
        }
        let length = a_while(cast, touches.clone(), 1.0);
        touches.insert(key.clone());
        derived.perturbations.push(Perturbation {
            before: vec![json!({"fault": fault})],
            meanwhile: vec![soak(&length), json!({"fault": "undo"})],
            touches,
            ..Perturbation::new(
                Family::SourceAway,
                key,
                0.3,
                format!("the server of {key} is away for {length}"),
            )
        });
    }
}

fn deployments<'a>(cast: &'a Cast) -> impl Iterator<Item = &'a Key> {
    cast.before.keys().filter(|key| key.kind == "Deployment" && cast.after.contains_key(key))
}

/// The Deployment of the release's helm-controller.
pub(super) fn controller_of<'a>(cast: &'a Cast, release: &Key) -> Option<&'a Key> {
    deployments(cast).find(|key| Some(key.name.as_str()) == cast.controller(release))
}

/// Helm stores a pending revision before it changes anything else.
pub(super) fn begun(cast: &Cast, release: &Key) -> Option<Cue> {
    let last = &cast.old(release)["status"]["history"][0];
    let name = format!("sh.helm.release.v1.{}.v{}", last["name"].as_str()?, last["version"].as_u64()? + 1);
    let secret = Key::new("", "Secret", text(cast.state(release), "/status/storageNamespace"), &name);
    let wait = json!({"object": selector(&secret), "until": {}});
    cast.after
        .contains_key(&secret)
        .then(|| Cue { clause: format!("once Helm has begun on {release}"), wait })
}

fn changed(cast: &Cast, key: &Key) -> Option<Cue> {
    let generation = |state: &Value| state["metadata"]["generation"].as_u64();
    let old = generation(cast.old(key)).filter(|old| generation(cast.state(key)) > Some(*old))?;
    let wait =
        json!({"object": selector(key), "until": {"cel": format!("self.metadata.generation > {old}")}});
    Some(Cue { clause: format!("once {key} has been changed"), wait })
}

fn kill(controller: &Key, cue: &Cue, likelihood: f64, touches: BTreeSet<Key>) -> Perturbation {
    let clause = format!("{} is killed {}", controller.name, cue.clause);
    Perturbation {
        cue: Some(cue.wait.clone()),
        meanwhile: vec![json!({"fault": {"kill": format!("{}/{}", controller.namespace, controller.name)}})],
        touches,
        ..Perturbation::new(Family::Killed, controller, likelihood, clause)
    }
}

/// The Services without which the API server refuses some write.
fn webhook_services(cast: &Cast) -> BTreeSet<Key> {
    let configurations = cast.before.iter().filter(|(key, _)| key.kind.ends_with("WebhookConfiguration"));
    let webhooks = configurations.flat_map(|(_, it)| items(it, "/webhooks"));
    let services =
        webhooks.filter(|it| it["failurePolicy"] == "Fail").map(|it| &it["clientConfig"]["service"]);
    services.map(|it| Key::new("", "Service", text(it, "/namespace"), text(it, "/name"))).collect()
}

fn webhook_away(cast: &Cast, service: &Key) -> Option<Perturbation> {
    let labels = json!({"matchLabels": cast.old(service)["spec"].get("selector")?});
    let serves = |(key, it): &(&Key, &&Value)| {
        is_workload(key)
            && key.namespace == service.namespace
            && selects(&view(&labels), &it["spec"]["template"])
    };
    let (key, workload) = cast.before.iter().find(serves)?;
    let (pods, length) = (pods_of(workload)?, a_while(cast, cast.above(key), 2.0));
    let mut existing = pods.clone();
    existing["kind"] = "Pod".into();
    let clause = format!("the webhook behind {service} is away for {length}");
    Some(Perturbation {
        before: vec![
            json!({"simulate": {"pods": pods, "readyAfter": length}}),
            json!({"apply": {"delete": existing, "wait": false}}),
        ],
        touches: cast.above(key).into_iter().chain([service.clone()]).collect(),
        ..Perturbation::new(Family::WebhookAway, service, 0.6, clause)
    })
}
