//! Finding and reading the files that a scenario names, on disk or inside the binary.

use std::fs;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::reader::Reader;
use super::scalar;
use crate::archive;
use crate::plan::{Content, Files};
use crate::problem::{Location, Place, Read};
use crate::yaml::{self, Node};

pub const LARGEST_YAML: usize = 4 << 20;
const LARGEST_FOLDER: usize = 32 << 20;
/// The most files and bytes in a folder that is read for each step that names it, and in a whole repository.
const FOLDER: (usize, usize) = (10_000, LARGEST_FOLDER);
const REPOSITORY: (usize, usize) = (1_000_000, 2 << 30);

/// A path is relative to the file in which it is written.
pub fn locate(r: &Reader, node: &Node) -> Read<Location> {
    let path = scalar::text(r, node)?;
    let builtin = |path: &str| {
        let outside = || r.refuse(node, format!("`{path}` leads out of the built-in files"), "");
        archive::join("", path).map(Location::Builtin).ok_or_else(outside)
    };
    match (path.strip_prefix("builtin:"), &node.place.source.location) {
        (Some(path), _) => builtin(path),
        (None, Location::Builtin(_)) if Path::new(&path).is_absolute() => Ok(Location::Disk(path.into())),
        (None, Location::Builtin(file)) => builtin(&format!("{file}/../{path}")),
        (None, Location::Disk(file)) => {
            let found = file.parent().unwrap_or(file).join(&path);
            r.workspace.named.borrow_mut().extend(Path::new(&path).is_relative().then(|| found.clone()));
            Ok(Location::Disk(found))
        }
    }
}

pub fn below(folder: &Location, path: &str) -> Location {
    match folder {
        Location::Builtin(folder) => Location::Builtin(format!("{folder}/{path}")),
        Location::Disk(folder) => Location::Disk(folder.join(path)),
    }
}

/// The absolute path of the folder of the file that holds this node; none for a built-in file.
pub fn home(node: &Node) -> Option<PathBuf> {
    let Location::Disk(file) = &node.place.source.location else { return None };
    Some(std::path::absolute(file).ok()?.parent()?.to_owned())
}

pub fn is_yaml(path: &str) -> bool {
    Path::new(path)
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

pub fn is_folder(r: &Reader, location: &Location) -> bool {
    match location {
        Location::Builtin(folder) => embedded(r, folder).next().is_some(),
        Location::Disk(path) => path.is_dir(),
    }
}

fn embedded<'a>(r: &Reader<'a>, folder: &str) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
    let prefix = format!("{folder}/");
    let from = r.workspace.library.files.range(prefix.clone()..);
    from.map_while(move |(path, bytes)| Some((path.strip_prefix(&prefix)?, bytes.as_ref())))
}

/// Only regular files are opened, because a pipe or a device may never end.
pub fn read_disk(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

fn unreadable(location: &Location, error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => format!("`{location}` does not exist"),
        _ => format!("cannot read `{location}`: {error}"),
    }
}

fn bytes(r: &Reader, named_at: &Place, location: &Location, limit: usize) -> Read<Vec<u8>> {
    let bytes = match location {
        Location::Builtin(path) => r
            .workspace
            .library
            .files
            .get(path)
            .map(|bytes| bytes.to_vec())
            .ok_or(io::ErrorKind::NotFound.into()),
        Location::Disk(path) => read_disk(path, limit),
    };
    bytes.map_err(|error| r.workspace.log.refuse(named_at, unreadable(location, &error), ""))
}

pub fn content(r: &Reader, named_by: &Node, location: &Location) -> Read<Content> {
    let bytes = bytes(r, &named_by.place, location, LARGEST_FOLDER)?;
    r.spend(named_by, bytes.len())?;
    Ok(Content(bytes))
}

pub fn documents(r: &Reader, named_at: &Place, location: &Location) -> Read<Rc<[Node]>> {
    if let Some(known) = r.workspace.parsed.borrow().get(location) {
        return known.clone();
    }
    let log = &r.workspace.log;
    let bytes = bytes(r, named_at, location, LARGEST_YAML)?;
    let parsed =
        yaml::decode(log, location.clone(), &bytes).and_then(|start| yaml::parse(log, &start)).map(Rc::from);
    r.workspace.parsed.borrow_mut().insert(location.clone(), parsed.clone());
    parsed
}

/// The only document of a file.
pub fn document(r: &Reader, named_at: &Place, location: &Location) -> Read<Node> {
    match &*documents(r, named_at, location)? {
        [] => Err(r.workspace.log.refuse(named_at, format!("`{location}` is empty"), "")),
        [only] => Ok(only.clone()),
        [_, second, ..] => {
            Err(r.refuse(second, "a second document starts here, and this file takes one", ""))
        }
    }
}

/// A scenario or platform file, in a version of the language that this program reads.
pub fn definition(r: &Reader, named_at: &Place, location: &Location) -> Read<Node> {
    let root = document(r, named_at, location)?;
    r.map(&root)?;
    match root.get("upgauge") {
        Some(format) if !matches!(format.key(), "1" | "1.0") => Err(r.refuse(
            format,
            format!("unknown format `{}`", format.key()),
            "this upgauge reads `upgauge: 1`",
        )),
        Some(_) => Ok(root),
        None => {
            let refused = r.refuse(
                &root,
                "the line `upgauge: 1` is missing",
                "scenario and platform files start with it, and so does upgauge.yaml",
            );
            // The keys of some other kind of file would all be reported as unknown.
            if root.get("steps").or(root.get("versions")).is_some() { Ok(root) } else { Err(refused) }
        }
    }
}

/// Every file below a folder, except git's own.
pub fn folder(r: &Reader, named_by: &Node, location: &Location) -> Read<Files> {
    let files = gather(r, named_by, location, FOLDER)?;
    files.values().try_for_each(|content| r.spend(named_by, content.0.len()))?;
    Ok(files)
}

/// Likewise for the folder that this node names, which is served as it is and may be far larger.
pub fn served(r: &Reader, node: &Node) -> Read<Files> {
    gather(r, node, &locate(r, node)?, REPOSITORY)
}

fn gather(r: &Reader, named_by: &Node, location: &Location, limits: (usize, usize)) -> Read<Files> {
    let mut reader = FolderReader { limits, ..FolderReader::default() };
    let outcome = match location {
        Location::Builtin(folder) => {
            reader
                .files
                .extend(embedded(r, folder).map(|(path, bytes)| (path.to_owned(), Content(bytes.to_vec()))));
            if reader.files.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(()) }
        }
        Location::Disk(path) => reader.folder(path, ""),
    };
    outcome.map_err(|error| r.refuse(named_by, unreadable(location, &error), ""))?;
    Ok(reader.files)
}

#[derive(Default)]
struct FolderReader {
    limits: (usize, usize),
    files: Files,
    /// The real paths of the folders that are being read.
    open: Vec<PathBuf>,
    entries: usize,
    bytes: usize,
}

impl FolderReader {
    fn folder(&mut self, path: &Path, prefix: &str) -> io::Result<()> {
        let real = path.canonicalize()?;
        if self.open.contains(&real) {
            return Err(io::Error::other(format!(
                "the link `{prefix}` leads back to a folder that holds it"
            )));
        }
        self.open.push(real);
        let (most, largest) = self.limits;
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let not_text = |name| io::Error::other(format!("the name {name:?} is not UTF-8"));
            let name = entry.file_name().into_string().map_err(not_text)?;
            self.entries += 1;
            if name == ".git" {
                continue;
            } else if entry.path().is_dir() {
                self.folder(&entry.path(), &format!("{prefix}{name}/"))?;
            } else {
                let named = |error| io::Error::other(format!("`{prefix}{name}`: {error}"));
                let bytes = read_disk(&entry.path(), largest).map_err(named)?;
                self.bytes += bytes.len();
                self.files.insert(format!("{prefix}{name}"), Content(bytes));
            }
            if self.entries > most || self.bytes > largest {
                return Err(io::Error::other(format!(
                    "it holds more than {most} files or {} MiB",
                    largest >> 20
                )));
            }
        }
        self.open.pop();
        Ok(())
    }
}
