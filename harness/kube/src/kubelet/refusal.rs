//! Why a container is not started.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The reason in the container's waiting state. Trouble with a volume has none of its own.
    pub waiting: Option<&'static str>,
    /// The reason of the Event.
    pub event: &'static str,
    pub message: String,
}

impl Refusal {
    pub(super) fn config(message: String) -> Self {
        Self { waiting: Some("CreateContainerConfigError"), event: "Failed", message }
    }

    pub fn mount(message: String) -> Self {
        Self { waiting: None, event: "FailedMount", message }
    }

    /// `users` are the pods that have the volume on another node.
    pub fn multi_attach(volume: &str, users: &[&str]) -> Self {
        let users = users.join(", ");
        let message =
            format!("Multi-Attach error for volume {volume:?} Volume is already used by pod(s) {users}");
        Self { waiting: None, event: "FailedAttachVolume", message }
    }
}
