//! What surrounds kube-scheduler: the nodes, and the pods that it will not place.

pub mod extender;
pub mod nodes;
mod snapshot;
