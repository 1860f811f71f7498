//! The `exec` step.

use std::path::Path;

use tokio::process::Command;
use upgauge_cluster::process::Process;
use upgauge_cluster::{KUBECONFIG, LOGS};

use super::{CaseRun, Error};

impl CaseRun<'_> {
    /// The command keeps the user's environment, apart from the kubeconfig.
    pub(super) async fn exec(&self, words: &[String], dir: Option<&Path>) -> Result<(), Error> {
        let (program, args) =
            words.split_first().ok_or_else(|| Error::Step("the command is empty".to_owned()))?;
        let dir = dir.unwrap_or(self.dir);
        let mut command =
            if program.contains('/') { Command::new(dir.join(program)) } else { Command::new(program) };
        command.args(args).current_dir(dir).env("KUBECONFIG", self.dir.join(KUBECONFIG));
        let log = self.dir.join(LOGS).join(format!("exec-{:.3}.log", self.recorder.now()));
        self.waiting_for.send_replace(format!("{program} to exit"));
        let run = async { Process::start(command, &log)?.succeed().await };
        run.await.map_err(|error| Error::Step(error.to_string()))
    }
}
