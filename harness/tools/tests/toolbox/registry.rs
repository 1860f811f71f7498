//! Debian's `docker-registry` on loopback, and images to put in it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};
use tempfile::TempDir;
use upgauge_tools::Options;

use crate::machine::until;

pub const THIS_ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

pub enum Entry<'a> {
    File(&'a str, &'a str),
    Folder(&'a str),
    Symlink(&'a str, &'a str),
    HardLink(&'a str, &'a str),
}

pub fn layer(entries: &[Entry]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for entry in entries {
        let (path, kind, content, target) = match *entry {
            Entry::File(path, content) => (path, EntryType::Regular, content, ""),
            Entry::Folder(path) => (path, EntryType::Directory, "", ""),
            Entry::Symlink(path, target) => (path, EntryType::Symlink, "", target),
            Entry::HardLink(path, target) => (path, EntryType::Link, "", target),
        };
        // The names are written raw, because the library would refuse the bad ones.
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn digest(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}

pub struct Registry {
    pub address: String,
    folder: TempDir,
    process: Child,
    client: reqwest::Client,
}

impl Registry {
    pub async fn start() -> Self {
        #[allow(deprecated, reason = "rustls deprecates ring only for its lack of post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let folder = TempDir::new().unwrap();
        let (configuration, log) = (folder.path().join("config.yml"), folder.path().join("log"));
        let storage = json!({"filesystem": {"rootdirectory": folder.path()}});
        let settings = json!({"version": "0.1", "storage": storage, "http": {"addr": "127.0.0.1:0"}});
        fs::write(&configuration, settings.to_string()).unwrap();
        let process = Command::new("docker-registry")
            .arg("serve")
            .arg(configuration)
            .stdout(File::create(folder.path().join("requests")).unwrap())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .expect("this test needs Debian's docker-registry package");
        let mut registry = Self { address: String::new(), folder, process, client };
        let address = || {
            Some(fs::read_to_string(&log).ok()?.split_once("listening on ")?.1.split_once('"')?.0.to_owned())
        };
        until("the registry listens", || address().is_some()).await;
        registry.address = address().unwrap();
        registry
    }

    pub fn mirrored(&self, options: Options) -> Options {
        Options { registry_mirror: Some(self.address.clone()), ..options }
    }

    /// The file in which the registry keeps a blob or a manifest.
    pub fn stored(&self, digest: &str) -> PathBuf {
        let hex = digest.trim_start_matches("sha256:");
        self.folder.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    pub async fn push(&self, repository: &str, tag: &str, layers: &[Vec<u8>]) {
        self.push_for(THIS_ARCHITECTURE, repository, tag, layers).await;
    }

    /// Gives the manifest's descriptor, for an index.
    pub async fn push_for(
        &self,
        architecture: &str,
        repository: &str,
        tag: &str,
        layers: &[Vec<u8>],
    ) -> Value {
        let platform = json!({"os": "linux", "architecture": architecture});
        let config = self
            .push_blob(
                repository,
                "application/vnd.oci.image.config.v1+json",
                platform.to_string().as_bytes(),
            )
            .await;
        let mut pushed = Vec::new();
        for layer in layers {
            pushed
                .push(self.push_blob(repository, "application/vnd.oci.image.layer.v1.tar+gzip", layer).await);
        }
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": pushed});
        let mut descriptor = self
            .put(
                &self.url(repository, &format!("manifests/{tag}")),
                MANIFEST,
                manifest.to_string().as_bytes(),
            )
            .await;
        descriptor["platform"] = platform;
        descriptor
    }

    /// Gives the index's digest.
    pub async fn push_index(&self, repository: &str, tag: &str, manifests: &[Value]) -> String {
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}).to_string();
        self.put(&self.url(repository, &format!("manifests/{tag}")), INDEX, index.as_bytes()).await;
        digest(index.as_bytes())
    }

    async fn push_blob(&self, repository: &str, media_type: &str, content: &[u8]) -> Value {
        let upload = self.client.post(self.url(repository, "blobs/uploads/")).send().await.unwrap();
        let location = upload.headers()["location"].to_str().unwrap();
        self.put(&format!("{location}&digest={}", digest(content)), media_type, content).await
    }

    async fn put(&self, url: &str, media_type: &str, content: &[u8]) -> Value {
        let response = self
            .client
            .put(url)
            .header("content-type", media_type)
            .body(content.to_vec())
            .send()
            .await
            .unwrap();
        assert!(response.status().is_success(), "{}", response.text().await.unwrap());
        json!({"mediaType": media_type, "digest": digest(content), "size": content.len()})
    }

    fn url(&self, repository: &str, rest: &str) -> String {
        format!("http://{}/v2/{repository}/{rest}", self.address)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
