//! Renders a chart with the `helm` program, which is given no network, no cluster and none of the user's settings.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use upgauge_model::plan::NO_ROUTE;
use upgauge_model::yaml;

use super::manifest::Manifest;

pub struct Helm {
    pub program: PathBuf,
    /// An empty folder.
    pub home: PathBuf,
    /// What `.Capabilities` tells a chart: the cluster's version, and each `GROUP/VERSION[/KIND]` that it serves.
    pub kube_version: String,
    pub api_versions: Vec<String>,
}

/// What one revision of a Helm release was rendered from.
#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    /// A folder or an archive.
    pub chart: PathBuf,
    /// The chart's own values.
    pub defaults: Value,
    /// The user's.
    pub values: Value,
}

impl Helm {
    /// Nothing if the chart refuses these values. Helm's reason is dropped, since it may quote one.
    pub(super) async fn template(&self, release: &Release, values: &Value) -> io::Result<Option<Manifest>> {
        let mut command = Command::new(&self.program);
        // A schema would refuse a marker whether or not a template reads it, and may name a URL.
        command.args(["template", "--skip-schema-validation", "--values=-"]);
        command.args(["--namespace", &release.namespace, "--kube-version", &self.kube_version]);
        command.args(self.api_versions.iter().map(|it| format!("--api-versions={it}")));
        command.args(["--", &release.name]).arg(&release.chart);
        command.env_clear().envs(NO_ROUTE).env("KUBECONFIG", "/dev/null").env("HOME", &self.home);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // If Helm does not read them, it has failed, and its exit status says so.
            _ = input.write_all(values.to_string().as_bytes()).await;
        }
        let output = child.wait_with_output().await?;
        let objects = yaml::documents(&String::from_utf8_lossy(&output.stdout));
        Ok(objects.ok().filter(|_| output.status.success()).map(Manifest::new))
    }
}
