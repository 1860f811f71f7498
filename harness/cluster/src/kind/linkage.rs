//! What a program needs beside itself in order to run in a container.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::error::{Error, io};

/// ELF, 64 bits, little-endian.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const PT_INTERP: u64 = 3;
const PATH_MAX: u64 = 4096;

#[derive(Debug, Default)]
pub struct Linkage {
    /// Unset if the program is static.
    pub loader: Option<PathBuf>,
    /// By the names under which the loader looks for them.
    pub libraries: Vec<(String, PathBuf)>,
}

impl Linkage {
    pub async fn of(program: &Path) -> Result<Self, Error> {
        let Some(loader) = loader(program).map_err(io(format!("read {}", program.display())))? else {
            return Ok(Self::default());
        };
        let listed = Command::new(&loader).arg("--list").arg(program).kill_on_drop(true).output().await;
        let listed = listed.map_err(io(format!("run {}", loader.display())))?;
        if !listed.status.success() {
            let cause = String::from_utf8_lossy(&listed.stderr);
            return Err(Error::Other(format!("{} lacks a library: {}", program.display(), cause.trim())));
        }
        let libraries = String::from_utf8_lossy(&listed.stdout).lines().filter_map(library).collect();
        Ok(Self { loader: Some(loader), libraries })
    }
}

/// The loader that the program's headers name. It is an error if the file is no Linux binary.
pub fn loader(program: &Path) -> std::io::Result<Option<PathBuf>> {
    let file = File::open(program)?;
    let bytes = |offset: u64, length: u64| {
        let mut bytes = vec![0; length as usize];
        file.read_exact_at(&mut bytes, offset).map(|()| bytes)
    };
    let number = |offset: u64, length: u64| {
        bytes(offset, length).map(|bytes| bytes.iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte)))
    };
    if !bytes(0, MAGIC.len() as u64).is_ok_and(|start| start == MAGIC) {
        return Err(std::io::Error::other("it is not a 64-bit Linux binary"));
    }
    let (table, entry_size, entries) = (number(0x20, 8)?, number(0x36, 2)?, number(0x38, 2)?);
    for header in (0..entries).map(|index| table.saturating_add(index * entry_size)) {
        if number(header, 4)? == PT_INTERP {
            let path = bytes(number(header + 0x08, 8)?, number(header + 0x20, 8)?.min(PATH_MAX))?;
            return Ok(Some(String::from_utf8_lossy(&path).trim_end_matches('\0').into()));
        }
    }
    Ok(None)
}

/// A line such as `libc.so.6 => /lib/libc.so.6 (0x7f46)`. The loader itself is listed by its path.
fn library(line: &str) -> Option<(String, PathBuf)> {
    let (name, found) = line.trim().split_once(" => ")?;
    let (path, _) = found.rsplit_once(" (")?;
    (!name.starts_with('/')).then(|| (name.to_owned(), path.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_dynamic_program_has_a_loader_and_a_libc_and_a_script_is_refused() {
        let linkage = Linkage::of(&std::env::current_exe().unwrap()).await.unwrap();
        assert!(linkage.loader.unwrap().is_file());
        assert!(linkage.libraries.iter().any(|(name, path)| name.starts_with("libc.") && path.is_file()));

        let script = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(script.path(), "#!/bin/sh\n").unwrap();
        assert!(
            Linkage::of(script.path()).await.unwrap_err().to_string().contains("not a 64-bit Linux binary")
        );
    }
}
