//! Building the Go modules that upgauge carries.

use std::io;
use std::path::Path;
use std::time::Duration;

use include_dir::{Dir, DirEntry, include_dir};

use crate::cache::Staging;
use crate::command::{self, Command};
use crate::{Program, fingerprint};

pub static STAND_IN: Dir<'static> = include_dir!("$OUT_DIR/helm-stand-in");
pub static FLUX_TOOLS: Dir<'static> = include_dir!("$OUT_DIR/flux-tools");
pub static KIND_TOOL: Dir<'static> = include_dir!("$OUT_DIR/kind-tool");

pub const STAND_IN_MODULE: &str = "upgauge.invalid/helm-stand-in";

const LIMIT: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write out the Go sources: {0}")]
    Sources(io::Error),
    #[error(transparent)]
    Build(#[from] command::Error),
}

/// The module of one of Flux's controllers, whose root is also its main package.
pub fn upstream_module(controller: Program) -> String {
    format!("github.com/fluxcd/{controller}")
}

/// Changes whenever a file's name or content does.
pub fn content_key(module: &'static Dir<'static>) -> String {
    let mut files = Vec::new();
    let mut pending: Vec<_> = module.entries().iter().collect();
    while let Some(entry) = pending.pop() {
        match entry {
            DirEntry::Dir(folder) => pending.extend(folder.entries()),
            DirEntry::File(file) => files.push([file.path().as_os_str().as_encoded_bytes(), file.contents()]),
        }
    }
    files.sort_unstable();
    fingerprint::key(files.into_iter().flatten())
}

pub async fn build(
    go: &Path,
    module: &Dir<'_>,
    package: &str,
    program: Program,
    staging: &Staging,
) -> Result<(), Error> {
    let scratch = staging.scratch();
    let sources = scratch.join("module");
    std::fs::create_dir(&sources).and_then(|()| module.extract(&sources)).map_err(Error::Sources)?;
    // Without cgo the binary is static, so it also runs in an empty image. With `-trimpath`, Go's own cache is
    // shared between modules and an interrupted build resumes. A lazier collector and no debugger's tables save a
    // seventh of the compiler's time; stack traces need neither.
    Command::new(go)
        .env("CGO_ENABLED", "0")
        .env("GOGC", "400")
        .env("GOWORK", "off")
        .env("GOTMPDIR", &scratch)
        .args(["build", "-C"])
        .arg(&sources)
        .args(["-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-w", "-buildvcs=false", "-o"])
        .arg(staging.output().join(program.name()))
        .arg(package)
        .run(LIMIT)
        .await?;
    Ok(())
}
