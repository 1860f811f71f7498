//! Which program stands behind a container image.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use upgauge_kube::selector::glob;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageMapping {
    /// `NAME` for every tag, or `NAME:TAG` for one version; `*` stands for anything.
    pub image: String,
    pub executable: Executable,
    pub overrides: Overrides,
}

impl ImageMapping {
    pub fn matches(&self, image: &str) -> bool {
        let tagged = image.split_once('@').map_or(image, |(tagged, _)| tagged);
        let name =
            tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(tagged, |(name, _)| name);
        [image, tagged, name].iter().any(|candidate| glob(&self.image, candidate))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Executable {
    /// One of the fixtures inside upgauge, by name.
    Fixture(String),
    /// An absolute path.
    Path(PathBuf),
    /// A command that is run once, in `dir`, before any cluster starts, and leaves the program at `output`.
    Build { command: Vec<String>, dir: PathBuf, output: PathBuf },
}

/// What must differ when a container runs as a process on the `local` cluster.
///
/// A value may hold `{port:NAME}`, a free loopback port that stands for the container port of that name or
/// number; `{volume:/PATH}`, the folder of the volume mounted there; and `{service:NAMESPACE/NAME:PORT}`, a
/// loopback `host:port` that leads to that Service. `{file:kubeconfig}` is the path of the pod's kubeconfig.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    /// Flags, with their dashes, to set as `FLAG=VALUE`, or to drop.
    pub flags: BTreeMap<String, Option<String>>,
    pub env: BTreeMap<String, String>,
    /// It gets a network of its own, where it keeps its container's ports and reaches only the API server.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub isolated: bool,
}
