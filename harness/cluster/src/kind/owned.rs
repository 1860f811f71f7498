//! The containers of a cluster, found through its folder alone. That works whether the cluster has started,
//! is half made, or belongs to a process that was killed.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::{Duration, Instant};

use super::docker;
use crate::error::{Error, io, write};
use crate::setup::LOGS;

/// kind puts the cluster's name in this label of a node.
pub(super) const NODE_LABEL: &str = "io.x-k8s.kind.cluster";
/// We put it in this label of the file server.
pub(super) const SERVER_LABEL: &str = "upgauge.cluster";

/// In the cluster's folder: the cluster's name. It is locked while a container is being created.
const NAME_FILE: &str = "kind-cluster";
const REMOVAL_DEADLINE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);
const LOG_LINES: &str = "--lines=1000";
const LOGS_DEADLINE: Duration = Duration::from_secs(30);

/// runc freezes a container for a moment when it starts one. With cgroup v1, a frozen process outlives SIGKILL, and so would
/// its node. So the node's processes are stopped, that none freezes another any more, and then all are thawed.
const THAW: &str = r#"cd /sys/fs/cgroup/freezer && kill -STOP -1 &&
    find . -name freezer.state | while read -r state; do echo THAWED >"$state"; done"#;
const THAW_DEADLINE: Duration = Duration::from_secs(10);

/// Chooses a name, and notes it before anything bears it.
pub(super) fn claim_name(dir: &Path) -> Result<String, Error> {
    let name = format!("upgauge-{:012x}", RandomState::new().hash_one(dir) >> 16);
    write(&dir.join(NAME_FILE), &name)?;
    Ok(name)
}

pub(super) fn node_of(cluster: &str) -> String {
    format!("{cluster}-control-plane")
}

/// Runs to its end even if the caller is dropped, and makes [`remove`] wait for that. The engine goes on
/// creating a container when its client has gone, so a removal that came first would miss it.
pub(super) async fn creating<T: Send + 'static>(
    dir: &Path,
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    let lock = File::open(dir.join(NAME_FILE)).and_then(|file| file.lock_shared().map(|()| file));
    let lock = lock.map_err(io("lock the cluster's name"))?;
    let task = tokio::spawn(async move {
        let created = work.await;
        drop(lock);
        created
    });
    task.await.map_err(|error| Error::Other(error.to_string()))?
}

/// Removes the containers of the kind cluster in `dir`, if it has one.
pub async fn remove(dir: &Path) -> Result<(), Error> {
    let Ok(name) = std::fs::read_to_string(dir.join(NAME_FILE)) else { return Ok(()) };
    let file = File::open(dir.join(NAME_FILE)).map_err(io("open the cluster's name"))?;
    let _ = tokio::task::spawn_blocking(move || file.lock()).await;
    // It fails with cgroup v2, and if the node does not run.
    let _ = docker::within(THAW_DEADLINE, &["exec", &node_of(&name), "sh", "-c", THAW]).await;
    for label in [NODE_LABEL, SERVER_LABEL] {
        remove_labelled(label, &name).await?;
    }
    Ok(())
}

/// Goes by the list alone. The engine lists a container before it has finished creating it, and a forced
/// removal of that one succeeds and does nothing. One that somebody else is removing gives an error, and goes.
async fn remove_labelled(label: &str, name: &str) -> Result<(), Error> {
    let began = Instant::now();
    while let Some(id) = docker::labelled(label, name).await?.pop() {
        let removed = docker::run(&["rm", "--force", "--volumes", &id]).await;
        if began.elapsed() > REMOVAL_DEADLINE && docker::labelled(label, name).await?.contains(&id) {
            return Err(removed.err().unwrap_or(Error::Other(format!("the container {id} does not go"))));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// Puts what the node of the kind cluster in `dir` and its pods have logged into the cluster's logs. A
/// broken node gives what it still can.
pub async fn collect_logs(dir: &Path) {
    let Ok(name) = std::fs::read_to_string(dir.join(NAME_FILE)) else { return };
    let node = node_of(&name);
    let keep = async |file: &str, args: &[&str]| {
        let text = docker::run(args).await.unwrap_or_else(|error| error.to_string());
        if let Err(error) = write(&dir.join(LOGS).join(file), text) {
            tracing::warn!(%error, "a log was not collected");
        }
    };
    let collect = async {
        keep("node.log", &["logs", &node]).await;
        for unit in ["kubelet", "containerd"] {
            keep(&format!("{unit}.log"), &["exec", &node, "journalctl", "--unit", unit, LOG_LINES]).await;
        }
        let files = docker::run(&["exec", &node, "ls", "/var/log/containers"]).await.unwrap_or_default();
        for file in files.lines() {
            keep(file, &["exec", &node, "tail", LOG_LINES, &format!("/var/log/containers/{file}")]).await;
        }
    };
    let _ = tokio::time::timeout(LOGS_DEADLINE, collect).await;
}
