//! Why a source's content cannot be had.

use upgauge_kube::address;
use upgauge_model::missing::{Missing, What};
use upgauge_sources::Error as FetchError;

use crate::error::Error;

#[derive(Debug)]
pub enum Lack {
    /// Nothing may be fetched, and `--source` names no copy.
    NoCopy,
    /// The source or its copy is there, without what is wanted of it.
    Absent(String),
    Unfetched(FetchError),
    /// Planning cannot go on at all.
    Fatal(Error),
}

impl From<FetchError> for Lack {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Absent(why) => Self::Absent(why),
            FetchError::Machine(_) => Self::Fatal(error.into()),
            other => Self::Unfetched(other),
        }
    }
}

impl From<Error> for Lack {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl Lack {
    pub fn cause(&self) -> Option<String> {
        match self {
            Self::NoCopy => None,
            Self::Absent(why) => Some(why.clone()),
            Self::Unfetched(error) => Some(error.to_string()),
            Self::Fatal(error) => Some(error.to_string()),
        }
    }

    /// As an entry in the list of all that is missing.
    pub fn missing(self, url: &str, wanted: &str, needed_by: String) -> Result<Missing, Error> {
        if let Self::Fatal(error) = self {
            return Err(error);
        }
        let wanted = wanted.trim_end();
        let detail = self.cause().map_or(wanted.to_owned(), |cause| format!("{wanted}: {cause}"));
        Ok(Missing { what: What::Source { url: address::public(url), detail }, needed_by })
    }
}
