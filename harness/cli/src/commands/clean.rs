//! `upgauge clean`.

use upgauge_model::result::Exit;

use crate::console;
use crate::failure::Failure;
use crate::run::cluster_dir::{self, Removal};
use crate::run::prepare;

pub async fn run(snapshots: bool) -> Result<Exit, Failure> {
    if snapshots {
        let dir = prepare::snapshots_dir()?;
        let removed = upgauge_runner::remove_snapshots(&dir)
            .map_err(Failure::io(format!("empty {}", dir.display())))?;
        console::print(&format!("Snapshots removed: {removed}"));
    }
    let dirs = cluster_dir::all()?;
    if dirs.is_empty() {
        console::print("There is no cluster to remove.");
    }
    let mut exit = Exit::AsExpected;
    for dir in dirs {
        match cluster_dir::remove(&dir).await {
            Ok(Removal::Removed) => console::print(&format!("removed {}", dir.display())),
            Ok(Removal::InUse) => {
                console::print(&format!("left {}: its case is still running", dir.display()))
            }
            Err(failure) => {
                console::note(&failure.to_string());
                exit = failure.exit;
            }
        }
    }
    Ok(exit)
}
