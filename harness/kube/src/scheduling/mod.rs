//! What a pod asks of a node. kube-scheduler places pods; this says which node would help one that it cannot place.

mod constraints;
mod node;
mod placement;
mod volumes;

pub use self::constraints::{Exclusion, accepts, exclusion, is_tied, workload};
pub use self::node::{Shape, amount};
pub use self::placement::{Cluster, Remedy, is_live};
pub use self::volumes::{PROVISIONER, claims, is_attached_to_one_node};
