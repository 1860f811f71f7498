//! A user's folder of files, and the repository's own as the library.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use upgauge_model::scenario::Library;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    let mut pending =
        ["scenarios", "fixtures/platform", "fixtures/cdi", "fixtures/charts"].map(String::from).to_vec();
    while let Some(path) = pending.pop() {
        let full = repository().join(&path);
        if full.is_dir() {
            let names = fs::read_dir(full).unwrap().map(|entry| entry.unwrap().file_name());
            pending.extend(names.map(|name| format!("{path}/{}", name.display())));
        } else if full.is_file() {
            files.insert(path, &*fs::read(full).unwrap().leak());
        }
    }
    Library::new(files)
});
