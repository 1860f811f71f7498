//! Child processes that cannot outlive this one.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use tokio::process::Command;
use tokio::sync::watch;

/// How many lines of its log an error quotes.
const QUOTED_LINES: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start `{command}`: {source}")]
    Start { command: String, source: std::io::Error },
    #[error("`{command}` {how}. Its last output:\n{output}")]
    Ended { command: String, how: String, output: String },
}

/// The leader of a process group. Dropping it kills the group.
pub struct Process {
    command: String,
    group: Pid,
    log: PathBuf,
    exit: watch::Receiver<Option<ExitStatus>>,
}

impl Process {
    /// Starts a command with no input, and both outputs going to a new file at `log`.
    pub fn start(mut command: Command, log: &Path) -> Result<Self, Error> {
        let words = std::iter::once(command.as_std().get_program()).chain(command.as_std().get_args());
        let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let spawned = log.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| {
            let file = File::create(log)?;
            command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(0);
            die_with_parent(&mut command);
            command.spawn()
        });
        let mut child = spawned.map_err(|source| Error::Start { command: shown.clone(), source })?;
        let id = child
            .id()
            .and_then(|id| i32::try_from(id).ok())
            .expect("a child that was just spawned has an id");
        let group = Pid::from_raw(id);
        let (exited, exit) = watch::channel(None);
        tokio::spawn(async move {
            let status = child.wait().await.unwrap_or_else(|_| ExitStatus::from_raw(Signal::SIGKILL as i32));
            // As in a container, what the main process leaves behind goes with it.
            let _ = killpg(group, Signal::SIGKILL);
            exited.send_replace(Some(status));
        });
        Ok(Self { command: shown, group, log: log.to_owned(), exit })
    }

    pub fn log(&self) -> &Path {
        &self.log
    }

    /// Does nothing once the process has ended, because its id may then be somebody else's.
    pub fn signal(&self, signal: Signal) {
        if self.exit.borrow().is_none() {
            let _ = killpg(self.group, signal);
        }
    }

    /// Returns when all its threads stand still, or it has ended.
    pub(crate) fn pause(&self) {
        self.signal(Signal::SIGSTOP);
        if self.exit.borrow().is_none() {
            let _ = waitid(
                Id::Pid(self.group),
                WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT,
            );
        }
    }

    pub fn exited(&self) -> impl Future<Output = ExitStatus> + Send + use<> {
        let mut exit = self.exit.clone();
        async move { exit.wait_for(Option::is_some).await.ok().and_then(|status| *status).unwrap_or_default() }
    }

    /// Waits for the end, which must be a success.
    pub async fn succeed(&self) -> Result<(), Error> {
        let status = self.exited().await;
        if status.success() { Ok(()) } else { Err(self.failure(&format!("ended with {status}"))) }
    }

    /// An error that quotes the end of the log.
    pub fn failure(&self, how: &str) -> Error {
        Error::Ended {
            command: self.command.clone(),
            how: how.to_owned(),
            output: last_lines(&self.log, QUOTED_LINES),
        }
    }

    /// SIGTERM, and SIGKILL after the grace period.
    pub async fn stop(&self, grace: Duration) {
        if !grace.is_zero() {
            self.signal(Signal::SIGTERM);
            self.signal(Signal::SIGCONT);
            let _ = tokio::time::timeout(grace, self.exited()).await;
        }
        self.signal(Signal::SIGKILL);
        self.exited().await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

pub fn last_lines(log: &Path, count: usize) -> String {
    let bytes = std::fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// The kernel sends the signal when the spawning thread ends, so spawn only from the runtime's own threads,
/// never from its blocking pool.
#[allow(unsafe_code)]
pub(crate) fn die_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    {
        let parent = nix::unistd::getpid();
        let arm = move || {
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            if nix::unistd::getppid() == parent { Ok(()) } else { Err(nix::errno::Errno::ESRCH.into()) }
        };
        // SAFETY: `arm` makes two async-signal-safe system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(arm) };
    }
    command.kill_on_drop(true);
}
