//! What becomes of pods, decided without a cluster.

mod kubelet;
mod scheduling;
