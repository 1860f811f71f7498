//! Reads a git repository, with commands that write nothing to it.

mod clone;
mod names;
mod releases;
mod submodule;
mod tree;
pub(crate) mod unread;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use upgauge_model::archive::join;

pub use self::names::{MERGE_BASE, WORKTREE};
pub(crate) use self::tree::Reading;
pub use self::tree::Tree;
use crate::error::Error;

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

    /// For an upgrade that reads none. Every git command fails in it.
    pub(crate) fn absent() -> Self {
        Self { root: "/dev/null".into(), prefix: String::new() }
    }

    pub fn top(&self) -> &Path {
        &self.root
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

    /// The commits of `GOOD..BAD` along first parents, oldest first.
    pub fn commits(&self, range: &str) -> Result<Vec<String>, Error> {
        let listed =
            self.text(&["rev-list", "--first-parent", "--reverse", "--end-of-options", range, "--"])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The YAML and JSON files that hold all of these words.
    pub fn search(&self, snapshot: &Snapshot, words: &[&str]) -> Vec<String> {
        let mut args = vec!["grep", "-l", "-z", "-F", "--all-match"];
        args.extend(words.iter().flat_map(|word| ["-e", word]));
        args.extend([snapshot.commit.as_deref().unwrap_or("--untracked"), "--"]);
        args.extend([":(icase)*.yaml", ":(icase)*.yml", ":(icase)*.json"]);
        let prefix = snapshot.commit.as_ref().map_or(0, |commit| commit.len() + 1);
        let listed = self.text(&args).unwrap_or_default();
        listed.split_terminator('\0').filter_map(|path| Some(path.get(prefix..)?.to_owned())).collect()
    }
}
