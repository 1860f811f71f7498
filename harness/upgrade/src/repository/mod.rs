//! Reads a git repository, with commands that write nothing to it.

mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use semver::Version;
pub use upgauge_model::archive::join;
use upgauge_model::versions;

pub use self::tree::Tree;
use crate::error::Error;

/// The files as they are on disk, with those that are untracked and not ignored.
const WORKTREE: &str = "WORKTREE";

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

impl Snapshot {
    fn work_tree() -> Self {
        Self { name: WORKTREE.to_owned(), commit: None }
    }
}

/// The entries below a folder, by their paths from it.
pub fn below<'a, T>(
    entries: &'a BTreeMap<String, T>,
    dir: &str,
) -> impl Iterator<Item = (&'a str, &'a T)> + use<'a, T> {
    let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    entries.range(prefix.clone()..).map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)))
}

pub(crate) fn git(dir: &Path, args: &[&str], input: Stdio) -> Result<Vec<u8>, Error> {
    let mut command = Command::new("git");
    command
        .args(["-c", "core.fsmonitor=false", "-c", "column.tag=never", "-C"])
        .arg(dir)
        .args(args)
        .stdin(input);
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
            return Ok(Snapshot::work_tree());
        }
        let Ok(relative) = name.parse::<versions::Name>() else {
            let hint = "a shallow clone needs `git fetch --tags --unshallow`";
            return self
                .find(name)
                .ok_or_else(|| Error::Input(format!("the repository has no ref `{name}`; {hint}")));
        };
        let version = self.version(target.unwrap_or(&Snapshot::work_tree()));
        let version = version
            .ok_or_else(|| Error::Input(format!("{name}: no tag such as v1.2.3 leads up to the new ref")))?;
        let tags = self.tags();
        let tag = versions::resolve(relative, &version, &tags.iter().map(String::as_str).collect::<Vec<_>>());
        tag.and_then(|tag| self.find(tag)).ok_or_else(|| {
            Error::Input(format!("{name}: the repository has no such release before {version}"))
        })
    }

    /// The version that a snapshot is named or tagged as, or else the least that it can become.
    pub fn version(&self, snapshot: &Snapshot) -> Option<Version> {
        let commit = snapshot.commit.as_deref();
        let highest = |option: &str| {
            let tags = self.lines(&["tag", option, commit.unwrap_or("HEAD")]);
            versions::highest(&tags.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let own = versions::parse(&snapshot.name).or_else(|| commit.and_then(|_| highest("--points-at")));
        own.or_else(|| Some(versions::following(&highest("--merged")?)))
    }

    /// The commits of `GOOD..BAD` along first parents, oldest first.
    pub fn commits(&self, range: &str) -> Result<Vec<String>, Error> {
        let listed =
            self.text(&["rev-list", "--first-parent", "--reverse", "--end-of-options", range, "--"])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The YAML files that hold all of these words.
    pub fn search(&self, snapshot: &Snapshot, words: &[&str]) -> Vec<String> {
        let mut args = vec!["grep", "-l", "-F", "--all-match"];
        args.extend(words.iter().flat_map(|word| ["-e", word]));
        args.extend([snapshot.commit.as_deref().unwrap_or("--untracked"), "--", "*.yaml", "*.yml"]);
        let prefix = snapshot.commit.as_ref().map_or(0, |commit| commit.len() + 1);
        self.lines(&args).iter().filter_map(|line| Some(line.get(prefix..)?.to_owned())).collect()
    }
}
