//! What one case is run with, and what it says of its progress.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upgauge_cluster::{ClusterKind, Image, Tools, kind};
use upgauge_kube::object::Key;
use upgauge_model::component::Fidelity;
use upgauge_model::plan::{Action, CasePlan};
use upgauge_tools::Program;

/// Everything that one case needs, with every program installed already.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub plan: CasePlan,
    /// The case's folder.
    pub out: PathBuf,
    pub cluster: ClusterKind,
    pub kind_options: kind::Options,
    pub tools: Tools,
    /// Flux's programs for each other version that the plan names.
    pub flux_versions: BTreeMap<String, Tools>,
    pub images: Vec<Image>,
    /// The words of a command that runs this case again.
    pub command: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    /// Something has begun.
    Doing(String),
    /// What a step is still waiting for. It is repeated every second.
    Waiting(String),
    /// The cluster and Flux are up, and the busiest part of the case is over.
    Started,
}

pub type Reporter = Arc<dyn Fn(Progress) + Send + Sync>;

impl Job {
    pub(crate) fn flux_tools(&self, version: Option<&String>) -> &Tools {
        version.and_then(|version| self.flux_versions.get(version)).unwrap_or(&self.tools)
    }

    /// What the first `disarm` step gives real pods, if it has the others simulated.
    fn real(&self) -> Option<&[Key]> {
        self.plan.steps.iter().find_map(|step| match &step.action {
            Action::Guard(guard) => Some(guard.real.as_deref()),
            _ => None,
        })?
    }

    /// Whether any of the user's pods runs from its own image.
    pub(crate) fn has_real_pods(&self) -> bool {
        self.cluster == ClusterKind::Kind && self.real().is_none_or(|real| !real.is_empty())
    }

    pub(crate) fn lacks(&self) -> Option<String> {
        let helm = self.flux_tools(self.plan.flux.version.as_ref()).0.get(&Program::HelmController);
        if self.plan.needs_upstream && helm.is_some_and(|tool| tool.component.fidelity == Fidelity::StandIn) {
            Some("it needs upstream helm-controller, and this run has the stand-in".to_owned())
        } else if self.cluster == ClusterKind::Local {
            self.real()?.first().map(|key| format!("it needs kind, for the real pods of {key}"))
        } else if self.plan.needs_local {
            Some("it needs the local cluster".to_owned())
        } else {
            let reason = kind::limits::of_plan(&self.plan, &self.images)?;
            Some(upgauge_cluster::Error::NeedsLocal(reason).to_string())
        }
    }
}
