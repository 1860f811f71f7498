//! Why a source cannot be had. No message holds a credential, and the caller names the source.

use std::error::Error as _;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not in the cache; run once without --offline")]
    Offline,
    #[error("UPGAUGE_NO_REGISTRY allows loopback alone")]
    NotLoopback,
    #[error("{0} is a link-local or cloud metadata address, which is never contacted")]
    Metadata(String),
    #[error("cannot reach {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("{host} refused the credentials that were sent (HTTP {status})")]
    Refused { host: String, status: u16 },
    #[error("{host} answered HTTP {status} and you have no credentials for it; {cure}")]
    Anonymous { host: String, status: u16, cure: &'static str },
    #[error("{url} answered HTTP {status}")]
    Status { url: String, status: u16 },
    #[error("{host} asks to wait {seconds} s before the next request")]
    Throttled { host: String, seconds: u64 },
    #[error("its digest should be {expected}, and is {found}")]
    Digest { expected: String, found: String },
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// The source answered, and lacks what is wanted.
    #[error("{0}")]
    Absent(String),
    #[error("{0}")]
    Invalid(String),
    #[error("git cannot fetch it: {0}")]
    Git(String),
    /// A fault of this machine, such as a full disk, and none of the source.
    #[error("{0}")]
    Machine(String),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Machine(format!("cannot store a source: {error}"))
    }
}

impl Error {
    /// The client's own message quotes the whole URL, so only the causes below it are kept.
    pub(crate) fn unreachable(host: String, error: &reqwest::Error) -> Self {
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        Self::Unreachable { host, cause: cause.map_or("the request failed".to_owned(), ToString::to_string) }
    }
}
