//! Finding a file in a stack of layers.
//!
//! The image's tree exists only in memory. No name from an archive is ever used on disk, so neither a path nor a
//! link can lead a read or a write out of the staging folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tar::{Archive, EntryType};

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";
/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("layers of type {0:?} are not supported")]
    MediaType(String),
    #[error("the path {0:?} escapes the archive")]
    Escape(PathBuf),
    #[error("{0:?} is in a loop of links")]
    Loop(PathBuf),
    #[error("it has no file {0:?}")]
    Missing(PathBuf),
}

pub struct Layer {
    pub path: PathBuf,
    pub media_type: String,
}

impl Layer {
    fn open(&self) -> Result<Archive<Box<dyn Read>>, Error> {
        let file = File::open(&self.path)?;
        Ok(Archive::new(match &self.media_type {
            kind if kind.ends_with("gzip") => Box::new(MultiGzDecoder::new(file)),
            kind if kind.ends_with("tar") => Box::new(BufReader::new(file)),
            kind => return Err(Error::MediaType(kind.clone())),
        }))
    }
}

/// Writes to `to` what a container would read at `wanted`.
pub fn extract(layers: &[Layer], wanted: &Path, to: &Path) -> Result<(), Error> {
    let mut tree = Tree::default();
    for (number, layer) in layers.iter().enumerate() {
        tree.apply(number, layer)?;
    }
    let missing = || Error::Missing(wanted.to_owned());
    let Some(&Node::File { layer, entry }) = tree.get(&tree.resolve(wanted)?) else { return Err(missing()) };
    let mut archive = layers[layer].open()?;
    let mut content = archive.entries()?.nth(entry).ok_or_else(missing)??;
    io::copy(&mut content, &mut File::create(to)?)?;
    Ok(())
}

#[derive(Clone)]
enum Node {
    /// Where the content is.
    File {
        layer: usize,
        entry: usize,
    },
    Link(PathBuf),
    Other,
}

/// Everything but folders, by its path from the root, with the layer that wrote it.
#[derive(Default)]
struct Tree(BTreeMap<PathBuf, (usize, Node)>);

impl Tree {
    fn get(&self, path: &Path) -> Option<&Node> {
        self.0.get(path).map(|(_, node)| node)
    }

    fn apply(&mut self, number: usize, layer: &Layer) -> Result<(), Error> {
        for (index, entry) in layer.open()?.entries()?.enumerate() {
            let entry = entry?;
            let path = self.place(&entry.path()?)?;
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { continue };
            let name = name.to_string_lossy();
            // A whiteout hides only what lower layers wrote, wherever it stands in its own.
            if name == OPAQUE {
                self.remove(folder, number);
            } else if let Some(hidden) = name.strip_prefix(WHITEOUT) {
                self.remove(&folder.join(hidden), number);
            } else if entry.header().entry_type().is_dir() {
                self.0.remove(&path);
            } else {
                let node = match (entry.header().entry_type(), entry.link_name()?) {
                    (EntryType::Regular, _) => Node::File { layer: number, entry: index },
                    (EntryType::Symlink, Some(target)) => Node::Link(target.into_owned()),
                    (EntryType::Link, Some(target)) => {
                        self.get(&self.place(&target)?).cloned().unwrap_or(Node::Other)
                    }
                    _ => Node::Other,
                };
                self.remove(&path, number + 1);
                self.0.insert(path, (number, node));
            }
        }
        Ok(())
    }

    /// Removes what the layers below `above` put at or under a path.
    fn remove(&mut self, path: &Path, above: usize) {
        let under = self.0.range(path.to_owned()..).take_while(|(found, _)| found.starts_with(path));
        let hidden: Vec<_> =
            under.filter(|(_, (layer, _))| *layer < above).map(|(found, _)| found.clone()).collect();
        for path in hidden {
            self.0.remove(&path);
        }
    }

    /// Where an entry of an archive lands: links are followed in its folders, but not in its last name.
    fn place(&self, path: &Path) -> Result<PathBuf, Error> {
        if path.components().any(|part| part == Component::ParentDir) {
            return Err(Error::Escape(path.to_owned()));
        }
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(self.resolve(folder)?.join(name)),
            _ => Ok(PathBuf::new()),
        }
    }

    /// Follows links as a container would, for which `..` stops at the image's root.
    fn resolve(&self, path: &Path) -> Result<PathBuf, Error> {
        let mut pending: Vec<_> = path.components().rev().collect();
        let mut resolved = PathBuf::new();
        let mut links = 0;
        while let Some(part) = pending.pop() {
            match part {
                Component::RootDir => resolved.clear(),
                Component::ParentDir => _ = resolved.pop(),
                Component::Normal(name) => resolved.push(name),
                Component::CurDir | Component::Prefix(_) => {}
            }
            if let Some(Node::Link(target)) = self.get(&resolved) {
                links += 1;
                if links > MOST_LINKS {
                    return Err(Error::Loop(path.to_owned()));
                }
                resolved.pop();
                pending.extend(target.components().rev());
            }
        }
        Ok(resolved)
    }
}
