//! An upgauge that is still running, and the processes that it has started.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::{DEADLINE, until};

pub struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    /// Starts it in a process group of its own, as a shell would.
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.process_group(0).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                eprintln!("{line}");
                let _ = sender.send(line);
            }
        });
        Self { child, lines }
    }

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
        until("upgauge has ended", || self.ended()).code()
    }

    pub fn ended(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn id(&self) -> Pid {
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
