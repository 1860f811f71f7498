//! The JSON files of a run.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::Failure;

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Failure> {
    let read = std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    read.map_err(|error| Failure::input(format!("{}: {error}", path.display())))
}

/// Writes a new file, and never replaces one.
pub fn write_json(path: &Path, content: &impl Serialize) -> Result<(), Failure> {
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        File::create_new(path)?.write_all((serde_json::to_string_pretty(content)? + "\n").as_bytes())
    };
    write().map_err(Failure::io(format!("write {}", path.display())))
}
