//! `upgauge check`.

use std::fs::File;
use std::io::BufReader;
use std::mem::ManuallyDrop;
use std::path::Path;

use upgauge_model::recording::{self, Recording};
use upgauge_model::result::{CaseResult, Exit};
use upgauge_report::terminal;

use crate::console;
use crate::failure::Failure;

/// It changes nothing in the folder.
pub fn run(case_dir: &Path, json: bool) -> Result<Exit, Failure> {
    let result = judge_before_exit(case_dir)?;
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
    Ok(upgauge_check::judge(&read(case_dir)?))
}

/// Leaves the recording in memory: freeing it piece by piece would take a good part of the command's time.
pub fn judge_before_exit(case_dir: &Path) -> Result<CaseResult, Failure> {
    Ok(upgauge_check::judge(&ManuallyDrop::new(read(case_dir)?)))
}

pub fn read(case_dir: &Path) -> Result<Recording, Failure> {
    let path = if case_dir.is_file() { case_dir.to_owned() } else { case_dir.join(recording::FILE) };
    let recording = File::open(&path)
        .map_err(recording::Error::from)
        .and_then(|file| Recording::read(BufReader::new(file)));
    recording.map_err(|error| Failure::input(format!("{}: {error}", path.display())))
}
