//! `upgauge check`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use upgauge_model::recording::{self, Event, Reader, Recording};
use upgauge_model::result::{CaseResult, Exit};
use upgauge_report::terminal;

use crate::console;
use crate::failure::Failure;

/// It changes nothing in the folder.
pub fn run(case_dir: &Path, json: bool) -> Result<Exit, Failure> {
    let result = judge(case_dir)?;
    if json {
        console::print(&serde_json::to_string_pretty(&result).map_err(Failure::broke)?);
    } else {
        console::print(terminal::case(&result, console::colour()).trim_end());
    }
    Ok(exit(&result))
}

/// An interrupted recording is only part of a run; the command that judges it was not interrupted.
pub fn exit(result: &CaseResult) -> Exit {
    if result.exit() == Exit::Interrupted { Exit::Inconclusive } else { result.exit() }
}

pub fn judge(case_dir: &Path) -> Result<CaseResult, Failure> {
    open(case_dir, upgauge_check::judge_file)
}

pub fn read(case_dir: &Path) -> Result<Recording, Failure> {
    open(case_dir, |file| Recording::read(BufReader::new(file)))
}

/// Reads no further than to the first such event.
pub fn has_event(case_dir: &Path, is_it: impl Fn(&Event) -> bool) -> Result<bool, Failure> {
    open(case_dir, |file| {
        let (_, mut lines) = Reader::open(BufReader::new(file))?;
        Ok(lines
            .find(|line| line.as_ref().map_or(true, |line| is_it(&line.entry.event)))
            .transpose()?
            .is_some())
    })
}

fn open<T>(case_dir: &Path, read: impl FnOnce(File) -> Result<T, recording::Error>) -> Result<T, Failure> {
    let path = if case_dir.is_file() { case_dir.to_owned() } else { case_dir.join(recording::FILE) };
    let found = File::open(&path).map_err(recording::Error::from).and_then(read);
    found.map_err(|error| Failure::input(format!("{}: {error}", path.display())))
}
