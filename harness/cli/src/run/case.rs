//! The command's side of one case: starts its supervisor, relays its progress, and judges its recording.

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::watch;
use upgauge_cluster::LOGS;
use upgauge_model::recording::{self, Ending};
use upgauge_model::result::{self, CaseResult};
use upgauge_runner::Progress;
use upgauge_runner::start_slot::StartSlot;

use super::inputs::{self, Stored};
use super::progress::{Board, Line};
use super::supervisor::{Message, Order, SUBCOMMAND};
use crate::commands::check::judge;
use crate::failure::Failure;
use crate::files::write_json;

pub struct Finished {
    pub result: CaseResult,
    /// The kubeconfig of a cluster that was left up.
    pub kept: Option<PathBuf>,
}

#[derive(Default)]
struct Supervised {
    /// The first step was reached.
    started: bool,
    kept: Option<PathBuf>,
}

/// Gives nothing if the run is interrupted before the case's turn has come.
pub async fn run(
    upgauge: &Path,
    order: Order,
    stored: Stored,
    setup_retries: u32,
    board: &Board,
    mut interrupted: watch::Receiver<bool>,
) -> Result<Option<Finished>, Failure> {
    let (out, spec) = (&order.job.out.clone(), &order.job.plan.spec);
    let name = format!("{}/{}", spec.scenario, spec.case);
    // A large plan takes ten times as much memory as its text, and judging needs that room.
    let order_line = serde_json::to_string(&order).map_err(Failure::broke)? + "\n";
    drop(order);
    let mut stored = Some(stored);
    let mut retries = 0;
    loop {
        let slot = tokio::select! {
            biased;
            _ = interrupted.wait_for(|interrupted| *interrupted) => return Ok(None),
            slot = StartSlot::take() => slot.map_err(Failure::io("take a turn to start, in upgauge's cache"))?,
        };
        if let Some(stored) = stored.take() {
            write_json(&out.join(inputs::FILE), &stored)?;
        }
        let mut line = board.add(&name);
        let Supervised { started, kept } =
            supervise(upgauge, &order_line, out, &mut line, slot, &mut interrupted).await?;
        // On this thread, cases are judged one at a time, and in the memory that their plans have left.
        let result =
            catch_unwind(|| judge(out)).map_err(|_| Failure::broke(format!("{name}: judging it failed")))?;
        let result = result.map_err(|failure| Failure { exit: result::Exit::Broke, ..failure })?;
        match &result.ending {
            Some(Ending::Broke(why)) if !started && retries < setup_retries => {
                retries += 1;
                line.say(&format!("setting up failed, and is tried again: {why}"));
                set_aside(out, retries).map_err(Failure::io(format!("move files in {}", out.display())))?;
            }
            _ => {
                write_json(&out.join(result::FILE), &result)?;
                return Ok(Some(Finished { result, kept }));
            }
        }
    }
}

fn set_aside(out: &Path, attempt: u32) -> std::io::Result<()> {
    let aside = out.join(format!("setup-failure-{attempt}"));
    std::fs::create_dir(&aside)?;
    let mut written = [recording::FILE, LOGS].into_iter().filter(|name| out.join(name).exists());
    written.try_for_each(|name| std::fs::rename(out.join(name), aside.join(name)))
}

async fn supervise(
    upgauge: &Path,
    order_line: &str,
    out: &Path,
    line: &mut Line<'_>,
    slot: StartSlot,
    interrupted: &mut watch::Receiver<bool>,
) -> Result<Supervised, Failure> {
    let mut slot = Some(slot);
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
    input.write_all(order_line.as_bytes()).await.map_err(Failure::io("hand the case to its supervisor"))?;
    let mut input = Some(input);
    let (mut output, mut errors) = (BufReader::new(output).lines(), BufReader::new(errors).lines());
    let mut supervised = Supervised::default();
    loop {
        tokio::select! {
            biased;
            _ = interrupted.wait_for(|interrupted| *interrupted), if input.is_some() => input = None,
            text = output.next_line() => match text.ok().flatten().and_then(|text| serde_json::from_str(&text).ok()) {
                Some(Message::Progress(Progress::Doing(what))) => line.doing(&what),
                Some(Message::Progress(Progress::Waiting(what))) => line.waiting(&what),
                Some(Message::Progress(Progress::Started)) => supervised.started |= slot.take().is_some(),
                Some(Message::Kept(kubeconfig)) => return Ok(Supervised { kept: Some(kubeconfig), ..supervised }),
                None => break,
            },
            Ok(Some(text)) = errors.next_line() => line.say(&text),
        }
    }
    while let Ok(Some(text)) = errors.next_line().await {
        line.say(&text);
    }
    let status = child.wait().await.map_err(Failure::io("wait for a supervisor"))?;
    if !status.success() {
        return Err(Failure::broke(format!("{}: its supervisor ended with {status}", out.display())));
    }
    Ok(supervised)
}
