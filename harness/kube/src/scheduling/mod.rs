//! What a pod asks of a node. kube-scheduler places pods; this says which node would help one that it cannot place.

mod constraints;
mod node;
mod placement;
mod volumes;

pub use self::constraints::{Exclusion, accepts, exclusion, is_tied, workload};
pub use self::node::{Shape, amount};
pub use self::placement::{Cluster, Remedy, is_live};
pub use self::volumes::{PROVISIONER, claims, is_attached_to_one_node};

/// On kind, where only some pods are real: the label of each node, and the selector of each pod, that says which.
pub const PODS_LABEL: &str = "upgauge.invalid/pods";
pub const REAL: &str = "real";
pub const SIMULATED: &str = "simulated";
