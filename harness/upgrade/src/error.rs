//! Why an upgrade cannot be planned.

use upgauge_model::missing::Missing;
use upgauge_model::scenario::Problems;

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

impl Error {
    /// Names the ref that has the file which is refused.
    pub(crate) fn at(self, name: &str) -> Self {
        match self {
            Self::Input(why) => Self::Input(format!("at {name}: {why}")),
            other => other,
        }
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::Input(problems.to_string())
    }
}

impl From<upgauge_sources::Error> for Error {
    fn from(error: upgauge_sources::Error) -> Self {
        match error {
            upgauge_sources::Error::Machine(why) => Self::Environment(why),
            other => Self::Input(other.to_string()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Environment(error.to_string())
    }
}
