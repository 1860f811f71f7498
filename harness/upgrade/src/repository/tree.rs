//! The files of one snapshot of a repository.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::PathBuf;

use upgauge_model::plan::{Content, Files};

use super::{Repository, Snapshot, below, git, join, unread};
use crate::error::Error;

/// More links than this on one path are a loop.
const LINKS: usize = 16;

/// Neither a ConfigMap nor a file of a chart can be larger, so Flux could use it only as manifests or a packed chart.
const LARGEST: u64 = 10 << 20;

/// The paths of one snapshot. Contents are read when they are asked for.
pub struct Tree {
    pub(super) repository: Repository,
    pub(super) is_work_tree: bool,
    /// The blob of each file, or nothing for one on disk.
    files: BTreeMap<String, Option<String>>,
    links: BTreeMap<String, String>,
    pub submodules: Vec<String>,
    /// The commit that the repository names for each submodule.
    pub(super) gitlinks: BTreeMap<String, String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    /// From a submodule's URL and commit to a clone that has it, or to why there is none.
    pub clone: &'a dyn Fn(&str, &str) -> Result<PathBuf, String>,
    /// The repository's URL, if its remotes do not say it.
    pub origin: Option<&'a str>,
    pub submodules: bool,
    /// Flux follows no LFS pointer, and has no use for most large files.
    pub as_flux: bool,
}

impl Reading<'_> {
    pub const LOCAL: Reading<'static> = Reading {
        clone: &|_, _| Err("nothing is fetched".to_owned()),
        origin: None,
        submodules: true,
        as_flux: false,
    };
}

/// What a folder holds, by the names that it has there.
#[derive(Default)]
struct Gathered<'a> {
    files: BTreeMap<String, &'a str>,
    /// Each with its path, and the folder in it that is wanted.
    submodules: Vec<(String, &'a str, String)>,
}

impl Repository {
    pub fn tree(&self, snapshot: &Snapshot) -> Result<Tree, Error> {
        let mut tree = Tree {
            repository: self.clone(),
            is_work_tree: snapshot.commit.is_none(),
            files: BTreeMap::new(),
            links: BTreeMap::new(),
            submodules: Vec::new(),
            gitlinks: BTreeMap::new(),
        };
        let listed = match &snapshot.commit {
            Some(commit) => self.text(&["ls-tree", "-r", "-z", "--full-tree", commit])?,
            None => {
                let others = ["--others", "--exclude-standard", "--exclude=upgauge-out/"];
                self.text(&[&["ls-files", "-z", "-t", "--stage"], &others[..]].concat())?
            }
        };
        let mut links: Vec<(String, &str)> = Vec::new();
        for line in listed.split_terminator('\0') {
            let untracked = line.strip_prefix("? ").map(|path| ("?", path.trim_end_matches('/')));
            let Some((about, path)) = untracked.or(line.split_once('\t')) else { continue };
            let on_disk = self.root.join(path);
            match about.split(' ').collect::<Vec<_>>()[..] {
                ["160000", _, commit] | [_, "160000", commit, _] => {
                    tree.submodules.push(path.to_owned());
                    tree.gitlinks.insert(path.to_owned(), commit.to_owned());
                }
                // A sparse checkout has these in its index alone.
                ["120000", _, blob] | ["S", "120000", blob, _] => links.push((path.to_owned(), blob)),
                [_, "blob", blob] => drop(tree.files.insert(path.to_owned(), Some(blob.to_owned()))),
                ["S", _, blob, _] if !on_disk.exists() => {
                    drop(tree.files.insert(path.to_owned(), Some(blob.to_owned())))
                }
                _ => {
                    if let Ok(target) = on_disk.read_link() {
                        tree.links.insert(path.to_owned(), target.to_string_lossy().into_owned());
                    } else if on_disk.is_file() {
                        tree.files.insert(path.to_owned(), None);
                    } else if on_disk.join(".git").exists() {
                        tree.submodules.push(path.to_owned());
                    }
                }
            }
        }
        let targets = self.blobs(links.iter().map(|(_, blob)| *blob))?;
        let targets = targets.iter().map(|target| String::from_utf8_lossy(target).into_owned());
        tree.links.extend(links.into_iter().map(|(path, _)| path).zip(targets));
        Ok(tree)
    }

    fn cat_file<'a>(&self, option: &str, mut ids: impl Iterator<Item = &'a str>) -> Result<Vec<u8>, Error> {
        let mut list = tempfile::tempfile()?;
        ids.try_for_each(|id| writeln!(list, "{id}"))?;
        list.rewind()?;
        git(&self.root, &["cat-file", &format!("{option}=%(objectsize)")], list.into())
    }

    fn blobs<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Result<Vec<Vec<u8>>, Error> {
        let output = self.cat_file("--batch", ids)?;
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
        self.read_folder(dir, Reading::LOCAL)
    }

    pub(crate) fn read_folder(&self, dir: &str, reading: Reading) -> Result<Files, Error> {
        let mut found = Gathered::default();
        self.gather(dir, "", &mut Vec::new(), &mut found);
        if reading.as_flux {
            self.drop_large(&mut found.files)?;
        }
        let mut files = self.read(found.files)?;
        if !reading.as_flux {
            files.values_mut().for_each(|content| self.follow_pointer(content));
        }
        for (name, path, inner) in found.submodules.into_iter().filter(|_| reading.submodules) {
            let held = match self.submodule(path, reading)? {
                Ok(it) => match it.tree.file(&inner)? {
                    Some(file) => Files::from([(String::new(), file)]),
                    None => it.tree.read_folder(&inner, Reading { origin: Some(&it.url), ..reading })?,
                },
                Err(cause) => Files::from([(unread::SUBMODULE.to_owned(), Content(cause.into_bytes()))]),
            };
            files.extend(held.into_iter().filter_map(|(path, content)| Some((join(&name, &path)?, content))));
        }
        Ok(files)
    }

    fn drop_large(&self, found: &mut BTreeMap<String, &str>) -> Result<(), Error> {
        let blobs = found.values().filter_map(|path| self.files[*path].as_deref());
        let sizes = String::from_utf8_lossy(&self.repository.cat_file("--batch-check", blobs)?).into_owned();
        let mut sizes = sizes.lines();
        found.retain(|name, path| {
            let size = match self.files[*path] {
                Some(_) => sizes.next().and_then(|it| it.parse().ok()),
                None => self.repository.root.join(*path).metadata().ok().map(|it| it.len()),
            };
            size.is_none_or(|size| size <= LARGEST)
                || [".yaml", ".yml", ".json", ".tgz"].iter().any(|it| name.ends_with(it))
        });
        Ok(())
    }

    /// A commit holds only an LFS pointer, even where the clone has the content.
    fn follow_pointer(&self, content: &mut Content) {
        let stored = unread::lfs_object(&content.0).and_then(|digest| {
            let git_dir =
                self.repository.root.join(self.repository.text(&["rev-parse", "--git-common-dir"]).ok()?);
            std::fs::read(git_dir.join(format!("lfs/objects/{}/{}/{digest}", &digest[..2], &digest[2..4])))
                .ok()
        });
        if let Some(bytes) = stored {
            content.0 = bytes;
        }
    }

    pub fn file(&self, path: &str) -> Result<Option<Content>, Error> {
        let found = self.files.get_key_value(path).map(|(path, _)| (String::new(), path.as_str()));
        Ok(self.read(found.into_iter().collect())?.into_values().next())
    }

    /// Those of the paths that are files.
    pub(crate) fn files(&self, paths: impl IntoIterator<Item = String>) -> Result<Files, Error> {
        let found = paths.into_iter().filter_map(|path| self.files.get_key_value(&path));
        self.read(found.map(|(path, _)| (path.clone(), path.as_str())).collect())
    }

    fn read(&self, found: BTreeMap<String, &str>) -> Result<Files, Error> {
        let mut blobs = self
            .repository
            .blobs(found.values().filter_map(|path| self.files[*path].as_deref()))?
            .into_iter();
        let mut content = |path: &str| match self.files[path] {
            Some(_) => Ok(blobs.next().unwrap_or_default()),
            None => std::fs::read(self.repository.root.join(path)),
        };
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

    fn gather<'a>(&'a self, path: &str, name: &str, inside: &mut Vec<String>, found: &mut Gathered<'a>) {
        let Some(path) = self.real(path) else { return };
        if let Some((file, _)) = self.files.get_key_value(&path) {
            found.files.extend((!name.is_empty()).then(|| (name.to_owned(), file.as_str())));
            return;
        }
        let under = |base: &str, rest: &str| join(base, rest).unwrap_or_default();
        // A link to a folder that holds it would never end.
        if inside.iter().any(|link| path.is_empty() || link.starts_with(&format!("{path}/"))) {
            return;
        }
        let within = |inner: &str, outer: &str| {
            if outer.is_empty() {
                Some(inner.to_owned())
            } else {
                format!("{inner}/").strip_prefix(&format!("{outer}/")).and_then(|rest| join("", rest))
            }
        };
        for submodule in &self.submodules {
            let holds_it = within(&path, submodule).map(|rest| (name.to_owned(), submodule.as_str(), rest));
            let held = || {
                within(submodule, &path).map(|rest| (under(name, &rest), submodule.as_str(), String::new()))
            };
            found.submodules.extend(holds_it.or_else(held));
        }
        for (rest, _) in below(&self.files, &path) {
            found.files.extend(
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
