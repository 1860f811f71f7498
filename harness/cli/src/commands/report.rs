//! `upgauge report`.

use std::path::{Path, PathBuf};

use upgauge_model::result::Exit;
use upgauge_report::markdown::{self, Summary};
use upgauge_report::{format, html};

use crate::commands::check;
use crate::console;
use crate::failure::Failure;

pub const FILE: &str = "report.html";

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that holds recording.jsonl
    case_dir: PathBuf,
    /// Where to write the page [default: CASE_DIR/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the Markdown summary for a pull request, and write no page
    #[arg(long, conflicts_with = "out")]
    summary: bool,
}

/// It ends as `upgauge check` does, so that writing the page of a failed case never reads as a pass.
pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let given = &arguments.case_dir;
    let result = check::judge(given)?;
    if arguments.summary {
        let (results, exit) = (std::slice::from_ref(&result), check::exit(&result));
        console::print(markdown::summary(&Summary { exit, results, notes: &[], error: None }).trim_end());
        return Ok(exit);
    }
    let beside = if given.is_file() { given.with_file_name(FILE) } else { given.join(FILE) };
    let out = arguments.out.as_deref().unwrap_or(&beside);
    let shown = format::plain(&out.display().to_string());
    std::fs::create_dir_all(out.parent().unwrap_or(Path::new("")))
        .and_then(|()| std::fs::write(out, html::case(&result)))
        .map_err(Failure::io(format!("write {shown}")))?;
    console::print(&shown);
    Ok(check::exit(&result))
}
