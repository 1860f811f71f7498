//! Why an upgrade cannot be planned.

use upgauge_model::missing::Missing;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    /// Something that planning needs does not work on this machine.
    #[error("{0}")]
    Environment(String),
    #[error("{} things are missing", .0.len())]
    Missing(Vec<Missing>),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Environment(error.to_string())
    }
}
