//! What Kubernetes and Flux objects mean. Each question has one answer here, which the runner's waits, the checks
//! and `observe` share. Nothing here does any I/O.

pub mod address;
pub mod crd;
pub mod duration;
pub mod flux;
pub mod kstatus;
pub mod kubelet;
pub mod object;
pub mod origin;
pub mod references;
pub mod removed_apis;
pub mod scheduling;
pub mod selector;
pub mod time_scale;
pub mod workload;

/// Measured time: what a stopwatch would show, after any time scale was applied.
pub type Seconds = f64;
