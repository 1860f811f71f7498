//! The errors that leave this crate.

use std::fmt::Write;
use std::path::PathBuf;

use crate::{Program, cache};

/// Each message is complete: it holds its cause and, where there is one, the cure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name:?} is not one of {}", Program::KNOWN.iter().map(|it| it.name()).collect::<Vec<_>>().join(", "))]
    UnknownProgram { name: String },
    #[error("{text:?} is not a {of} version; write it in full, like {example}")]
    Version { of: &'static str, text: String, example: &'static str },
    #[error("{text:?} is not a registry mirror; write [http://|https://]HOST[:PORT][/PREFIX]")]
    Mirror { text: String },
    #[error("cannot use {path:?} as {name}: {cause}")]
    Path { name: String, path: PathBuf, cause: String },
    #[error("there is no folder for the cache, because HOME is not set; set UPGAUGE_CACHE")]
    NoCacheDir,
    #[error(transparent)]
    Cache(#[from] cache::Error),
    #[error("cannot get {program}{}\n{cure}", list(.attempts))]
    Unobtainable { program: Program, attempts: Vec<Attempt>, cure: String },
}

impl Error {
    /// Whether the user's input is at fault, as opposed to the machine.
    pub fn is_invalid_input(&self) -> bool {
        matches!(
            self,
            Self::UnknownProgram { .. } | Self::Version { .. } | Self::Mirror { .. } | Self::Path { .. }
        )
    }
}

/// A source that did not give a program, and why.
#[derive(Debug)]
pub struct Attempt {
    pub source: &'static str,
    pub cause: String,
}

fn list(attempts: &[Attempt]) -> String {
    attempts.iter().fold(String::new(), |mut text, Attempt { source, cause }| {
        let _ = write!(text, "\n  {source}: {}", cause.replace('\n', "\n    "));
        text
    })
}
