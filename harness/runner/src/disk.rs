//! Notices when the cluster's disk fills. Its programs would then drop log lines and audit events without a
//! sign, and a count of either would pass.

use std::path::Path;
use std::time::Duration;

use nix::sys::statvfs::statvfs;

const POLL: Duration = Duration::from_millis(100);
/// In bytes. It is far more than a cluster writes between two looks.
const RESERVE: u128 = 16 << 20;

/// Resolves, with the cause, once the disk of this folder is full.
pub async fn fills(dir: &Path) -> String {
    loop {
        if let Some(cause) = full(dir) {
            return cause;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// The cause, if it is full now. Some file systems do not say how large they are.
pub fn full(dir: &Path) -> Option<String> {
    let disk = statvfs(dir).ok().filter(|disk| disk.blocks() > 0)?;
    let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    (free < RESERVE)
        .then(|| format!("the disk of {} is full; make room, or set UPGAUGE_CACHE to another", dir.display()))
}
