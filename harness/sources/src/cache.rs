//! Contents by their digest, and for each name that can move, the digest that it last had.
//!
//! A file appears by a rename, whole or not at all, so runs share the cache without a lock. Every path in it is a
//! digest, which keeps URLs and their credentials out of its names.

use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use upgauge_model::archive;

use crate::error::Error;
use crate::once::Answers;

pub struct Cache {
    root: PathBuf,
    offline: bool,
    names: Answers<Result<String, Error>>,
    fetched: Answers<Result<(), Error>>,
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", archive::digest(bytes))
}

pub fn verify(expected: &str, bytes: &[u8]) -> Result<(), Error> {
    let found = digest(bytes);
    if found == expected { Ok(()) } else { Err(Error::Digest { expected: expected.to_owned(), found }) }
}

impl Cache {
    pub fn new(root: PathBuf, offline: bool) -> Self {
        Self { root, offline, names: Answers::default(), fetched: Answers::default() }
    }

    /// Only its owner may open a folder, since what is in it may have needed a password.
    pub fn folder(&self, name: &str) -> Result<PathBuf, Error> {
        let dir = self.root.join(name);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        Ok(dir)
    }

    /// Content that its digest pins. It is fetched only if the cache has no sound copy.
    pub fn pinned(
        &self,
        digest: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        let path = self.blob(digest)?;
        if let Some(bytes) = std::fs::read(&path).ok().filter(|bytes| verify(digest, bytes).is_ok()) {
            return Ok(bytes);
        }
        if self.offline {
            return Err(Error::Offline);
        }
        self.fetched.get(digest, || {
            let bytes = fetch()?;
            verify(digest, &bytes)?;
            store(&path, &bytes)
        })?;
        Ok(std::fs::read(path)?)
    }

    /// Content that can change under its name. It is fetched once in a run, or offline is what it last was.
    pub fn latest(
        &self,
        name: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        let digest = self.names.get(name, || {
            let path = self.folder("names")?.join(archive::digest(name.as_bytes()));
            if self.offline {
                return std::fs::read_to_string(path).map_err(|_| Error::Offline);
            }
            let bytes = fetch()?;
            let digest = digest(&bytes);
            store(&self.blob(&digest)?, &bytes)?;
            store(&path, digest.as_bytes())?;
            Ok(digest)
        })?;
        self.pinned(&digest, || Err(Error::Machine("the source cache was cleared during the run".to_owned())))
    }

    fn blob(&self, digest: &str) -> Result<PathBuf, Error> {
        let hex = digest.strip_prefix("sha256:");
        let hex = hex.filter(|it| it.len() == 64 && it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let hex = hex.ok_or_else(|| Error::Invalid(format!("`{digest:.80}` is not a SHA-256 digest")))?;
        Ok(self.folder("sha256")?.join(hex))
    }
}

fn store(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.persist(path).map_err(|error| error.error)?;
    Ok(())
}
