//! The files of one snapshot of a repository.

use std::collections::BTreeMap;
use std::io::{Seek, Write};

use upgauge_model::plan::{Content, Files};

use super::{Repository, Snapshot, below, git, join};
use crate::error::Error;

/// More links than this on one path are a loop.
const LINKS: usize = 16;

/// The paths of one snapshot. Contents are read when they are asked for.
pub struct Tree {
    repository: Repository,
    /// The blob of each file, or nothing for one on disk.
    files: BTreeMap<String, Option<String>>,
    links: BTreeMap<String, String>,
    pub submodules: Vec<String>,
}

impl Repository {
    pub fn tree(&self, snapshot: &Snapshot) -> Result<Tree, Error> {
        let mut tree = Tree {
            repository: self.clone(),
            files: BTreeMap::new(),
            links: BTreeMap::new(),
            submodules: Vec::new(),
        };
        let Some(commit) = &snapshot.commit else {
            let listed = self.text(&[
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
                "--exclude=upgauge-out/",
            ])?;
            for path in listed.split_terminator('\0') {
                let on_disk = self.root.join(path);
                if let Ok(target) = on_disk.read_link() {
                    tree.links.insert(path.to_owned(), target.to_string_lossy().into_owned());
                } else if on_disk.is_file() {
                    tree.files.insert(path.to_owned(), None);
                } else if on_disk.is_dir() {
                    tree.submodules.push(path.to_owned());
                }
            }
            return Ok(tree);
        };
        let listed = self.text(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let mut links: Vec<(String, &str)> = Vec::new();
        for (about, path) in listed.split_terminator('\0').filter_map(|line| line.split_once('\t')) {
            match about.split(' ').collect::<Vec<_>>()[..] {
                ["120000", _, blob] => links.push((path.to_owned(), blob)),
                [_, "blob", blob] => drop(tree.files.insert(path.to_owned(), Some(blob.to_owned()))),
                _ => tree.submodules.push(path.to_owned()),
            }
        }
        let targets = self.blobs(links.iter().map(|(_, blob)| *blob))?;
        let targets = targets.iter().map(|target| String::from_utf8_lossy(target).into_owned());
        tree.links = links.into_iter().map(|(path, _)| path).zip(targets).collect();
        Ok(tree)
    }

    fn blobs<'a>(&self, mut ids: impl Iterator<Item = &'a str>) -> Result<Vec<Vec<u8>>, Error> {
        let mut list = tempfile::tempfile()?;
        ids.try_for_each(|id| writeln!(list, "{id}"))?;
        list.rewind()?;
        let output = git(&self.root, &["cat-file", "--batch=%(objectsize)"], list.into())?;
        let (mut rest, mut blobs) = (output.as_slice(), Vec::new());
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let header = String::from_utf8_lossy(&rest[..end]);
            let size: usize = header
                .parse()
                .map_err(|_| Error::Input(format!("the repository is incomplete: {header}")))?;
            blobs.push(rest[end + 1..][..size].to_vec());
            rest = &rest[end + size + 2..];
        }
        Ok(blobs)
    }
}

impl Tree {
    /// The files below a folder. A link stands for what it leads to in the repository, or else for nothing.
    pub fn folder(&self, dir: &str) -> Result<Files, Error> {
        let mut found: BTreeMap<String, &str> = BTreeMap::new();
        self.gather(dir, "", &mut Vec::new(), &mut found);
        self.read(found)
    }

    pub fn file(&self, path: &str) -> Result<Option<Content>, Error> {
        let found = self.files.get_key_value(path).map(|(path, _)| (String::new(), path.as_str()));
        Ok(self.read(found.into_iter().collect())?.into_values().next())
    }

    fn read(&self, found: BTreeMap<String, &str>) -> Result<Files, Error> {
        let mut blobs = self
            .repository
            .blobs(found.values().filter_map(|path| self.files[*path].as_deref()))?
            .into_iter();
        let mut content =
            |path| blobs.next().map_or_else(|| std::fs::read(self.repository.root.join(path)), Ok);
        found.into_iter().map(|(name, path)| Ok((name, Content(content(path)?)))).collect()
    }

    fn real(&self, path: &str) -> Option<String> {
        let mut path = path.to_owned();
        for _ in 0..LINKS {
            let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let Some((end, target)) = ends.find_map(|end| Some((end, self.links.get(&path[..end])?))) else {
                return Some(path);
            };
            path = join(&path[..end], &format!("../{target}{}", &path[end..]))
                .filter(|_| !target.starts_with('/'))?;
        }
        None
    }

    fn gather<'a>(
        &'a self,
        path: &str,
        name: &str,
        inside: &mut Vec<String>,
        found: &mut BTreeMap<String, &'a str>,
    ) {
        let Some(path) = self.real(path) else { return };
        if let Some((file, _)) = self.files.get_key_value(&path) {
            found.extend((!name.is_empty()).then(|| (name.to_owned(), file.as_str())));
            return;
        }
        let under = |base: &str, rest: &str| join(base, rest).unwrap_or_default();
        // A link to a folder that holds it would never end.
        if inside.iter().any(|link| path.is_empty() || link.starts_with(&format!("{path}/"))) {
            return;
        }
        for (rest, _) in below(&self.files, &path) {
            found.extend(
                self.files
                    .get_key_value(&under(&path, rest))
                    .map(|(file, _)| (under(name, rest), file.as_str())),
            );
        }
        for (rest, _) in below(&self.links, &path) {
            inside.push(under(&path, rest));
            self.gather(&under(&path, rest), &under(name, rest), inside, found);
            inside.pop();
        }
    }
}
