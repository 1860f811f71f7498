//! The process that owns one case's cluster.
//!
//! It reads its order from its standard input, and takes the end of that input as the sign that the command
//! has gone. The kernel closes the pipe however the command ends, so even SIGKILL leads to a tidy teardown.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use upgauge_cluster::KUBECONFIG;
use upgauge_model::result::Exit;
use upgauge_runner::{Job, Progress, Snapshots};

use super::cluster_dir::ClusterDir;
use super::signals::Signals;
use crate::console;
use crate::failure::Failure;

pub const SUBCOMMAND: &str = "__supervise";

/// One line of JSON on the standard input.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub keep: bool,
    pub snapshots: Option<Snapshots>,
}

/// Lines of JSON on the standard output.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Progress(Progress),
    /// The recording is complete, and the cluster stays up. This is its kubeconfig.
    Kept(PathBuf),
}

pub async fn supervise() -> Result<Exit, Failure> {
    let mut signals = Signals::listen()?;
    let mut input = BufReader::new(tokio::io::stdin()).lines();
    let line = input.next_line().await.map_err(Failure::io("read the case"))?.unwrap_or_default();
    let Order { job, keep, snapshots } = serde_json::from_str(&line).map_err(Failure::broke)?;
    let dir = ClusterDir::create()?;
    let interrupted = async {
        tokio::select! {
            _ = input.next_line() => {}
            () = signals.next() => {}
        }
    };
    let outcome = upgauge_runner::run_from(
        snapshots.as_ref(),
        &job,
        dir.path(),
        Arc::new(|progress| send(&Message::Progress(progress))),
        interrupted,
    )
    .await;
    let mut stopped = Ok(());
    if let Some(cluster) = &outcome.cluster {
        if keep && outcome.recorded.is_ok() && dir.mark_kept().is_ok() {
            send(&Message::Kept(dir.path().join(KUBECONFIG)));
            signals.next().await;
        }
        stopped = cluster.stop().await;
    }
    dir.close().await?;
    stopped.map_err(Failure::broke)?;
    outcome.recorded.map(|()| Exit::AsExpected).map_err(Failure::broke)
}

fn send(message: &Message) {
    console::print(&serde_json::json!(message).to_string());
}
