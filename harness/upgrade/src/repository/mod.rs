//! Reads a git repository, with commands that write nothing to it.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use upgauge_model::plan::{Content, Files};
use upgauge_model::versions;

use crate::Error;

/// The files as they are on disk, with those that are untracked and not ignored.
const WORKTREE: &str = "WORKTREE";
/// More links than this on one path are a loop.
const LINKS: usize = 16;

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the work tree, or a bare repository.
    root: PathBuf,
    /// From there to the folder that was named.
    prefix: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub name: String,
    /// Unset for the work tree.
    pub commit: Option<String>,
}

/// The paths of one snapshot. Contents are read when they are asked for.
pub struct Tree {
    repository: Repository,
    /// The blob of each file, or nothing for one on disk.
    files: BTreeMap<String, Option<String>>,
    links: BTreeMap<String, String>,
    pub submodules: Vec<String>,
}

/// `path` as seen from the folder `base`, unless it leads out at the top.
pub fn join(base: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The entries below a folder, by their paths from it.
pub fn below<'a, T>(
    entries: &'a BTreeMap<String, T>,
    dir: &str,
) -> impl Iterator<Item = (&'a str, &'a T)> + use<'a, T> {
    let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    entries.range(prefix.clone()..).map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)))
}

pub fn git(dir: &Path, args: &[&str], input: Stdio) -> Result<Vec<u8>, Error> {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false", "-C"]).arg(dir).args(args).stdin(input);
    command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
    // Inside a git hook, these name the repository that runs it.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = command.output().map_err(|error| Error::Environment(format!("cannot run git: {error}")))?;
    if !output.status.success() {
        return Err(Error::Input(format!(
            "{}: {}",
            dir.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(output.stdout)
}

impl Repository {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let named = Self { root: dir.to_owned(), prefix: String::new() };
        let prefix = named.text(&["rev-parse", "--show-prefix"])?;
        Ok(Self { root: dir.join(named.text(&["rev-parse", "--show-cdup"])?), prefix })
    }

    pub fn is_top(&self) -> bool {
        self.prefix.is_empty()
    }

    /// From the repository's top, for a folder that the command line names.
    pub fn locate(&self, dir: &str) -> Result<String, Error> {
        let found = if Path::new(dir).is_absolute() {
            let root = self.root.canonicalize()?;
            let dir = Path::new(dir).canonicalize().unwrap_or_else(|_| dir.into());
            dir.strip_prefix(root).ok().map(|inside| inside.to_string_lossy().into_owned())
        } else {
            join(&self.prefix, dir)
        };
        found.ok_or_else(|| Error::Input(format!("{dir} is outside the repository")))
    }

    fn text(&self, args: &[&str]) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&git(&self.root, args, Stdio::null())?).trim_end().to_owned())
    }

    fn lines(&self, args: &[&str]) -> Vec<String> {
        self.text(args).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn tags(&self) -> Vec<String> {
        self.lines(&["tag", "--list"])
    }

    pub fn remote_urls(&self) -> Vec<String> {
        let lines = self.lines(&["config", "--get-regexp", r"^remote\..*\.url$"]);
        lines.iter().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
    }

    /// A branch that was never checked out is found under `origin`.
    pub fn find(&self, name: &str) -> Option<Snapshot> {
        let commit = [name.to_owned(), format!("origin/{name}")].into_iter().find_map(|name| {
            self.text(&[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ])
            .ok()
        });
        Some(Snapshot { name: name.to_owned(), commit: Some(commit?) })
    }

    /// `previous-minor` and `previous-patch` count back from `target`, or from `HEAD`.
    pub fn resolve(&self, name: &str, target: Option<&Snapshot>) -> Result<Snapshot, Error> {
        if name == WORKTREE {
            return Ok(Snapshot { name: name.to_owned(), commit: None });
        }
        let Ok(relative) = name.parse::<versions::Name>() else {
            let hint = "a shallow clone needs `git fetch --tags --unshallow`";
            return self
                .find(name)
                .ok_or_else(|| Error::Input(format!("the repository has no ref `{name}`; {hint}")));
        };
        let commit = target.and_then(|target| target.commit.as_deref());
        let highest = |option: &str| {
            let tags = self.lines(&["tag", option, commit.unwrap_or("HEAD")]);
            versions::highest(&tags.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let own = target
            .and_then(|target| versions::parse(&target.name))
            .or_else(|| commit.and(highest("--points-at")));
        let version = own.or_else(|| Some(versions::following(&highest("--merged")?)));
        let version = version
            .ok_or_else(|| Error::Input(format!("{name}: no tag such as v1.2.3 leads up to the new ref")))?;
        let tags = self.tags();
        let tag = versions::resolve(relative, &version, &tags.iter().map(String::as_str).collect::<Vec<_>>());
        tag.and_then(|tag| self.find(tag)).ok_or_else(|| {
            Error::Input(format!("{name}: the repository has no such release before {version}"))
        })
    }

    /// The YAML files that hold all of these words.
    pub fn search(&self, snapshot: &Snapshot, words: &[&str]) -> Vec<String> {
        let mut args = vec!["grep", "-l", "-F", "--all-match"];
        args.extend(words.iter().flat_map(|word| ["-e", word]));
        args.extend([snapshot.commit.as_deref().unwrap_or("--untracked"), "--", "*.yaml", "*.yml"]);
        let prefix = snapshot.commit.as_ref().map_or(0, |commit| commit.len() + 1);
        self.lines(&args).iter().filter_map(|line| Some(line.get(prefix..)?.to_owned())).collect()
    }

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
