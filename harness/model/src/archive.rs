//! Files to and from archives and folders.

use std::io::Read;
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::plan::{Content, Files};

/// Helm refuses a chart that unpacks to more.
const LARGEST: u64 = 100 << 20;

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

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The same files always give the same bytes. `folder` is empty or ends with a slash.
pub fn pack(files: &Files, folder: &str) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.0.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("{folder}{path}"), content.0.as_slice())?;
    }
    archive.into_inner()?.finish()
}

/// The files of a `.tar.gz`. One that is too large, or that names anything outside itself, is refused.
pub fn unpack(bytes: &[u8]) -> std::io::Result<Files> {
    let mut archive = tar::Archive::new(GzDecoder::new(bytes).take(LARGEST));
    let files = archive.entries()?.filter_map(|entry| entry.and_then(file).transpose()).collect();
    if archive.into_inner().limit() == 0 {
        return Err(std::io::Error::other(format!("it unpacks to more than {} MiB", LARGEST >> 20)));
    }
    files
}

/// Links are left out, as Helm and Flux leave them out.
fn file(mut entry: tar::Entry<impl Read>) -> std::io::Result<Option<(String, Content)>> {
    let name = entry.path()?.to_string_lossy().into_owned();
    let target = entry.link_name()?.map(|it| it.to_string_lossy().into_owned()).unwrap_or_default();
    let stays = !name.starts_with('/')
        && !name.split('/').any(|part| part == "..")
        && (target.is_empty() || !target.starts_with('/') && join(&name, &format!("../{target}")).is_some());
    let path = join("", &name).filter(|_| stays);
    let path = path.ok_or_else(|| std::io::Error::other(format!("{name:.200} leads out of its folder")))?;
    if !entry.header().entry_type().is_file() {
        return Ok(None);
    }
    let mut content = Vec::new();
    entry.read_to_end(&mut content)?;
    Ok(Some((path, Content(content))))
}

/// A packed chart's files, without the folder that holds them all.
pub fn unpack_chart(bytes: &[u8]) -> std::io::Result<Files> {
    let inner = |(path, content): (String, Content)| Some((path.split_once('/')?.1.to_owned(), content));
    Ok(unpack(bytes)?.into_iter().filter_map(inner).collect())
}

pub fn read_folder(dir: &Path) -> std::io::Result<Files> {
    let mut files = Files::new();
    for entry in std::fs::read_dir(dir)? {
        let entry = entry?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if path.is_file() {
            files.insert(name, Content(std::fs::read(path)?));
        } else if path.is_dir() && name != ".git" && !dir.canonicalize()?.starts_with(path.canonicalize()?) {
            files.extend(
                read_folder(&path)?.into_iter().map(|(below, content)| (format!("{name}/{below}"), content)),
            );
        }
    }
    Ok(files)
}

pub fn write_folder(dir: &Path, files: &Files) -> std::io::Result<()> {
    files.iter().try_for_each(|(path, content)| {
        let file = dir.join(path);
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(file, &content.0)
    })
}
