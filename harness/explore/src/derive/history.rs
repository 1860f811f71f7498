//! Prior state: the last Helm action of a release has failed, or was cut short.
//!
//! The release is suspended from then until its new inputs are there, or it would recover before the upgrade.

use serde_json::{Value, json};
use upgauge_kube::flux::{self, HELM_GROUP};
use upgauge_kube::object::Key;
use upgauge_kube::origin::applied_by;

use super::faults::{begun, controller_of};
use super::state::waits;
use super::{Derived, a_while, soak};
use crate::cast::Cast;
use crate::perturbation::{Family, Perturbation, patch_spec, pods_of, selector};

/// No object may have a label with a space in its value, so the API server refuses all that Helm writes.
const SPOILER: (&str, &str) = ("upgauge.invalid/spoilt", "no such value");

pub fn add(cast: &Cast, derived: &mut Derived) {
    for release in cast.releases().filter(|it| it.group == HELM_GROUP && !flux::is_suspended(cast.old(it))) {
        let prior = |family, what: &str, before: Vec<Value>| {
            let length = a_while(cast, cast.above(release).into_iter().filter(|it| it != release), 1.0);
            Perturbation {
                before,
                meanwhile: vec![soak(&length), patch_spec(release, json!({"suspend": null}))],
                touches: cast.above(release),
                ..Perturbation::new(family, release, 0.3, format!("the last Helm action of {release} {what}"))
            }
        };
        derived
            .perturbations
            .extend(failing(cast, release).map(|steps| prior(Family::FailedBefore, "has failed", steps)));
        derived.perturbations.extend(
            cutting_short(cast, release).map(|steps| prior(Family::PendingBefore, "is still pending", steps)),
        );
    }
}

/// A release with a remediation does not stay failed.
fn failing(cast: &Cast, release: &Key) -> Option<Vec<Value>> {
    let (spec, (label, value)) = (&cast.old(release)["spec"], SPOILER);
    let failed = json!({"cel": "self.status.history[0].status == 'failed'"});
    let is_plain = ["remediation", "strategy"].iter().all(|it| spec["upgrade"][it].is_null())
        && spec["commonMetadata"].is_null();
    is_plain.then(|| {
        vec![
            patch_spec(release, json!({"commonMetadata": {"labels": {label: value}}})),
            json!({"wait": {"object": selector(release), "until": failed}, "deadline": "1s"}),
            patch_spec(release, json!({"suspend": true, "commonMetadata": null})),
        ]
    })
}

/// Crashing pods keep a forced upgrade waiting until its controller is killed.
fn cutting_short(cast: &Cast, release: &Key) -> Option<Vec<Value>> {
    let is_awaited = |(key, it): &(&Key, &&Value)| {
        key.kind == "Deployment"
            && it["status"]["availableReplicas"].is_number()
            && applied_by(it).as_ref() == Some(release)
            && waits(cast.old(release), key)
    };
    let (key, deployment) = cast.before.iter().find(is_awaited)?;
    let (pods, controller) = (pods_of(deployment)?, controller_of(cast, release)?);
    let until =
        |cel: &str| json!({"wait": {"object": selector(key), "until": {"cel": cel}}, "deadline": "1s"});
    Some(vec![
        json!({"simulate": {"pods": pods, "crash": true, "existing": true}}),
        until("!has(self.status.availableReplicas)"),
        json!({"apply": {"reconcile": selector(release), "force": true, "wait": false}}),
        json!({"wait": begun(cast, release)?.wait, "deadline": "1s"}),
        patch_spec(release, json!({"suspend": true})),
        json!({"fault": {"kill": format!("{}/{}", controller.namespace, controller.name)}}),
        json!({"simulate": {"pods": pods, "readyAfter": "0s", "existing": true}}),
        until("has(self.status.availableReplicas) && self.status.availableReplicas == self.spec.replicas"),
    ])
}
