//! The folder of installed programs.
//!
//! An entry is a folder of binaries with a receipt. It is put together beside its final place, under a lock, and
//! then renamed, so a reader sees all of it or none and needs no lock.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Program;
use crate::fingerprint::{self, Stamp, in_background};

/// Receives one line for each thing that a waiting user should hear of.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

const RECEIPT: &str = "receipt.json";

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write {path:?}: {cause}; make room there, or set UPGAUGE_CACHE to a folder that you can write"
)]
pub struct Error {
    path: PathBuf,
    cause: io::Error,
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error { path: path.to_owned(), cause }
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    binaries: BTreeMap<Program, Seal>,
    /// The digest of the image that they came from.
    image: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    stamp: Stamp,
    digest: String,
}

/// A verified binary, with the digest of its image if it had one and otherwise its own.
pub struct Installed {
    pub path: PathBuf,
    pub digest: String,
}

pub enum Lookup {
    Found(Installed),
    Absent,
    Damaged,
}

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn new(cache_dir: &Path) -> Self {
        Self { root: cache_dir.join("tools") }
    }

    pub async fn look_up(&self, key: &str, program: Program) -> Lookup {
        let entry = self.root.join(key);
        if !entry.exists() {
            return Lookup::Absent;
        }
        in_background(move || verify(&entry, program)).await.map_or(Lookup::Damaged, Lookup::Found)
    }

    /// Waits until nobody else is installing this entry, and gives empty folders in which to do so.
    pub async fn stage(&self, key: &str, progress: Progress<'_>) -> Result<Staging, Error> {
        fs::create_dir_all(&self.root).map_err(at(&self.root))?;
        let path = self.root.join(format!("{key}.lock"));
        let lock = File::create(&path).map_err(at(&path))?;
        let mut announced = false;
        // A blocking wait could not be cancelled, and would keep the process alive after Ctrl-C.
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(Error { path, cause }),
                Err(TryLockError::WouldBlock) => {
                    if !std::mem::replace(&mut announced, true) {
                        progress(&format!("waiting for another install of {key}"));
                    }
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
        let staging = Staging {
            folder: self.root.join(format!("{key}.partial")),
            entry: self.root.join(key),
            kept: false,
            _lock: lock,
        };
        // A run that was killed leaves its folder behind.
        remove(&staging.folder).map_err(at(&staging.folder))?;
        for folder in [staging.output(), staging.scratch()] {
            fs::create_dir_all(&folder).map_err(at(&folder))?;
        }
        Ok(staging)
    }

    /// Where conda clients keep the channel's index between installs.
    pub fn conda_index(&self) -> PathBuf {
        self.root.join("conda-index")
    }

    /// A fact that was slow to find out.
    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        read_json(&self.root.join("facts").join(key))
    }

    /// A fact that cannot be kept is found out again, so a read-only cache still works.
    pub fn remember(&self, key: &str, fact: &impl Serialize) {
        let folder = self.root.join("facts");
        if let Err(error) = fs::create_dir_all(&folder).and_then(|()| write_json(&folder, key, fact)) {
            tracing::debug!(%error, key, "cannot remember a fact");
        }
    }
}

/// The right to install one entry. Dropping it removes whatever was not committed.
pub struct Staging {
    folder: PathBuf,
    entry: PathBuf,
    kept: bool,
    _lock: File,
}

impl Staging {
    /// Where the binaries go, each under its program's name.
    pub fn output(&self) -> PathBuf {
        self.folder.join("output")
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    /// Leaves the folders until the next install.
    pub fn keep(mut self) {
        self.kept = true;
    }

    pub async fn commit(self, programs: Vec<Program>, image: Option<String>) -> Result<(), Error> {
        in_background(move || {
            let output = self.output();
            let mut receipt = Receipt { binaries: BTreeMap::new(), image };
            for program in programs {
                let path = output.join(program.name());
                receipt.binaries.insert(program, seal(&path).map_err(at(&path))?);
            }
            write_json(&output, RECEIPT, &receipt).map_err(at(&output))?;
            remove(&self.entry).and_then(|()| fs::rename(&output, &self.entry)).map_err(at(&self.entry))
        })
        .await
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.kept
            && let Err(error) = remove(&self.folder)
        {
            tracing::debug!(%error, folder = ?self.folder, "left for the next install to remove");
        }
    }
}

fn seal(path: &Path) -> io::Result<Seal> {
    // Otherwise a power cut could leave a file whose stamp is right and whose blocks are not.
    File::open(path)?.sync_all()?;
    Ok(Seal { stamp: Stamp::of(path)?, digest: fingerprint::digest(path)? })
}

fn verify(entry: &Path, program: Program) -> Option<Installed> {
    let mut receipt: Receipt = read_json(&entry.join(RECEIPT))?;
    let path = fingerprint::executable(&entry.join(program.name())).ok()?;
    let seal = receipt.binaries.get_mut(&program)?;
    let digest = seal.digest.clone();
    let stamp = Stamp::of(&path).ok()?;
    if stamp != seal.stamp {
        if fingerprint::digest(&path).ok()? != digest {
            return None;
        }
        // The cache was copied or restored. If the new stamp cannot be kept, the next run hashes again.
        seal.stamp = stamp;
        let _ = write_json(entry, RECEIPT, &receipt);
    }
    Some(Installed { path, digest: receipt.image.unwrap_or(digest) })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn write_json(folder: &Path, name: &str, value: &impl Serialize) -> io::Result<()> {
    let file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(folder)?;
    fs::write(&file, serde_json::to_vec(value)?)?;
    file.persist(folder.join(name))?;
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}
