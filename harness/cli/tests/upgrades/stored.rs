//! Recordings that are small enough to keep in the repository.

use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use upgauge_kube::object::text;
use upgauge_model::check::defaults::SETTLED;
use upgauge_model::recording::{Entry, Event, Recording};
use upgauge_model::result::CaseResult;

/// From a file, as the commands do. The library must come to the same from memory.
pub fn judge(path: &Path) -> CaseResult {
    let in_memory = upgauge_check::judge(&read(path));
    let mut file = tempfile::tempfile().unwrap();
    std::io::copy(&mut GzDecoder::new(File::open(path).unwrap()), &mut file).unwrap();
    file.rewind().unwrap();
    assert_eq!(upgauge_check::judge_file(file).unwrap(), in_memory);
    in_memory
}

pub fn read(path: &Path) -> Recording {
    let file = File::open(path)
        .unwrap_or_else(|error| panic!("{}: {error}; `make upgrades RECORD=1` records it", path.display()));
    Recording::read(BufReader::new(GzDecoder::new(file))).unwrap()
}

pub fn write(Recording { mut header, mut entries }: Recording, path: &Path) {
    // The command and the overrides have the recording machine's paths.
    header.command.clear();
    let is_settled = |entry: &&Entry| matches!(&entry.event, Event::Moment { name } if name == SETTLED);
    let settled = entries.iter().find(is_settled).map_or(0.0, |entry| entry.t);
    entries.retain(|entry| match &entry.event {
        Event::Override { .. } => false,
        Event::Audit(_) => entry.t >= settled,
        Event::Object(object) => !text(object, "/metadata/name").ends_with(".toolkit.fluxcd.io"),
        _ => true,
    });
    let mut file = GzEncoder::new(File::create(path).unwrap(), Compression::best());
    for entry in [Entry { t: 0.0, event: Event::Header(Box::new(header)) }].iter().chain(&entries) {
        writeln!(file, "{}", serde_json::to_string(entry).unwrap()).unwrap();
    }
    file.finish().unwrap();
}
