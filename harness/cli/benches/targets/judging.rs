//! How long judging takes, and how that grows with the recording.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use upgauge_model::Seconds;
use upgauge_model::recording::{self, Entry, Event};

use crate::support::{Running, Workspace};
use crate::table::{Table, median, peak_memory_of, time};

const COPIES: u32 = 10;

pub fn measure(case_dir: &Path, scratch: &Path, table: &mut Table) {
    let events = lengthen(case_dir, scratch);
    let workspace = Workspace::new();
    let [once, tenfold] = [case_dir, scratch].map(|dir| {
        median(|_| ["check", "report"].iter().map(|verb| time(workspace.command(verb).arg(dir))).sum())
    });
    let peak = peak_memory_of(Running::of(workspace.command("check").arg(scratch).stdout(Stdio::null())));
    table.row("peak memory in MiB of judging ten times the events", peak, ..500.0, "`check`");
    std::fs::remove_dir_all(scratch).unwrap();
    table.row("seconds for check and then report", once, ..2.0, &format!("{events} events"));
    table.row(
        "the same at ten times the events, over that",
        tenfold / once,
        ..=12.0,
        &format!("{tenfold:.2} s"),
    );
}

/// Writes the run ten times in a row, each time with releases of other names. Returns its number of events.
fn lengthen(case_dir: &Path, to: &Path) -> usize {
    let original = std::fs::read_to_string(case_dir.join(recording::FILE)).unwrap();
    let lines: Vec<&str> = original.lines().collect();
    let read = |line: &str| serde_json::from_str::<Entry>(line).unwrap();
    let length = read(lines[lines.len() - 1]).t;
    std::fs::create_dir_all(to).unwrap();
    let mut file = BufWriter::new(File::create_new(to.join(recording::FILE)).unwrap());
    for copy in 0..COPIES {
        // The first line is the header, and the last is the end.
        for line in &lines[usize::from(copy > 0)..lines.len() - usize::from(copy < COPIES - 1)] {
            let mut entry = read(&line.replace("app-", &format!("app{copy}-")));
            delay(&mut entry, f64::from(copy) * length);
            writeln!(file, "{}", serde_json::to_string(&entry).unwrap()).unwrap();
        }
    }
    file.flush().unwrap();
    lines.len()
}

fn delay(entry: &mut Entry, by: Seconds) {
    entry.t += by;
    match &mut entry.event {
        Event::Log(line) => line.at += by,
        Event::Audit(write) => write.at += by,
        Event::Scrape(scrape) => scrape.asked += by,
        Event::Gap { from, .. } => *from += by,
        _ => {}
    }
}
