//! Running a program that must not outlive us.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

/// Starts the program beside a watcher, which kills their process group once standard input closes. The kernel
/// closes it however we end, so even after SIGKILL no compiler or download is left running.
const TETHER: &str =
    r#"exec 3<&0; { read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 & exec "$@" </dev/null 3<&-"#;

/// How many of its last lines a failed command shows.
const SHOWN_LINES: usize = 25;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start a command: {cause}\n$ {line}")]
    Start { line: String, cause: io::Error },
    #[error("{} ({status})\n$ {line}\n{output}", summary(.output))]
    Failed { line: String, status: ExitStatus, output: String },
    #[error("a command did not end within {} s\n$ {line}", .limit.as_secs())]
    Deadline { line: String, limit: Duration },
}

pub struct Command {
    words: Vec<OsString>,
    variables: Vec<(&'static str, OsString)>,
    unset: Vec<&'static str>,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { words: vec![program.as_ref().to_owned()], variables: Vec::new(), unset: Vec::new() }
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().to_owned()));
        self
    }

    pub fn without(mut self, variable: &'static str) -> Self {
        self.unset.push(variable);
        self
    }

    /// Gives its standard output. Dropping the future kills the program and all that it started.
    pub async fn run(self, limit: Duration) -> Result<String, Error> {
        let cannot_start = |cause| Error::Start { line: self.line(), cause };
        let mut shell = tokio::process::Command::new("/bin/sh");
        for name in &self.unset {
            shell.env_remove(name);
        }
        let mut child = shell
            .args(["-c", TETHER, "sh"])
            .args(&self.words)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(cannot_start)?;
        let _tether = child.stdin.take();
        let ended = tokio::time::timeout(limit, child.wait_with_output())
            .await
            .map_err(|_| Error::Deadline { line: self.line(), limit })?
            .map_err(cannot_start)?;
        if ended.status.success() {
            return Ok(String::from_utf8_lossy(&ended.stdout).into_owned());
        }
        let output = last_lines(&String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()));
        Err(Error::Failed { line: self.line(), status: ended.status, output })
    }

    /// The command as one would type it.
    fn line(&self) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        variables.chain(self.words.iter().map(|word| quote(word))).collect::<Vec<_>>().join(" ")
    }
}

fn quote(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@+,".contains(c)) {
        word.into_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn last_lines(output: &str) -> String {
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..]
        .join("\n")
        .replace(|c: char| c.is_control() && c != '\n', " ")
}

/// Installers end with their complaint, so the last line stands for the failure where only one line fits.
fn summary(output: &str) -> &str {
    output.lines().next_back().map_or("a command failed", str::trim)
}
