//! The things that a case does to its cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use upgauge_kube::selector::Selector;

use super::{FluxSetup, Guard, Serve, Settle};
use crate::Seconds;
use crate::check::Subject;
use crate::predicate::Predicate;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// One line for progress and reports, such as `deploy 1.2.0`.
    pub title: String,
    /// Names two moments: `NAME`, the step's start (the end, for a `wait`), and `NAME.done`, its end.
    pub moment: Option<String>,
    pub deadline: Seconds,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Deploy(Deploy),
    /// Installs Flux again. With `wait`, until its Deployments have rolled out.
    DeployFlux {
        setup: FluxSetup,
        wait: bool,
    },
    /// Server-side apply, in order. With `wait`, until each Flux object, workload and CRD is ready.
    Create {
        objects: Vec<Value>,
        wait: bool,
    },
    /// A JSON merge patch to every selected object; a `status` in it goes to the status subresource.
    Patch {
        objects: Selector,
        patch: Value,
    },
    /// Deletes the selected objects and, with `wait`, waits until they are gone.
    Delete {
        objects: Selector,
        wait: bool,
    },
    /// Asks Flux to reconcile the selected objects and, with `wait`, waits until it has handled that.
    Reconcile {
        objects: Selector,
        force: bool,
        wait: bool,
    },
    Publish(Vec<Artifact>),
    Commit(Commit),
    Simulate(Simulation),
    Fault(Fault),
    /// Until at least `count` objects are selected and the predicate is true of all selected.
    Wait {
        subject: Subject,
        until: Predicate,
        count: usize,
    },
    Soak(Seconds),
    Guard(Box<Guard>),
    Serve(Serve),
    Settle(Settle),
    /// Performs these steps on a second, new cluster, and records an `Event::FreshInstall` of it.
    FreshInstall(Vec<Step>),
    /// Starts these steps beside those that follow. A `Settle`, and the end of the case, wait for them first.
    Meanwhile(Vec<Step>),
    /// Records an `Event::ChartCrds` for every HelmRelease, from the chart that its source has now. It
    /// changes nothing in the cluster.
    RecordCrds,
    /// Records an `Event::Values` of the releases whose chart is new since the last such step. It renders with the
    /// `helm` program, and changes nothing in the cluster.
    RecordValues,
    /// The user's command, which is not given to a shell.
    Exec {
        command: Vec<String>,
        dir: Option<PathBuf>,
    },
}

/// One version of the platform: its artifacts are published, then its objects are applied in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deploy {
    pub version: String,
    pub artifacts: Vec<Artifact>,
    pub objects: Vec<Value>,
    /// Until the objects, and the workloads of the releases among them, are ready.
    pub wait: bool,
}

/// A chart that upgauge packs, serves and announces as an ExternalArtifact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub namespace: String,
    pub name: String,
    /// By path below the chart's folder.
    pub files: Files,
}

impl Artifact {
    /// A HelmRelease of this chart, under the same name and with Flux's defaults.
    pub fn release(&self) -> Value {
        serde_json::json!({
            "apiVersion": "helm.toolkit.fluxcd.io/v2",
            "kind": "HelmRelease",
            "metadata": {"namespace": self.namespace, "name": self.name},
            "spec": {"interval": "1h", "chartRef": {"kind": "ExternalArtifact", "name": self.name}},
        })
    }
}

/// A commit on `main` of a served repository, which the first one creates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub repository: String,
    pub write: Files,
    pub remove: Vec<String>,
    pub tag: Option<String>,
}

pub type Files = BTreeMap<String, Content>;

/// The bytes of a file; base64 in JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content(pub Vec<u8>);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A standing rule. Where several select one thing, the latest counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Simulation {
    /// For pods created from now on and, with `existing`, for those that are there. A Job's outcome is a
    /// rule for its pods.
    Pods { pods: Selector, behaviour: PodBehaviour, existing: bool },
    /// Merged into the status of the selected objects, present and future, `after` they are first seen.
    Status { objects: Selector, status: Value, after: Seconds },
    /// The Service admits every request while it has a ready pod, and refuses connections otherwise.
    Webhook { namespace: String, service: String },
    /// What the import origin answers for paths that fit this pattern. Other paths get a 404.
    Origin { path: String, response: Response },
    /// Every cert-manager Certificate gets its Secret, and whatever asks for its authority gets that.
    Certificates,
}

/// Without a rule, a Job's pod succeeds at once and any other pod is ready at once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PodBehaviour {
    /// Runs, and is ready after this long. With 0, a Job's pod that never ends.
    ReadyAfter(Seconds),
    /// Exits with an error again and again.
    Crash,
    /// Ends in the phase `Failed` after this long.
    FailAfter(Seconds),
    /// Ends in the phase `Succeeded` after this long.
    SucceedAfter(Seconds),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Response {
    /// This HTTP status, or the usual answer when unset, after a delay.
    Answer { status: Option<u16>, delay: Seconds },
    /// Accepts the request and never answers.
    Hang,
}

/// A controller is named by a selector of Deployments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fault {
    /// Ends its pods with no grace. The Deployment replaces them.
    Kill(Selector),
    /// Scales it to zero, until `Undo`.
    Stop(Selector),
    /// Freezes its processes, until `Undo`.
    Pause(Selector),
    /// Changes what a server answers for the artifacts or repositories whose name fits, until `Undo`.
    Source { kind: SourceKind, name: String, response: Response },
    /// Ends every fault that stands.
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SourceKind {
    Charts,
    Git,
}
