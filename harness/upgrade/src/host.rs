//! What planning asks of the program that it runs in.

use std::fmt;
use std::fs::Permissions;
use std::num::NonZero;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use upgauge_model::component::Component;
use upgauge_model::plan::NO_ROUTE;

use crate::error::Error;

pub type Progress = dyn Fn(&str) + Send + Sync;
/// Gives the path of `helm`, if it can be had.
pub type InstallHelm = dyn Fn() -> Option<PathBuf> + Send + Sync;
/// Installs a Flux release, or with no version the run's own, and gives the controllers that will run.
pub type InstallFlux = dyn Fn(Option<&str>) -> Option<Vec<Component>> + Send + Sync;

/// By default planning is silent, renders no chart, and takes no other Flux than the run's own.
#[derive(Clone, Default)]
pub struct Host {
    pub progress: Option<Arc<Progress>>,
    pub install_helm: Option<Arc<InstallHelm>>,
    pub install_flux: Option<Arc<InstallFlux>>,
    /// The Kubernetes release for which charts are rendered.
    pub kubernetes: Option<String>,
    pub stop: Stop,
}

/// Ends planning from another thread.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<RwLock<bool>>);

impl Stop {
    /// Returns once planning has nothing on disk and will put nothing there.
    pub fn stop(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("kubernetes", &self.kubernetes).finish_non_exhaustive()
    }
}

impl Host {
    pub(crate) fn say(&self, text: &str) {
        self.progress.iter().for_each(|progress| progress(text));
    }

    /// Lends a folder that only its owner may open, since it will hold the repository's Secrets.
    pub(crate) fn with_folder<T>(&self, work: impl FnOnce(&Path) -> Result<T, Error>) -> Result<T, Error> {
        let stopped = self.stop.0.read().unwrap_or_else(PoisonError::into_inner);
        if *stopped {
            return Err(Error::Environment("planning was stopped".to_owned()));
        }
        let folder = tempfile::Builder::new()
            .prefix("upgauge-plan-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        work(&folder.path().canonicalize()?)
    }

    /// Does the jobs on every core, and gives their results in order. `what` names them for somebody who waits.
    pub(crate) fn each<J: Sync, T: Send>(
        &self,
        what: &str,
        jobs: &[J],
        work: impl Fn(&J) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let next = AtomicUsize::new(0);
        let worker = || {
            let take = || {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let job = jobs.get(index)?;
                self.say(&format!("{what} ({}%)", 100 * index / jobs.len()));
                Some((index, work(job)))
            };
            Vec::from_iter(std::iter::from_fn(take))
        };
        let mut done: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..cores().min(jobs.len())).map(|_| scope.spawn(worker)).collect();
            threads
                .into_iter()
                .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs `flux` or `helm` in a folder, with no way to a network or a cluster. Gives its output, or else its complaint.
pub(crate) fn run_sealed(mut command: Command, home: &Path) -> Result<Result<String, String>, Error> {
    // With no PATH there is no git for a remote base.
    command.env_clear().envs(NO_ROUTE).env("KUBECONFIG", "/dev/null").env("HOME", home).env("TMPDIR", home);
    let output = command.current_dir(home).stdin(Stdio::null()).output().map_err(|error| {
        Error::Environment(format!("cannot run {}: {error}", command.get_program().display()))
    })?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
}
