//! Taking binaries out of a conda-forge package.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use crate::cache::Staging;
use crate::command::{self, Command};
use crate::{Environment, Program};

const LIMIT: Duration = Duration::from_secs(20 * 60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot prepare a package folder: {0}")]
    Prepare(io::Error),
    #[error(transparent)]
    Client(#[from] command::Error),
    #[error("the package gave no bin/{program}: {cause}")]
    Binary { program: Program, cause: io::Error },
}

pub fn client(environment: &Environment) -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"].into_iter().find_map(|name| environment.find(name))
}

/// Installs `spec` into a throwaway prefix and keeps only the programs, which are Go binaries and need nothing
/// else from it.
pub async fn install(
    client: &Path,
    spec: &str,
    programs: &[Program],
    index: &Path,
    staging: &Staging,
) -> Result<(), Error> {
    let scratch = staging.scratch();
    let (prefix, packages) = (scratch.join("prefix"), scratch.join("packages"));
    // Packages are unpacked afresh, so that a damaged one cannot come back. Only the large index is shared.
    fs::create_dir_all(index)
        .and_then(|()| fs::create_dir(&packages))
        .and_then(|()| std::os::unix::fs::symlink(index, packages.join("cache")))
        .map_err(Error::Prepare)?;

    // Only micromamba is sure to know `--no-rc`. An empty home hides the user's settings from the others, and
    // keeps all three from listing the prefix among the user's environments.
    Command::new(client)
        .without("CONDARC")
        .without("MAMBARC")
        .env("HOME", &scratch)
        .env("XDG_CONFIG_HOME", &scratch)
        .env("MAMBA_ROOT_PREFIX", scratch.join("root"))
        .env("CONDA_PKGS_DIRS", &packages)
        .args(["create", "--yes", "--no-deps", "--override-channels", "--channel", "conda-forge"])
        .args(client.ends_with("micromamba").then_some("--no-rc"))
        .arg("--prefix")
        .arg(&prefix)
        .arg(spec)
        .run(LIMIT)
        .await?;

    for &program in programs {
        fs::canonicalize(prefix.join("bin").join(program.name()))
            .and_then(|binary| fs::rename(binary, staging.output().join(program.name())))
            .map_err(|cause| Error::Binary { program, cause })?;
    }
    Ok(())
}
