//! The command's side of one case: starts its supervisor, relays its progress, and judges its recording.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::{SemaphorePermit, watch};
use upgauge_model::result::{self, CaseResult};
use upgauge_runner::Progress;

use super::progress::Line;
use super::supervisor::{Message, Order, SUBCOMMAND};
use crate::commands::check::judge;
use crate::failure::Failure;

pub struct Finished {
    pub result: CaseResult,
    /// The kubeconfig of a cluster that was left up.
    pub kept: Option<PathBuf>,
}

/// `starting` is given back once the cluster is up.
pub async fn run(
    upgauge: &Path,
    order: &Order,
    mut line: Line<'_>,
    starting: SemaphorePermit<'_>,
    mut interrupted: watch::Receiver<bool>,
) -> Result<Finished, Failure> {
    let mut starting = Some(starting);
    let mut command = Command::new(upgauge);
    // In a group of its own, it does not get the terminal's Ctrl-C, and hears of it through its input alone.
    command
        .arg(SUBCOMMAND)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(Failure::io(format!("start {}", upgauge.display())))?;
    let (Some(mut input), Some(output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped");
    };
    let order_line = serde_json::to_string(order).map_err(Failure::broke)? + "\n";
    input.write_all(order_line.as_bytes()).await.map_err(Failure::io("hand the case to its supervisor"))?;
    let mut input = Some(input);
    let (mut output, mut errors) = (BufReader::new(output).lines(), BufReader::new(errors).lines());
    let kept = loop {
        tokio::select! {
            biased;
            _ = interrupted.wait_for(|interrupted| *interrupted), if input.is_some() => input = None,
            text = output.next_line() => match text.ok().flatten().and_then(|text| serde_json::from_str(&text).ok()) {
                Some(Message::Progress(Progress::Doing(what))) => line.doing(&what),
                Some(Message::Progress(Progress::Waiting(what))) => line.waiting(&what),
                Some(Message::Progress(Progress::Started)) => drop(starting.take()),
                Some(Message::Kept(kubeconfig)) => break Some(kubeconfig),
                None => break None,
            },
            Ok(Some(text)) = errors.next_line() => line.say(&text),
        }
    };
    if kept.is_none() {
        while let Ok(Some(text)) = errors.next_line().await {
            line.say(&text);
        }
        let status = child.wait().await.map_err(Failure::io("wait for a supervisor"))?;
        if !status.success() {
            return Err(Failure::broke(format!(
                "{}: its supervisor ended with {status}",
                order.job.out.display()
            )));
        }
    }
    let out = order.job.out.clone();
    let result =
        tokio::task::spawn_blocking(move || judge_and_store(&out)).await.map_err(Failure::broke)??;
    Ok(Finished { result, kept })
}

fn judge_and_store(out: &Path) -> Result<CaseResult, Failure> {
    let result = judge(out).map_err(Failure::broke)?;
    super::write_json(&out.join(result::FILE), &result)?;
    Ok(result)
}
