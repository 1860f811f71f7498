//! What a live cluster's next upgrade would do to helm-controller's workers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Seconds;
use crate::result::Exit;

pub const FORMAT: u32 = 1;

/// An API group and a kind.
pub type Kind = (String, String);
/// The objects of each kind, or why they could not be listed.
pub type Listed = BTreeMap<Kind, Result<Vec<Value>, String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub format: u32,
    /// How many HelmReleases there are.
    pub examined: usize,
    /// Those with an object that Flux would not find ready.
    pub releases: Vec<Release>,
    pub shards: Vec<Shard>,
    pub unknown: Vec<Unknown>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    /// `namespace/name`.
    pub release: String,
    pub shard: String,
    pub outlook: Outlook,
    pub objects: Vec<Obstacle>,
    pub timeout: Seconds,
    /// What follows a failed attempt, in words.
    pub retry: String,
    /// The share of one worker that it takes for good, if it holds one and retries at a fixed interval.
    pub duty_cycle: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outlook {
    HoldsNow,
    WouldHold,
    /// An object has failed for good, which ends the wait at once.
    FailsEarly,
    /// It takes no worker until it is resumed.
    Suspended,
}

impl Outlook {
    pub fn takes_worker(self) -> bool {
        matches!(self, Self::HoldsNow | Self::WouldHold)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    pub object: String,
    /// Why Flux would not find it ready.
    pub why: String,
    /// What the object itself says has gone wrong.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shard {
    /// The `namespace/name` of its Deployment.
    pub name: String,
    pub selector: String,
    pub workers: usize,
    pub releases: usize,
    /// The releases that hold a worker, or would.
    pub spoken_for: usize,
    /// The other releases of which that is not known.
    pub unknown: usize,
    /// How many more stuck releases would still leave one worker free, if every unknown one is stuck too.
    pub room: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unknown {
    pub subject: String,
    pub why: String,
}

impl Forecast {
    pub fn holders(&self) -> impl Iterator<Item = &Release> {
        self.releases.iter().filter(|release| release.outlook.takes_worker())
    }

    pub fn exit(&self) -> Exit {
        match (self.holders().next(), self.unknown.first()) {
            (Some(_), _) => Exit::Failed,
            (None, Some(_)) => Exit::Inconclusive,
            (None, None) => Exit::AsExpected,
        }
    }
}
