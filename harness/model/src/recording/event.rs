//! The entries of a recording. A line is `{"t": 1.5, "<kind of event>": {…}}`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_kube::object::Key;

use super::foregone::Foregone;
use super::values::ReleaseValues;
use crate::Seconds;
use crate::check::CaseSpec;
use crate::component::Component;
use crate::plan::Assumption;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When the recorder learnt of it, on a monotonic clock that starts with the case.
    pub t: Seconds,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Header(Box<Header>),
    Component(Component),
    /// The run differs from the user's own cluster in this way.
    Assumed(Assumption),
    /// A container runs as a process, with these flags and variables changed.
    Override {
        pod: String,
        image: String,
        flags: BTreeMap<String, Option<String>>,
        env: BTreeMap<String, String>,
    },
    StepStarted {
        index: usize,
        title: String,
    },
    StepFinished {
        index: usize,
    },
    Moment {
        name: String,
    },
    /// A `deploy` has applied a version. `changed` is false if the cluster had all of it already.
    Deployed {
        version: String,
        changed: bool,
    },
    /// Every object of this kind has been listed, and is watched from here on. `resource` is the plural
    /// that the audit log uses.
    Watching {
        group: String,
        kind: String,
        resource: String,
    },
    /// A new state of an object. Secret values, Helm values and literal environment values are digests.
    /// Of Helm's storage Secrets, only the metadata is kept.
    Object(Value),
    /// The last state of an object that is gone.
    Deleted(Value),
    /// A helm-controller process is observed from its start. `process` is new for every restart, and
    /// `controller` is the name of its Deployment.
    ProcessStarted {
        process: String,
        controller: String,
    },
    ProcessEnded {
        process: String,
    },
    Log(LogLine),
    Scrape(Scrape),
    Audit(AuditWrite),
    /// The CRDs in the `crds` folders of the chart that the source of `namespace/name` has now, or why
    /// that chart could not be read.
    ChartCrds {
        release: String,
        crds: Vec<ChartCrd>,
        error: Option<String>,
    },
    /// The entries so far are those of an earlier run, and the cluster goes on from its snapshot of this time.
    Restored {
        taken_at: String,
    },
    FreshInstall(FreshInstall),
    Foregone(Foregone),
    /// The pods of these HelmReleases and Kustomizations are real, though the kubelet of the others is simulated.
    RealPods(Vec<Key>),
    /// Of each release with values whose chart is new since the last such entry, what that chart ignores.
    Values(Vec<ReleaseValues>),
    /// The source was not observed from `from` until this entry.
    Gap {
        source: Source,
        from: Seconds,
        reason: String,
    },
    /// A probe of the machine that has just ended took this many times as long as on an idle one.
    Slow {
        slowdown: f64,
    },
    End(Ending),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub format: u32,
    /// The version that recorded it.
    pub upgauge: String,
    /// RFC 3339.
    pub started_at: String,
    /// `local` or `kind`.
    pub cluster: String,
    /// The words of a command that runs this case again.
    pub command: Vec<String>,
    pub spec: CaseSpec,
}

/// What a second cluster came to, on which a ref was installed with nothing before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FreshInstall {
    /// Flux's objects, those that it applied, hooks, and pods that are not ready.
    ///
    pub objects: Vec<Value>,
    /// Why a step failed there.
    pub error: Option<String>,
    /// Why there was no second cluster.
    pub skipped: Option<String>,
}

/// A CRD as a chart ships it and as the cluster has it. Both are redacted alike, so they can be compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChartCrd {
    pub name: String,
    /// It is in a subchart that values can switch off.
    pub optional: bool,
    /// The chart's `spec`, with the API server's defaults if there is a live one and nothing was refused.
    pub shipped: Value,
    /// The cluster's `spec`.
    pub live: Option<Value>,
    /// Why the API server would not take the chart's in place of the live one.
    pub refused: Option<String>,
}

/// A line that a helm-controller logged about one HelmRelease.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogLine {
    pub process: String,
    /// The line's own timestamp, on the recording's clock.
    pub at: Seconds,
    /// `namespace/name`.
    pub release: String,
    /// The `reconcileID`, which the lines of one hold share.
    pub reconcile: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// A field of the release that the controller says it cannot honour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsupported_field: Option<String>,
}

/// One reading of a helm-controller's metrics, taken between `asked` and the entry's `t`. Gauges and
/// histograms are not read at one instant, so they can be one reconcile apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scrape {
    pub process: String,
    pub asked: Seconds,
    pub active_workers: u32,
    pub max_workers: u32,
    pub queue_depth: u32,
    /// The totals that differ from the previous scrape's, by `namespace/name`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reconciles: BTreeMap<String, Reconciles>,
}

/// A release's `gotk_reconcile_duration_seconds` since the process started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reconciles {
    pub count: u64,
    pub sum: Seconds,
}

/// A write in the audit log. The log may hold one twice, with the same `id`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditWrite {
    pub id: String,
    /// When the API server finished it, on the recording's clock.
    pub at: Seconds,
    pub user: String,
    pub verb: String,
    pub group: String,
    pub resource: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub code: u16,
    /// The resourceVersion that an update was based on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub based_on: Option<String>,
    /// The resourceVersion in the response. Unknown for Secrets, whose bodies are never logged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resulted_in: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Watch {
        group: String,
        kind: String,
    },
    Metrics {
        process: String,
    },
    Logs {
        process: String,
    },
    Audit,
    /// The recorder itself did not run: it was paused, or the machine was starved.
    Recorder,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    /// Every step ran.
    Completed,
    /// The case needs what this run lacks, and did not start.
    Skipped(String),
    /// A step failed or missed its deadline. What was recorded can fail a check, but cannot pass one.
    StepFailed(String),
    /// The harness or its environment broke.
    Broke(String),
    Interrupted,
}
