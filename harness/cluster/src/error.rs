//! Why a cluster cannot start or go on.

use std::fmt;
use std::path::Path;

use upgauge_tools::Program;

use crate::process;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {doing}: {source}")]
    Io { doing: String, source: std::io::Error },
    #[error(transparent)]
    Api(#[from] upgauge_api::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("cannot make the cluster's certificates: {0}")]
    Certificates(#[from] rcgen::Error),
    #[error("cannot serve TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("{0} was not installed")]
    NotInstalled(Program),
    /// The case asks for something that has no real equivalent on kind.
    #[error("it needs the local cluster: {0}")]
    NeedsLocal(String),
    #[error("{0}")]
    Other(String),
}

/// Says what was being done when a file or a socket failed.
pub fn io(doing: impl fmt::Display) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io { doing: doing.to_string(), source }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let parent = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    parent.and_then(|()| std::fs::write(path, content)).map_err(io(format!("write {}", path.display())))
}
