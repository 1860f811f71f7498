//! Gathers the Go sources that the crate embeds.
//!
//! They are copied first so that tests, and a binary that somebody built in place, neither swell upgauge nor
//! change the key under which a build is cached.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for module in ["helm-stand-in", "flux-tools", "kind-tool"] {
        let from = Path::new("../../fixtures").join(module);
        let to = out.join(module);
        println!("cargo::rerun-if-changed={}", from.display());
        if to.exists() {
            fs::remove_dir_all(&to)?;
        }
        copy_sources(&from, &to)?;
    }
    Ok(())
}

fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_source = name.ends_with(".go") && !name.ends_with("_test.go");
        if entry.file_type()?.is_dir() {
            if name != "testdata" {
                copy_sources(&entry.path(), &to.join(name))?;
            }
        } else if is_source || name == "go.mod" || name == "go.sum" {
            fs::copy(entry.path(), to.join(name))?;
        }
    }
    Ok(())
}
