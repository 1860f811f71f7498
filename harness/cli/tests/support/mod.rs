//! Runs the real binary as a user would.
//!
//! Tests take their helm-controller from `UPGAUGE_HELM_CONTROLLER`, which the binary reads itself.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part of this")]

pub mod load;
pub mod observer;
mod repositories;
mod running;
pub mod small;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use upgauge_model::recording::Recording;
use upgauge_model::result::{CaseResult, CheckResult};

pub use self::running::{Descendant, Running};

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
        Self::new().apart(&["clusters"])
    }

    /// It begins with no snapshot, and no other run uses those that it makes.
    pub fn with_own_snapshots(self) -> Self {
        self.apart(&["clusters", "snapshots"])
    }

    /// Shares all of the cache but these folders.
    fn apart(self, own: &[&str]) -> Self {
        let workspace = Self { own_clusters: true, ..self };
        let shared = upgauge_tools::cache_dir().unwrap();
        for name in ["starting", "snapshots"] {
            std::fs::create_dir_all(shared.join(name)).unwrap();
        }
        std::fs::create_dir(workspace.path("cache")).unwrap();
        for name in std::fs::read_dir(&shared)
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .filter(|name| !own.iter().any(|own| name == own))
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

    pub fn script(&self, relative: &str, body: &str) -> &Self {
        self.write(relative, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(self.path(relative), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    /// Commits the files in `tree`, and no others, to the repository at `relative`, and tags them.
    pub fn commit(&self, relative: &str, tree: &Path, tag: &str) {
        let git = |work_tree: &Path, line: &str| {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
            git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_DIR", self.path(relative).join(".git"));
            Output::of(git.env("GIT_WORK_TREE", work_tree).current_dir(work_tree)).exits(0);
        };
        std::fs::create_dir_all(self.path(relative)).unwrap();
        git(&self.path(relative), "init --initial-branch=main");
        for line in ["read-tree --empty", "add --all", "commit --message=next", &format!("tag {tag}")] {
            git(tree, line);
        }
        git(&self.path(relative), "reset --hard");
    }

    /// Builds `fixtures/sample-server` as a static program.
    pub fn sample_server(&self, relative: &str) -> &Self {
        let mut go = Command::new("go");
        go.args(["build", "-trimpath", "-gcflags=all=-dwarf=false", "-buildvcs=false", "-o"])
            .arg(self.path(relative));
        Output::of(go.env("CGO_ENABLED", "0").current_dir(repository("fixtures/sample-server"))).exits(0);
        self
    }

    /// Where an installed program is.
    pub fn program(&self, name: &str) -> PathBuf {
        let survey = self.run(&format!("doctor --install {name}")).stdout;
        let row = survey.lines().find(|row| row.starts_with(&format!("{name} ")));
        row.and_then(|row| row.split_once(") at ")).unwrap_or_else(|| panic!("{survey}")).1.into()
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    pub fn start(&self, line: &str) -> Running {
        Running::of(&mut self.command(line))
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
