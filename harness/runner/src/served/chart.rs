//! Packs a chart. The same files always give the same bytes, so content alone decides whether it changed.

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use upgauge_model::plan::Files;

pub struct Archive {
    pub bytes: Vec<u8>,
    /// SHA-256, in hex.
    pub digest: String,
}

pub fn pack(files: &Files) -> std::io::Result<Archive> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.0.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("chart/{path}"), content.0.as_slice())?;
    }
    let bytes = archive.into_inner()?.finish()?;
    Ok(Archive { digest: hex::encode(Sha256::digest(&bytes)), bytes })
}
