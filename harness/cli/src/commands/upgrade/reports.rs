//! `OUT/summary.md` and each case's page, which are written however the command ends.

use std::path::{Path, PathBuf};

use upgauge_model::result::{self, CaseResult, Exit};
use upgauge_report::format::plain;
use upgauge_report::markdown::{self, Summary};
use upgauge_report::{html, terminal};

use crate::commands::report;
use crate::console;
use crate::failure::Failure;
use crate::files::read_json;

const SUMMARY: &str = "summary.md";

pub struct Reports {
    out: PathBuf,
    /// The user named the folder. Otherwise none is made just to say that nothing ran.
    is_named: bool,
    notes: Vec<String>,
    case_dirs: Vec<PathBuf>,
}

impl Reports {
    pub fn new(out: &Path, is_named: bool) -> Self {
        Self { out: out.to_owned(), is_named, notes: Vec::new(), case_dirs: Vec::new() }
    }

    /// In the terminal, and later in the summary.
    pub fn say(&mut self, note: &str) {
        console::print(&plain(note));
        self.notes.push(note.to_owned());
    }

    /// The folders of the cases that are about to run.
    pub fn expect(&mut self, case_dirs: &[PathBuf]) {
        self.case_dirs = case_dirs.to_vec();
    }

    /// A report that cannot be written breaks a command that would have passed, and hides no failure.
    pub fn write(mut self, outcome: Result<Exit, Failure>) -> Result<Exit, Failure> {
        if !self.is_named && !self.out.exists() {
            return outcome;
        }
        let exit = outcome.as_ref().map_or_else(|failure| failure.exit, |exit| *exit);
        let (mut results, mut pages, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for dir in &self.case_dirs {
            let Ok(result) = read_json::<CaseResult>(&dir.join(result::FILE)) else {
                let name = dir.strip_prefix(&self.out).unwrap_or(dir);
                self.notes.push(format!("{} has no result, so nothing is known of it.", name.display()));
                continue;
            };
            let page = dir.join(report::FILE);
            match write(&page, &html::case(&result)) {
                Ok(()) => pages.push(page),
                Err(problem) => problems.push(problem),
            }
            results.push(result);
        }
        let exit = problems.iter().fold(exit, |exit, problem| exit.max(problem.exit));
        let error = outcome.as_ref().err().or(problems.first()).map(|failure| failure.message.as_str());
        let summary = markdown::summary(&Summary { exit, results: &results, notes: &self.notes, error });
        let path = self.out.join(SUMMARY);
        if std::fs::read(&path).is_ok_and(|old| !old.starts_with(markdown::MARK.as_bytes())) {
            console::note(&plain(&format!(
                "note: {} is not upgauge's, and is left as it is",
                path.display()
            )));
        } else {
            problems.extend(write(&path, &summary).err());
            pages.extend((problems.is_empty() && !results.is_empty()).then_some(path));
        }
        if !results.is_empty() {
            console::print(&format!(
                "\n{}",
                terminal::ending(&results, &pages, console::colour()).trim_end()
            ));
        }
        problems.iter().for_each(|problem| console::note(&problem.to_string()));
        outcome.map(|exit| problems.iter().fold(exit, |exit, problem| exit.max(problem.exit)))
    }
}

fn write(path: &Path, content: &str) -> Result<(), Failure> {
    let written =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, content));
    written.map_err(Failure::io(plain(&format!("write {}", path.display()))))
}
