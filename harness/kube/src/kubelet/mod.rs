//! What a kubelet refuses, for reasons that the API shows. Reasons and messages are those of Kubernetes 1.34.

mod container;
mod image;
mod need;
mod refusal;

pub use self::container::{ProbeError, probe_errors, refusal, wrong_volume_mode};
pub use self::need::{Keys, Need, Presence};
pub use self::refusal::Refusal;
