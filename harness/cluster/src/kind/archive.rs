//! Packs mapped programs as images, in the format of `docker save`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use super::linkage::Linkage;
use crate::error::{Error, io};
use crate::setup::Image;

const PROGRAMS: &str = "/usr/local/bin";
const LIBRARIES: &str = "/usr/local/lib";
const ROOT_CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";
const BUFFER: usize = 1 << 20;

/// Images of one program share a layer.
pub async fn pack(images: &[Image], path: &Path) -> Result<(), Error> {
    let mut programs: BTreeMap<PathBuf, (Linkage, Vec<Image>)> = BTreeMap::new();
    for image in images {
        let linkage = Linkage::of(&image.program).await?;
        programs.entry(image.program.clone()).or_insert((linkage, Vec::new())).1.push(image.clone());
    }
    let target = path.to_owned();
    let written = tokio::task::spawn_blocking(move || write(&programs, &target)).await;
    written.map_err(std::io::Error::other).flatten().map_err(io(format!("write {}", path.display())))
}

/// The words by which a container's `command` can name the image's program.
pub fn commands(program: &Path) -> [String; 3] {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    [format!("{PROGRAMS}/{name}"), format!("/{name}"), name.into_owned()]
}

fn write(programs: &BTreeMap<PathBuf, (Linkage, Vec<Image>)>, path: &Path) -> std::io::Result<()> {
    let mut archive = Builder::new(BufWriter::with_capacity(BUFFER, File::create(path)?));
    let mut manifest: Vec<Value> = Vec::new();
    for (program, (linkage, images)) in programs {
        let mut layer = tempfile::tempfile_in(path.parent().unwrap_or(path))?;
        write_layer(&layer, program, linkage)?;
        let digest = digest(&mut layer)?;
        let layer_name = format!("{digest}.tar");
        archive.append_data(
            &mut header(EntryType::Regular, 0o644, layer.metadata()?.len()),
            &layer_name,
            layer,
        )?;
        for image in images {
            let (config, name) = (config(image, &digest).to_string(), format!("{}.json", manifest.len()));
            append_text(&mut archive, &name, &config)?;
            manifest.push(json!({"Config": name, "RepoTags": [image.mapping.image], "Layers": [layer_name]}));
        }
    }
    append_text(&mut archive, "manifest.json", &json!(manifest).to_string())?;
    archive.into_inner()?.flush()
}

fn write_layer(file: &File, program: &Path, linkage: &Linkage) -> std::io::Result<()> {
    let mut layer = Builder::new(BufWriter::with_capacity(BUFFER, file));
    let [installed, at_root, _] = commands(program);
    let mut files: Vec<(PathBuf, &Path)> = vec![(installed.clone().into(), program)];
    let in_place = linkage
        .loader
        .as_deref()
        .into_iter()
        .chain(Some(Path::new(ROOT_CERTIFICATES)).filter(|it| it.is_file()));
    files.extend(in_place.map(|path| (path.to_owned(), path)));
    files.extend(
        linkage.libraries.iter().map(|(name, path)| (Path::new(LIBRARIES).join(name), path.as_path())),
    );
    for (target, source) in files {
        let source = File::open(source)?;
        let mut header = header(EntryType::Regular, 0o755, source.metadata()?.len());
        layer.append_data(&mut header, target.strip_prefix("/").unwrap_or(&target), source)?;
    }
    layer.append_link(&mut header(EntryType::Symlink, 0o777, 0), &at_root[1..], installed)?;
    layer.append_data(&mut header(EntryType::Directory, 0o1777, 0), "tmp", std::io::empty())?;
    layer.into_inner()?.flush()
}

fn config(image: &Image, layer: &str) -> Value {
    let [program, ..] = commands(&image.program);
    let entrypoint: Vec<&String> = std::iter::once(&program).chain(&image.leading_args).collect();
    let env = [format!("PATH={PROGRAMS}"), format!("LD_LIBRARY_PATH={LIBRARIES}"), "HOME=/tmp".to_owned()];
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    json!({
        "os": "linux",
        "architecture": architecture,
        // This is the user of Flux's own images, whose pods refuse root.
        "config": {"Entrypoint": entrypoint, "Env": env, "User": "65534:65534"},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{layer}")]},
    })
}

/// Leaves the file at its start.
fn digest(file: &mut File) -> std::io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; BUFFER]);
    file.rewind()?;
    while let read @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..read]);
    }
    file.rewind()?;
    Ok(hex::encode(hash.finalize()))
}

fn append_text(archive: &mut Builder<impl Write>, name: &str, text: &str) -> std::io::Result<()> {
    archive.append_data(&mut header(EntryType::Regular, 0o644, text.len() as u64), name, text.as_bytes())
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header
}
