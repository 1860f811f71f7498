//! Taking one binary out of a release image.

pub mod layers;
mod mirror;

use std::path::Path;
use std::{fmt, io};

use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde::Deserialize;

use self::layers::Layer;
pub use self::mirror::Mirror;
use crate::cache::Staging;
use crate::fingerprint::in_background;
use crate::{Program, http};

/// Where every image that we use keeps its program.
const FOLDER: &str = "/usr/local/bin";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot pull {image}: {}", http::explain(.cause))]
    Pull { image: String, cause: Box<OciDistributionError> },
    #[error("{image} has an unreadable configuration: {cause}")]
    Configuration { image: String, cause: serde_json::Error },
    #[error("{image} is for {found}, and this machine is {}", Platform::current())]
    Platform { image: String, found: Platform },
    #[error("cannot store a layer: {0}")]
    Store(io::Error),
    #[error("cannot unpack {image}: {cause}")]
    Unpack { image: String, cause: layers::Error },
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
}

impl Platform {
    /// This machine, in Go's words, which images and release downloads share.
    pub fn current() -> Self {
        let os = match std::env::consts::OS {
            "macos" => "darwin",
            other => other,
        };
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        Self { os: os.to_owned(), architecture: architecture.to_owned() }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)
    }
}

/// An image, at the place from which it will be pulled.
pub struct Image {
    reference: Reference,
    protocol: ClientProtocol,
}

impl Image {
    /// `name` is `REGISTRY/REPOSITORY`.
    pub fn new(name: &str, tag: &str, mirror: Option<&Mirror>) -> Self {
        let (registry, repository) = name.split_once('/').unwrap_or(("docker.io", name));
        let (registry, prefix) = mirror.map_or((registry, ""), |mirror| (&mirror.registry, &mirror.prefix));
        let plain_http = mirror.is_some_and(|mirror| mirror.plain_http);
        Self {
            reference: Reference::with_tag(
                registry.to_owned(),
                format!("{prefix}{repository}"),
                tag.to_owned(),
            ),
            protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
        }
    }

    /// Puts the program in the staging folder, and gives the digest that the tag stood for.
    ///
    /// The client picks this machine's manifest from an index, and checks each manifest and blob against the
    /// digest by which it was asked for.
    pub async fn extract(&self, program: Program, staging: &Staging) -> Result<String, Error> {
        let failed = |cause| Error::Pull { image: self.to_string(), cause: Box::new(cause) };
        http::install_tls_provider();
        let client = Client::try_from(ClientConfig {
            protocol: self.protocol.clone(),
            connect_timeout: Some(http::CONNECT_LIMIT),
            read_timeout: Some(http::SILENCE_LIMIT),
            user_agent: http::USER_AGENT,
            ..ClientConfig::default()
        })
        .map_err(failed)?;
        // A pull would ask for a token by itself, but would hide why it got none.
        client
            .auth(&self.reference, &RegistryAuth::Anonymous, RegistryOperation::Pull)
            .await
            .map_err(failed)?;
        let (manifest, digest, configuration, index_digest) = client
            .pull_manifest_and_config_and_list_digest(&self.reference, &RegistryAuth::Anonymous)
            .await
            .map_err(failed)?;
        let found = serde_json::from_str(&configuration)
            .map_err(|cause| Error::Configuration { image: self.to_string(), cause })?;
        if Platform::current() != found {
            return Err(Error::Platform { image: self.to_string(), found });
        }

        let mut layers = Vec::new();
        for (number, descriptor) in manifest.layers.into_iter().enumerate() {
            let path = staging.scratch().join(format!("layer-{number}"));
            let file = tokio::fs::File::create(&path).await.map_err(Error::Store)?;
            // Given only a digest, the client cannot follow a descriptor's `urls` away from the mirror.
            client.pull_blob(&self.reference, descriptor.digest.as_str(), file).await.map_err(failed)?;
            layers.push(Layer { path, media_type: descriptor.media_type });
        }
        let (wanted, to) = (Path::new(FOLDER).join(program.name()), staging.output().join(program.name()));
        in_background(move || layers::extract(&layers, &wanted, &to))
            .await
            .map_err(|cause| Error::Unpack { image: self.to_string(), cause })?;
        Ok(index_digest.unwrap_or(digest))
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reference.fmt(f)
    }
}
