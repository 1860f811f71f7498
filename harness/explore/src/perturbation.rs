//! One way in which a run can differ from the plain one, as the steps that bring it about.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upgauge_kube::object::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// A source, a Kustomization or a release.
    Late,
    SlowRollout,
    StuckResource,
    StuckWorkload,
    NoRoom,
    NoRoomAtFirst,
    Killed,
    WebhookAway,
    SourceAway,
    AskedAgain,
    FailedBefore,
    PendingBefore,
    FullNodes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Perturbation {
    pub family: Family,
    pub subject: Key,
    /// A clause that can follow "if". No two are alike.
    pub clause: String,
    /// How likely it is to show harm, from 0 to 1. Only the order matters.
    pub likelihood: f64,
    /// The steps just before the upgrade.
    pub before: Vec<Value>,
    /// The `wait` for a write of the upgrade, which `meanwhile` follows.
    pub cue: Option<Value>,
    /// The steps beside the upgrade.
    pub meanwhile: Vec<Value>,
    /// The objects that cannot but suffer from it.
    pub touches: BTreeSet<Key>,
}

impl Perturbation {
    pub(crate) fn new(family: Family, subject: &Key, likelihood: f64, clause: String) -> Self {
        let (subject, touches) = (subject.clone(), [subject.clone()].into());
        Self { family, subject, clause, likelihood, before: vec![], cue: None, meanwhile: vec![], touches }
    }

    /// Whether it is never lifted.
    pub(crate) fn stands(&self) -> bool {
        self.family == Family::StuckResource || self.blocks()
    }

    /// Whether the upgrade is unlikely to get past it.
    pub(crate) fn blocks(&self) -> bool {
        matches!(self.family, Family::StuckWorkload | Family::NoRoom)
    }

    /// Whether another perturbation could keep its steps from coming about.
    pub(crate) fn goes_alone(&self) -> bool {
        self.blocks()
            || matches!(self.family, Family::FailedBefore | Family::PendingBefore | Family::FullNodes)
    }

    /// Perturbations of one class differ only in which object they take.
    pub(crate) fn class(&self) -> (Family, &str) {
        (self.family, &self.subject.kind)
    }
}

/// The selector of exactly this object.
pub fn selector(key: &Key) -> Value {
    let parts =
        [("group", &key.group), ("kind", &key.kind), ("namespace", &key.namespace), ("name", &key.name)];
    parts.into_iter().filter(|(_, it)| !it.is_empty()).map(|(name, it)| (name, json!(it))).collect()
}

/// The step that merges these fields into the object's `spec`.
pub fn patch_spec(key: &Key, spec: Value) -> Value {
    json!({"apply": {"patch": selector(key), "merge": {"spec": spec}}})
}

/// The selector of a workload's pods, if labels alone say which they are.
pub fn pods_of(workload: &Value) -> Option<Value> {
    let selector = &workload["spec"]["selector"];
    let labels = selector.get("matchLabels").filter(|_| selector.get("matchExpressions").is_none())?;
    Some(json!({"namespace": workload["metadata"]["namespace"], "labels": labels}))
}
