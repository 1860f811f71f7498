//! Why a command could not do its work, and the exit code for that.

use std::fmt;

use upgauge_model::result::Exit;
use upgauge_report::format::plain;

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn input(message: impl fmt::Display) -> Self {
        Self { exit: Exit::InvalidInput, message: message.to_string() }
    }

    pub fn broke(message: impl fmt::Display) -> Self {
        Self { exit: Exit::Broke, message: message.to_string() }
    }

    pub fn interrupted() -> Self {
        Self { exit: Exit::Interrupted, message: "interrupted".to_owned() }
    }

    /// Says what was being done when a file or a process failed.
    pub fn io(doing: impl fmt::Display) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::broke(format!("cannot {doing}: {error}"))
    }
}

impl From<upgauge_tools::Error> for Failure {
    fn from(error: upgauge_tools::Error) -> Self {
        if error.is_invalid_input() { Self::input(error) } else { Self::broke(error) }
    }
}

impl From<upgauge_upgrade::Error> for Failure {
    fn from(error: upgauge_upgrade::Error) -> Self {
        let message = error.to_string().lines().map(plain).collect::<Vec<_>>().join("\n");
        let broke = matches!(error, upgauge_upgrade::Error::Environment(_));
        if broke { Self::broke(message) } else { Self::input(message) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}", self.message.trim_end())
    }
}
