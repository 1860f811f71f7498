//! Runs `helm` or `flux` on a scratch folder, with none of the user's settings.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use upgauge_model::plan::NO_ROUTE;

use crate::error::Error;

/// Its standard output. If it refuses its input, the error has its last line.
pub fn run(
    program: &Path,
    dir: &Path,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Vec<u8>, Error> {
    let mut command = Command::new(program);
    command.args(args).current_dir(dir).stdin(Stdio::null());
    command.env_clear().envs(NO_ROUTE).env("HOME", dir).env("KUBECONFIG", "/dev/null");
    let output = command
        .output()
        .map_err(|error| Error::Machine(format!("cannot run {}: {error}", program.display())))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(Error::Invalid(said.lines().next_back().unwrap_or_default().trim_start_matches("Error: ").to_owned()))
}
