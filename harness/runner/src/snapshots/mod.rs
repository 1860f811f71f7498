//! Lets a case on `local` begin where an earlier one has been: with Flux up, or with its old ref installed.

mod key;
mod store;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use upgauge_cluster::memory::{self, Claimed, Memory};
use upgauge_cluster::{ClusterKind, Image, Local};
use upgauge_kube::object::Key;

use self::store::Store;
pub use self::store::remove_all;
use crate::job::Job;
use crate::recorder::Carried;

/// Where snapshots are kept, and for which build of upgauge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshots {
    pub dir: PathBuf,
    /// The digest of this program.
    pub build: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Flux is up. Such a snapshot has no credential, and nothing of the user's.
    Started,
    /// The steps before the first one that a check looks at have run.
    Installed,
}

/// What a snapshot holds beside the cluster's files.
#[derive(Serialize, Deserialize)]
pub struct State<C> {
    pub cluster: C,
    pub flux_images: Vec<Image>,
    pub installed: Option<Installed>,
}

#[derive(Serialize, Deserialize)]
pub struct Installed {
    /// RFC 3339.
    pub taken_at: String,
    /// A digest of each object, which a restart must not change.
    pub objects: Vec<(Key, String)>,
    pub recording: Carried,
}

/// The snapshots that one case can use.
#[derive(Default)]
pub struct Shelf {
    /// With the key of each.
    stages: Vec<(Stage, Store, String)>,
    /// How many steps [`Stage::Installed`] stands for.
    pub steps: usize,
    /// The stage that was unpacked last.
    last: Cell<Option<Stage>>,
    /// Its file, until the cluster has been seen to work.
    on_trial: RefCell<Option<PathBuf>>,
}

impl Shelf {
    pub fn new(snapshots: Option<&Snapshots>, job: &Job) -> Self {
        let Some(Snapshots { dir, build }) = snapshots.filter(|_| job.cluster == ClusterKind::Local) else {
            return Self::default();
        };
        let (started, steps) = (key::started(build, job), key::installing_steps(&job.plan));
        let installed = (steps > 0).then(|| key::installed(&started, &job.plan, steps));
        let installed = installed.map(|key| (Stage::Installed, Store::new(dir.join("installed")), key));
        let stages =
            installed.into_iter().chain([(Stage::Started, Store::new(dir.join("started")), started)]);
        Self { stages: stages.collect(), steps, ..Self::default() }
    }

    /// Puts the files of the furthest snapshot into a cluster's folder. After one has failed, it takes an earlier stage.
    pub fn unpack(&self, dir: &Path) -> std::io::Result<Option<State<Claimed>>> {
        let untried =
            self.stages.iter().filter(|(stage, ..)| self.last.get().is_none_or(|last| *stage < last));
        for (stage, store, key) in untried {
            for (file, State { cluster, flux_images, installed }) in store.list::<State<Memory>>(key) {
                let Some(cluster) = cluster.claim() else { continue };
                if store::unpack(&file, dir)? {
                    self.last.set(Some(*stage));
                    self.on_trial.replace(Some(file));
                    return Ok(Some(State { cluster, flux_images, installed }));
                }
            }
        }
        Ok(None)
    }

    /// The restored cluster works, so what happens from here on is the case's own doing.
    pub fn trust(&self) {
        self.on_trial.take();
    }

    /// Removes the snapshot on which a cluster has just failed, if there is one.
    pub fn discard(&self) -> bool {
        self.on_trial.take().map(std::fs::remove_file).is_some()
    }

    /// A restart changes this ref's objects, so for a while no snapshot of it is made.
    pub fn refuse_installed(&self) {
        self.of(Stage::Installed).inspect(|(store, key)| store.refuse(key));
    }

    pub fn wants(&self, stage: Stage) -> bool {
        // Each cluster that runs at one time needs other ports, and so an installed ref of its own.
        let is_wanted = |(store, key): (&Store, &str)| match stage {
            Stage::Started => !store.has(key),
            Stage::Installed => !store.is_refused(key),
        };
        self.of(stage).is_some_and(is_wanted)
    }

    /// `state` is asked while the cluster stands still. A case does not fail for want of a snapshot.
    pub fn keep(
        &self,
        stage: Stage,
        dir: &Path,
        cluster: &Local,
        state: impl FnOnce() -> Option<State<Memory>>,
    ) {
        let Some((store, key)) = self.of(stage) else { return };
        let mut names = vec![memory::DATA];
        if stage == Stage::Installed {
            names.extend(
                memory::CREDENTIALS_AND_VOLUMES
                    .into_iter()
                    .chain(crate::steps::FOLDERS)
                    .chain([Carried::FILE]),
            );
        }
        let draft = cluster.frozen(|| state().map(|state| store.draft(&state, dir, &names)));
        if let Some(Err(error)) = draft.map(|draft| store.publish(draft?, key)) {
            tracing::warn!(%error, "no snapshot was kept");
        }
    }

    fn of(&self, wanted: Stage) -> Option<(&Store, &str)> {
        self.stages.iter().find(|(stage, ..)| *stage == wanted).map(|(_, store, key)| (store, key.as_str()))
    }
}
