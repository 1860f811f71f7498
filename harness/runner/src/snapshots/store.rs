//! A private folder of snapshots. Each is one archive, `KEY.DIGEST.tar`, which is complete when it gets its name.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

/// The archive's first entry.
const STATE: &str = "state.json";
const REFUSED: &str = "refused";
/// Since a file was last used.
const LONGEST_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
const MOST_BYTES: u64 = 1 << 30;

pub struct Store(PathBuf);

impl Store {
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub fn has(&self, key: &str) -> bool {
        self.archives(key).next().is_some()
    }

    /// With the state of each. One whose state cannot be read is removed.
    pub fn list<T: DeserializeOwned>(&self, key: &str) -> impl Iterator<Item = (PathBuf, T)> {
        self.archives(key).filter_map(|file| {
            let state = read_state(&file).inspect_err(|_| drop(fs::remove_file(&file))).ok()?;
            Some((file, state))
        })
    }

    pub fn refuse(&self, key: &str) {
        let _ = File::create(self.0.join(format!("{key}.{REFUSED}")));
    }

    pub fn is_refused(&self, key: &str) -> bool {
        self.0.join(format!("{key}.{REFUSED}")).exists()
    }

    /// Packs those of the named entries of `dir` that exist.
    pub fn draft(&self, state: &impl Serialize, dir: &Path, names: &[&str]) -> io::Result<NamedTempFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let mut archive = tar::Builder::new(NamedTempFile::new_in(&self.0)?);
        archive.follow_symlinks(false);
        let (state, mut header) = (serde_json::to_vec(state)?, tar::Header::new_gnu());
        header.set_size(state.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, STATE, state.as_slice())?;
        for (name, path) in names.iter().map(|name| (name, dir.join(name))) {
            if path.is_dir() {
                archive.append_dir_all(name, path)?;
            } else if path.exists() {
                archive.append_path_with_name(path, name)?;
            }
        }
        archive.into_inner()
    }

    pub fn publish(&self, draft: NamedTempFile, key: &str) -> io::Result<()> {
        let name = format!("{key}.{}.tar", digest(draft.path())?);
        draft.persist(self.0.join(name))?;
        self.trim(MOST_BYTES);
        Ok(())
    }

    /// Removes what is old, and what was used longest ago once there is too much.
    fn trim(&self, most_bytes: u64) {
        let described = files(&self.0).filter_map(|file| {
            let facts = file.metadata().ok()?;
            Some((facts.modified().ok()?.elapsed().unwrap_or_default(), facts.len(), file))
        });
        let (mut all, mut bytes) = (Vec::from_iter(described), 0);
        all.sort();
        for (age, size, file) in all {
            bytes += size;
            if age > LONGEST_KEPT || bytes > most_bytes {
                let _ = fs::remove_file(file);
            }
        }
    }

    fn archives(&self, key: &str) -> impl Iterator<Item = PathBuf> {
        files(&self.0).filter(move |file| matches!(parts(file)[..], [own, _, "tar"] if own == key))
    }
}

/// Says whether the archive was whole. One that is not is removed, and nothing of it is unpacked.
pub fn unpack(file: &Path, dir: &Path) -> io::Result<bool> {
    let opened = File::open(file).ok().filter(|_| digest(file).is_ok_and(|found| found == parts(file)[1]));
    let Some(archive) = opened else {
        let _ = fs::remove_file(file);
        return Ok(false);
    };
    let _ = archive.set_modified(SystemTime::now());
    tar::Archive::new(BufReader::new(archive)).unpack(dir).map(|()| true)
}

/// Returns how many snapshots there were below `dir`.
pub fn remove_all(dir: &Path) -> io::Result<usize> {
    let archives =
        files(dir).flat_map(|stage| files(&stage)).filter(|file| parts(file).ends_with(&["tar"])).count();
    files(dir).try_for_each(fs::remove_dir_all).map(|()| archives)
}

fn read_state<T: DeserializeOwned>(file: &Path) -> io::Result<T> {
    let mut archive = tar::Archive::new(File::open(file)?);
    let first = archive.entries()?.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    Ok(serde_json::from_reader(BufReader::new(first))?)
}

fn digest(file: &Path) -> io::Result<String> {
    Ok(upgauge_tools::file_digest(file)?.replace("sha256:", ""))
}

fn files(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn parts(file: &Path) -> Vec<&str> {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default().split('.').collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn keep(store: &Store, key: &str) -> PathBuf {
        let cluster = tempfile::tempdir().unwrap();
        fs::write(cluster.path().join("data"), "the cluster's own").unwrap();
        store.publish(store.draft(&7, cluster.path(), &["data", "absent"]).unwrap(), key).unwrap();
        let (file, state) = store.list::<u32>(key).next().unwrap();
        assert_eq!(state, 7);
        file
    }

    #[test]
    fn a_snapshot_is_private_and_one_that_is_damaged_is_removed_unopened() {
        let (cache, target) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let store = Store::new(cache.path().join("installed"));
        let file = keep(&store, "key");
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&store.0), mode(&file)), (0o700, 0o600));
        assert!(!store.has("ke"));

        let whole = fs::read(&file).unwrap();
        fs::write(&file, String::from_utf8(whole.clone()).unwrap().replace("own", "OWN")).unwrap();
        assert!(!unpack(&file, target.path()).unwrap());
        assert!(!store.has("key") && files(target.path()).count() == 0);

        fs::write(&file, &whole[..100]).unwrap();
        assert!(store.list::<u32>("key").next().is_none() && !file.exists());

        fs::write(&file, whole).unwrap();
        assert!(unpack(&file, target.path()).unwrap());
        assert_eq!(fs::read_to_string(target.path().join("data")).unwrap(), "the cluster's own");
        assert_eq!(remove_all(cache.path()).unwrap(), 1);
        assert!(!store.has("key"));
    }

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let cache = tempfile::tempdir().unwrap();
        let store = Store::new(cache.path().to_owned());
        let kept = [("stale", 8), ("older", 2), ("newer", 1)].map(|(key, days)| (keep(&store, key), days));
        for (file, days) in &kept {
            File::open(file)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600))
                .unwrap();
        }
        let left = || ["stale", "older", "newer"].map(|key| store.has(key));
        store.trim(MOST_BYTES);
        assert_eq!(left(), [false, true, true]);
        store.trim(kept[2].0.metadata().unwrap().len());
        assert_eq!(left(), [false, false, true]);
    }
}
