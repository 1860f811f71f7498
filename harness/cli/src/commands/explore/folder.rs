//! Copies of the files that a scenario needs, beside which its variants and findings are written.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Component, Path, PathBuf};

use upgauge_explore::summary;
use upgauge_model::archive;
use upgauge_model::plan::{Executable, Files, RunPlan};
use upgauge_model::scenario::{self, Origin, Script};

use crate::failure::Failure;

/// With more files or bytes than this beside a scenario, they are a project that it happens to lie in.
const LARGEST: (usize, u64) = (2_000, 32 << 20);

/// Paths are from `root`, which is the lowest folder that holds all that the scenario names.
#[derive(Default)]
pub struct Folder {
    root: PathBuf,
    /// Where the scenario's file is.
    home: PathBuf,
    copied: Vec<PathBuf>,
    linked: Vec<PathBuf>,
    built_in: Files,
}

impl Folder {
    pub fn of(origin: &Origin, script: &Script, out: &Path) -> Result<Self, Failure> {
        let Origin::File(file) = origin else {
            return Ok(Self { built_in: script.built_in.clone(), ..Self::default() });
        };
        Self::on_disk(file, script, out)
            .map_err(Failure::io(format!("read the files beside {}", file.display())))
    }

    fn on_disk(file: &Path, script: &Script, out: &Path) -> io::Result<Self> {
        let (file, out) = (tidy(file)?, tidy(out)?);
        let home = file.parent().unwrap_or(&file);
        let programs = script.plan.images.iter().filter_map(|image| match &image.executable {
            Executable::Path(path) => Some(path),
            _ => None,
        });
        let named: Vec<PathBuf> =
            script.named.iter().chain(programs).map(|it| tidy(it)).collect::<io::Result<_>>()?;
        let root = home.ancestors().find(|root| named.iter().all(|it| it.starts_with(root))).unwrap_or(home);

        // Other values of the parameters, and `exec`, may need files that this case does not name.
        let mut beside: Vec<PathBuf> = Vec::new();
        for entry in fs::read_dir(home)? {
            let entry = entry?;
            beside.extend((!entry.file_name().to_string_lossy().starts_with('.')).then(|| entry.path()));
        }
        beside.retain(|it| *it != file && !is_output(it, &out));
        let (mut copied, mut linked) = (Vec::new(), Vec::new());
        let mut room = LARGEST;
        if beside.iter().try_for_each(|it| list(it, &out, &mut room, &mut copied)).is_err() {
            copied.clear();
            linked = beside.into_iter().filter(|path| !named.iter().any(|it| it.starts_with(path))).collect();
            linked.retain(|it| !is_scenario(it));
        }
        // `upgauge run` would take another scenario for a part of the finding.
        copied.retain(|it| !is_scenario(it));
        named.iter().try_for_each(|it| list(it, &out, &mut (usize::MAX, u64::MAX), &mut copied))?;
        copied.retain(|it| *it != file);
        copied.sort();
        copied.dedup();
        let below = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let [copied, linked] = [copied, linked].map(|paths| paths.iter().map(|it| below(it)).collect());
        Ok(Self { root: root.to_owned(), home: below(home), copied, linked, built_in: Files::new() })
    }

    /// Returns where the scenario's file belongs. Only the owner may open the copy, which may hold Secrets.
    pub fn copy_to(&self, dir: &Path) -> Result<PathBuf, Failure> {
        let copy = || {
            dir.parent().map_or(Ok(()), fs::create_dir_all)?;
            DirBuilder::new().mode(0o700).create(dir)?;
            let home = dir.join(&self.home);
            fs::create_dir_all(&home)?;
            for path in &self.copied {
                dir.join(path).parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::copy(self.root.join(path), dir.join(path))?;
            }
            for path in self.linked.iter().filter(|it| !dir.join(it).exists()) {
                symlink(self.root.join(path), dir.join(path))?;
            }
            archive::write_folder(&home, &self.built_in)?;
            Ok(home)
        };
        copy().map_err(Failure::io(format!("copy the scenario's files to {}", dir.display())))
    }
}

/// Adds the files at or below the path, and fails once they are more than there is room for.
fn list(path: &Path, out: &Path, room: &mut (usize, u64), files: &mut Vec<PathBuf>) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    let left = room.0.checked_sub(1).zip(room.1.checked_sub(metadata.len()));
    *room = left.ok_or(io::ErrorKind::FileTooLarge)?;
    files.extend(metadata.is_file().then(|| path.to_owned()));
    if metadata.is_dir() {
        for entry in fs::read_dir(path)? {
            let path = entry?.path();
            if !path.ends_with(".git") && !is_output(&path, out) {
                list(&path, out, room, files)?;
            }
        }
    }
    Ok(())
}

fn is_output(path: &Path, out: &Path) -> bool {
    let is_run = path.join(RunPlan::FILE).exists()
        && crate::files::read_json::<RunPlan>(&path.join(RunPlan::FILE)).is_ok();
    path == out || path.ends_with("upgauge-out") || path.join(summary::FILE).exists() || is_run
}

fn is_scenario(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "yaml" || it == "yml") && scenario::is_scenario(path)
}

/// Absolute, and without `..`. Links stay, since the copy must have the layout that the scenario spells.
fn tidy(path: &Path) -> io::Result<PathBuf> {
    let mut tidy = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    Ok(tidy)
}
