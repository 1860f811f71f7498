//! Fetching a release binary that has a checksum beside it.

use std::io;
use std::path::Path;

use reqwest::{Client, Response};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use crate::fingerprint::in_background;
use crate::http;
use crate::image::layers::{self, Layer};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", http::explain(.0))]
    Request(#[from] reqwest::Error),
    #[error("cannot store the download: {0}")]
    Store(#[from] io::Error),
    #[error("cannot unpack the download: {0}")]
    Unpack(#[from] layers::Error),
    #[error("{url}.sha256sum holds no checksum")]
    NoChecksum { url: String },
    #[error("{url} has the checksum {actual}, not the published {published}")]
    Mismatch { url: String, actual: String, published: String },
}

/// Fetches `url`, and checks it against `url.sha256sum`.
pub async fn fetch(url: &str, to: &Path) -> Result<(), Error> {
    http::install_tls_provider();
    let client = Client::builder()
        .connect_timeout(http::CONNECT_LIMIT)
        .read_timeout(http::SILENCE_LIMIT)
        .user_agent(http::USER_AGENT)
        .build()?;
    let listing = get(&client, &format!("{url}.sha256sum")).await?.text().await?;
    let published = listing
        .split_whitespace()
        .next()
        .filter(|word| word.len() == 64 && word.chars().all(|c| c.is_ascii_hexdigit()))
        .ok_or_else(|| Error::NoChecksum { url: url.to_owned() })?
        .to_ascii_lowercase();

    let mut response = get(&client, url).await?;
    let mut file = tokio::fs::File::create(to).await?;
    let mut hasher = Sha256::new();
    while let Some(chunk) = response.chunk().await? {
        hasher.update(&chunk);
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    let actual = hex::encode(hasher.finalize());
    if actual == published { Ok(()) } else { Err(Error::Mismatch { url: url.to_owned(), actual, published }) }
}

/// Likewise for a `.tar.gz`, of which only one file is kept.
pub async fn fetch_member(url: &str, member: &Path, scratch: &Path, to: &Path) -> Result<(), Error> {
    let archive = Layer { path: scratch.join("archive"), media_type: "application/gzip".to_owned() };
    fetch(url, &archive.path).await?;
    let (member, to) = (member.to_owned(), to.to_owned());
    Ok(in_background(move || layers::extract(&[archive], &member, &to)).await?)
}

async fn get(client: &Client, url: &str) -> reqwest::Result<Response> {
    client.get(url).send().await?.error_for_status()
}

#[cfg(test)]
mod tests {
    use wiremock::matchers::path;
    use wiremock::{Mock, MockServer, ResponseTemplate};

    use super::*;

    /// Like GitHub, the server redirects to the binary.
    async fn download(checksum: ResponseTemplate) -> Result<Vec<u8>, Error> {
        let server = MockServer::start().await;
        for (at, response) in [
            ("/kind.sha256sum", checksum),
            ("/kind", ResponseTemplate::new(302).insert_header("location", "/storage")),
            ("/storage", ResponseTemplate::new(200).set_body_string("binary")),
        ] {
            Mock::given(path(at)).respond_with(response).mount(&server).await;
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        fetch(&format!("{}/kind", server.uri()), file.path()).await?;
        Ok(std::fs::read(file).unwrap())
    }

    #[tokio::test]
    async fn one_file_is_taken_from_an_archive() {
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_gnu();
        header.set_size(6);
        tar.append_data(&mut header, "linux/helm", &b"binary"[..]).unwrap();
        let archive = tar.into_inner().unwrap().finish().unwrap();
        let server = MockServer::start().await;
        for (at, body) in [("/a.sha256sum", hex::encode(Sha256::digest(&archive)).into()), ("/a", archive)] {
            Mock::given(path(at))
                .respond_with(ResponseTemplate::new(200).set_body_bytes(body))
                .mount(&server)
                .await;
        }
        let scratch = tempfile::tempdir().unwrap();
        let (url, to) = (format!("{}/a", server.uri()), scratch.path().join("helm"));
        fetch_member(&url, Path::new("linux/helm"), scratch.path(), &to).await.unwrap();
        assert_eq!(std::fs::read(&to).unwrap(), b"binary");
        assert!(fetch_member(&url, Path::new("other"), scratch.path(), &to).await.is_err());
    }

    fn checksum_of(content: &str) -> ResponseTemplate {
        ResponseTemplate::new(200)
            .set_body_string(format!("{}  kind\n", hex::encode(Sha256::digest(content))))
    }

    #[tokio::test]
    async fn a_download_must_match_its_published_checksum() {
        assert_eq!(download(checksum_of("binary")).await.unwrap(), b"binary");
        assert!(matches!(download(checksum_of("other")).await, Err(Error::Mismatch { .. })));
        assert!(matches!(download(ResponseTemplate::new(200)).await, Err(Error::NoChecksum { .. })));
        assert!(download(ResponseTemplate::new(404)).await.unwrap_err().to_string().contains("404"));
    }
}
