//! A case as it is run: every file read, every parameter set and every time scaled.

mod image;
mod step;
mod upgrade;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::image::{Executable, ImageMapping, Overrides};
pub use self::step::{
    Action, Artifact, Commit, Content, Deploy, Fault, Files, PodBehaviour, Response, Simulation, SourceKind,
    Step,
};
pub use self::upgrade::{Assumption, Guard, NO_ROUTE, Phase, Redirect, Serve, Settle, Topic};
use crate::Seconds;
use crate::check::CaseSpec;
use crate::component::Component;

/// The base URL of the import origin. It is known only once the cluster is up, so the runner replaces this
/// text wherever it stands in a step.
pub const ORIGIN_URL: &str = "${url:origin}";
/// Likewise for the git server: a repository is at `${url:git}/NAME`.
pub const GIT_URL: &str = "${url:git}";
/// A served folder whose name starts with this is answered for as an S3 bucket.
pub const BUCKET_PREFIX: &str = "bucket-";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CasePlan {
    pub spec: CaseSpec,
    pub flux: FluxSetup,
    /// The first mapping that fits an image is used.
    pub images: Vec<ImageMapping>,
    /// What the platform says of itself.
    pub components: Vec<Component>,
    /// The case is skipped on the stand-in.
    pub needs_upstream: bool,
    /// The case is skipped on kind.
    pub needs_local: bool,
    /// The cluster has exactly this many. Without it, one is added whenever a pod has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u32>,
    pub steps: Vec<Step>,
}

/// How Flux is installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FluxSetup {
    /// The run's own version when unset.
    pub version: Option<String>,
    pub source_controller: bool,
    pub kustomize_controller: bool,
    /// Of the main helm-controller; Flux's default when unset.
    pub workers: Option<u32>,
    /// Each runs as `helm-controller-NAME`, for releases labelled `sharding.fluxcd.io/key: NAME`.
    pub shards: Vec<Shard>,
    /// Of every helm-controller. `ExternalArtifact` is on unless it is switched off here.
    pub feature_gates: BTreeMap<String, bool>,
    /// Of helm- and kustomize-controller.
    pub requeue_dependency: Seconds,
    /// More flags, by controller name. A shard gets those of `helm-controller`.
    pub args: BTreeMap<String, Vec<String>>,
    /// Controllers that run as processes get [`NO_ROUTE`].
    #[serde(default)]
    pub sealed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub name: String,
    pub workers: u32,
}

/// `OUT/plan.json`: the cases of all shards of a run, so that a missing one is noticed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunPlan {
    pub format: u32,
    /// `local` or `kind`.
    pub cluster: String,
    /// The shard that wrote this folder, counted from 1.
    pub shard: u32,
    pub shards: u32,
    pub cases: Vec<PlannedCase>,
}

impl RunPlan {
    pub const FORMAT: u32 = 1;
    pub const FILE: &str = "plan.json";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedCase {
    pub scenario: String,
    pub case: String,
    pub shard: u32,
    pub control: bool,
    pub parameters: BTreeMap<String, String>,
}
