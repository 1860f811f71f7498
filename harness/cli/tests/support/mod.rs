//! Runs the real binary as a user would.
//!
//! Tests take their helm-controller from `UPGAUGE_HELM_CONTROLLER`, which the binary reads itself.

#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;
use upgauge_model::recording::Recording;
use upgauge_model::result::{CaseResult, CheckResult};

pub const BINARY: &str = env!("CARGO_BIN_EXE_upgauge");

/// Long enough to queue behind other starting clusters.
const DEADLINE: Duration = Duration::from_secs(400);

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// An empty folder in which upgauge runs.
pub struct Workspace {
    dir: TempDir,
    own_clusters: bool,
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn new() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), own_clusters: false }
    }

    /// For a test of `upgauge clean`, which must not remove the clusters that the user has kept.
    pub fn with_own_clusters() -> Self {
        let workspace = Self { own_clusters: true, ..Self::new() };
        let shared = upgauge_tools::cache_dir().unwrap();
        std::fs::create_dir_all(shared.join("starting")).unwrap();
        std::fs::create_dir(workspace.path("cache")).unwrap();
        for name in std::fs::read_dir(&shared)
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .filter(|name| name != "clusters")
        {
            std::os::unix::fs::symlink(shared.join(&name), workspace.path("cache").join(&name)).unwrap();
        }
        workspace
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    /// `line` is split at white space.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split_whitespace()).current_dir(self.dir.path()).stdin(Stdio::null());
        // Nothing may go by the user's kubeconfig, and anything that did would fail on this one.
        command.env("KUBECONFIG", self.path("no-such-kubeconfig"));
        if self.own_clusters {
            command.env("UPGAUGE_CACHE", self.path("cache"));
        }
        command
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    /// Starts upgauge in a process group of its own, as a shell would.
    pub fn start(&self, line: &str) -> Running {
        let mut command = self.command(line);
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                eprintln!("{line}");
                let _ = sender.send(line);
            }
        });
        Running { child, lines }
    }

    pub fn result(&self, case_dir: &str) -> CaseResult {
        serde_json::from_slice(&std::fs::read(self.path(case_dir).join("result.json")).unwrap()).unwrap()
    }

    pub fn recording(&self, case_dir: &str) -> Recording {
        Recording::read(std::fs::read(self.path(case_dir).join("recording.jsonl")).unwrap().as_slice())
            .unwrap()
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stderr, self.stdout);
        self
    }

    /// On either output.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stderr,
            self.stdout
        );
        self
    }
}

#[track_caller]
pub fn check<'a>(result: &'a CaseResult, name: &str) -> &'a CheckResult {
    result.checks.iter().find(|check| check.name == name).unwrap()
}

pub struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    /// Waits for a line of progress.
    #[track_caller]
    pub fn until_it_says(&self, text: &str) {
        while !self
            .lines
            .recv_timeout(DEADLINE)
            .unwrap_or_else(|_| panic!("upgauge never said {text:?}"))
            .contains(text)
        {}
    }

    /// To the whole group, as a terminal sends Ctrl-C.
    pub fn signal(&self, signal: Signal) {
        killpg(self.id(), signal).unwrap();
    }

    /// Every process that it has started, directly or not, parents first.
    pub fn descendants(&self) -> Vec<Descendant> {
        let all: Vec<Descendant> = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| {
                Descendant::read(Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?))
            })
            .collect();
        let mut found: Vec<Descendant> = all.iter().filter(|it| it.parent == self.id()).cloned().collect();
        let mut next = 0;
        while let Some(parent) = found.get(next).map(|it| it.id) {
            found.extend(all.iter().filter(|it| it.parent == parent).cloned());
            next += 1;
        }
        found
    }

    pub fn wait(mut self) -> Option<i32> {
        until("upgauge has ended", || self.child.try_wait().unwrap()).code()
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().try_into().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Clone, Debug)]
pub struct Descendant {
    pub id: Pid,
    pub command: String,
    parent: Pid,
    started: String,
}

impl Descendant {
    /// A zombie counts as gone.
    fn read(id: Pid) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let command = std::fs::read_to_string(format!("/proc/{id}/cmdline")).ok()?.replace('\0', " ");
        (fields[0] != "Z").then(|| Self {
            id,
            command,
            parent: Pid::from_raw(fields[1].parse().unwrap()),
            started: fields[19].to_owned(),
        })
    }

    pub fn is_alive(&self) -> bool {
        Self::read(self.id).is_some_and(|now| now.started == self.started)
    }

    pub fn signal(&self, signal: Signal) {
        assert!(self.is_alive(), "{self:?} has ended");
        kill(self.id, signal).unwrap();
    }
}

/// Waits, with a deadline, for something of which there is no notice.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
