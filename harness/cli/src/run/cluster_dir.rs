//! The private folder of a cluster. Its supervisor holds a lock on it, which tells a live cluster from what
//! a killed run left behind.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use upgauge_cluster::kind;

use crate::failure::Failure;

/// Of every cluster's folder. Anything else beside them is not ours to remove.
const PREFIX: &str = "upgauge-";
/// In the folder of a kept cluster: its supervisor's process id.
const KEPT: &str = "kept";
const STOP_DEADLINE: Duration = Duration::from_secs(60);

/// Removed when it is dropped.
pub struct ClusterDir {
    dir: TempDir,
    _lock: File,
}

pub enum Removal {
    Removed,
    InUse,
}

impl ClusterDir {
    pub fn create() -> Result<Self, Failure> {
        let parent = parent()?;
        let create = || {
            std::fs::create_dir_all(&parent)?;
            let dir = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(&parent)?;
            let lock = File::open(dir.path())?;
            lock.lock()?;
            Ok(Self { dir, _lock: lock })
        };
        create().map_err(Failure::io(format!("create a folder in {}", parent.display())))
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Removes the containers that the folder names. If that fails, it stays for `upgauge clean` to find.
    pub async fn close(mut self) -> Result<(), Failure> {
        kind::remove(self.path()).await.map_err(|error| {
            self.dir.disable_cleanup(true);
            Failure::broke(format!(
                "cannot remove the cluster: {error}\nWhen Docker answers again, run `upgauge clean`."
            ))
        })
    }

    /// Lets `upgauge clean` end this process.
    pub fn mark_kept(&self) -> Result<(), Failure> {
        std::fs::write(self.path().join(KEPT), std::process::id().to_string())
            .map_err(Failure::io("mark the cluster as kept"))
    }
}

fn parent() -> Result<PathBuf, Failure> {
    Ok(upgauge_tools::cache_dir()?.join("clusters"))
}

pub fn all() -> Result<Vec<PathBuf>, Failure> {
    let entries = std::fs::read_dir(parent()?).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    Ok(ours.map(|entry| entry.path()).filter(|path| path.is_dir()).collect())
}

pub async fn remove(dir: &Path) -> Result<Removal, Failure> {
    let failed = || Failure::io(format!("remove {}", dir.display()));
    let lock = File::open(dir).map_err(failed())?;
    if lock.try_lock().is_err() {
        // The lock is held, so the id in the folder is still its supervisor's.
        let supervisor = std::fs::read_to_string(dir.join(KEPT)).ok().and_then(|id| id.parse::<i32>().ok());
        let Some(supervisor) = supervisor.filter(|id| *id > 1) else { return Ok(Removal::InUse) };
        kill(Pid::from_raw(supervisor), Signal::SIGTERM).map_err(|errno| failed()(errno.into()))?;
        let released =
            tokio::time::timeout(STOP_DEADLINE, tokio::task::spawn_blocking(move || lock.lock())).await;
        released
            .map_err(|_| {
                Failure::broke(format!("process {supervisor}, which keeps {}, did not end", dir.display()))
            })?
            .ok();
    }
    if dir.exists() {
        kind::remove(dir)
            .await
            .map_err(|error| Failure::broke(format!("cannot remove {}: {error}", dir.display())))?;
        std::fs::remove_dir_all(dir).map_err(failed())?;
    }
    Ok(Removal::Removed)
}
