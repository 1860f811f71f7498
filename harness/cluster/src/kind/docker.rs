//! The `docker` command, which kind itself needs too.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::error::Error;

const DEADLINE: Duration = Duration::from_secs(60);
const ANSWER_DEADLINE: Duration = Duration::from_secs(20);

/// The engine's version. The error says how to get an engine.
pub async fn engine() -> Result<String, Error> {
    within(ANSWER_DEADLINE, &["version", "--format", "{{.Server.Version}}"]).await.map_err(|error| {
        Error::Other(format!(
            "kind needs Docker, and no engine answers: {error}\n\
             Install and start Docker, or set DOCKER_HOST, or use --cluster local, which needs none."
        ))
    })
}

/// What the command prints on its standard output.
pub async fn run(args: &[&str]) -> Result<String, Error> {
    within(DEADLINE, args).await
}

pub async fn within(deadline: Duration, args: &[&str]) -> Result<String, Error> {
    let failed = |how: String| Error::Other(format!("`docker {}` {how}", args.join(" ")));
    let mut command = Command::new("docker");
    command.args(args).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(deadline, command.output())
        .await
        .map_err(|_| failed(format!("did not end within {deadline:?}")))?
        .map_err(|error| failed(format!("cannot be started: {error}")))?;
    if !output.status.success() {
        return Err(failed(format!("failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The ids of the containers, running or not, that have this label.
pub async fn labelled(label: &str, value: &str) -> Result<Vec<String>, Error> {
    let listed = run(&["ps", "--all", "--quiet", "--filter", &format!("label={label}={value}")]).await?;
    Ok(listed.lines().map(str::to_owned).collect())
}
