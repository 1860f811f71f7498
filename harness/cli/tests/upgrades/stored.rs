//! Recordings that are small enough to keep in the repository.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use upgauge_kube::object::text;
use upgauge_model::check::defaults::SETTLED;
use upgauge_model::recording::{Entry, Event, Recording};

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
