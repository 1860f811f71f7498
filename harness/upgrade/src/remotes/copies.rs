//! The local copies that `--source` names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use upgauge_kube::address;
use upgauge_model::archive;
use upgauge_model::plan::Files;

use super::lack::Lack;
use crate::chart;
use crate::error::Error;
use crate::repository::{Repository, Snapshot, unread};

/// By normal URL.
pub struct Copies(BTreeMap<String, LocalCopy>);

pub struct LocalCopy {
    pub path: PathBuf,
    /// The old and the new one, of a clone that moves with the upgrade.
    pub refs: Option<[Snapshot; 2]>,
}

/// `PATH@OLD..NEW` in its parts. A path that exists is taken as it is written.
pub fn split_refs(written: &Path) -> (&Path, Option<[&str; 2]>) {
    let split = written.to_str().filter(|_| !written.exists()).and_then(|text| {
        text.match_indices('@').find_map(|(at, _)| {
            let (old, new) = text[at + 1..].split_once("..")?;
            Some((Path::new(&text[..at]), Some([old, new]))).filter(|(path, _)| path.is_dir())
        })
    });
    split.unwrap_or((written, None))
}

impl Copies {
    pub fn new(sources: &[(String, PathBuf)]) -> Result<Self, Error> {
        let named = |(url, written): &(String, PathBuf)| {
            let copy = LocalCopy::new(written)
                .map_err(|error| Error::Input(format!("--source {}: {error}", address::public(url))))?;
            Ok((address::normal(url), copy))
        };
        sources.iter().map(named).collect::<Result<_, Error>>().map(Self)
    }

    pub fn get(&self, url: &str) -> Option<&LocalCopy> {
        self.0.get(&address::normal(url))
    }
}

impl LocalCopy {
    fn new(written: &Path) -> Result<Self, Error> {
        let (path, refs) = split_refs(written);
        if !path.exists() {
            return Err(Error::Input(format!("{} does not exist", path.display())));
        }
        let resolve = |[old, new]: [&str; 2]| {
            let repository = Repository::open(path).ok().filter(Repository::is_top);
            let repository = repository.ok_or_else(|| {
                Error::Input(format!("{} has two refs, and is not the top of a clone", path.display()))
            })?;
            let new = repository.resolve(new, None)?;
            Ok::<_, Error>([repository.resolve(old, Some(&new))?, new])
        };
        Ok(Self { path: path.to_owned(), refs: refs.map(resolve).transpose()? })
    }

    pub fn has_charts(&self) -> bool {
        self.candidates()
            .iter()
            .any(|it| it.join("Chart.yaml").is_file() || it.extension().is_some_and(|it| it == "tgz"))
    }

    /// Every version of a chart. With `any_name`, a copy that is itself a chart counts whatever it is called.
    pub fn charts(&self, name: &str, any_name: bool) -> Result<Vec<Files>, Lack> {
        if self.refs.is_some() {
            return Err(Lack::Absent(
                "its --source has two refs, and a chart is chosen by its version".to_owned(),
            ));
        }
        let (mut charts, mut others) = (Vec::new(), Vec::new());
        for candidate in self.candidates() {
            let unreadable = |error| Error::Input(format!("{}: {error}", candidate.display()));
            let (file_name, is_itself) =
                (candidate.file_name().unwrap_or_default().to_string_lossy(), candidate == self.path);
            let files = if candidate.join("Chart.yaml").is_file() {
                archive::read_folder(&candidate).map_err(unreadable)?
            } else if !file_name.ends_with(".tgz") {
                continue;
            } else if file_name.starts_with(name) || is_itself {
                let bytes = std::fs::read(&candidate).map_err(unreadable)?;
                if unread::lfs_object(&bytes).is_some() {
                    return Err(Lack::Absent(format!(
                        "{} is a Git LFS pointer; run `git lfs pull`",
                        candidate.display()
                    )));
                }
                archive::unpack_chart(&bytes).map_err(unreadable)?
            } else {
                others.push(file_name.into_owned());
                continue;
            };
            chart::validate(&files, &candidate.to_string_lossy())?;
            match chart::field(&files, "name") {
                called if called == name || is_itself && any_name => charts.push(files),
                called => others.push(called),
            }
        }
        if charts.is_empty() {
            let held =
                if others.is_empty() { String::new() } else { format!(", only {:.200}", others.join(", ")) };
            return Err(Lack::Absent(format!(
                "its --source {} holds no chart {name}{held}",
                self.path.display()
            )));
        }
        Ok(charts)
    }

    /// A chart may be the path itself, or be in it or in its `charts` folder.
    fn candidates(&self) -> Vec<PathBuf> {
        let path = &self.path;
        if !path.is_dir() || path.join("Chart.yaml").is_file() {
            return vec![path.clone()];
        }
        let entries = [path.clone(), path.join("charts")].into_iter().filter_map(|dir| dir.read_dir().ok());
        let mut found: Vec<PathBuf> =
            entries.flatten().filter_map(|entry| Some(entry.ok()?.path())).collect();
        found.sort();
        found
    }
}
