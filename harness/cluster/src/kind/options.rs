//! Choosing and getting the node image, once for all the kind clusters of a run.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use upgauge_model::component::{Component, Fidelity};
use upgauge_tools::{Toolbox, pins};

use super::docker;
use crate::error::Error;
pub use crate::setup::KindOptions as Options;

const STOCK_IMAGE: &str = "kindest/node";
const PULL_DEADLINE: Duration = Duration::from_secs(600);

impl Options {
    /// Checks that Docker answers, and gets the node image.
    pub async fn prepare(
        toolbox: &Toolbox,
        node_image: Option<&str>,
        upgauge: &Path,
        progress: impl Fn(&str),
    ) -> Result<Self, Error> {
        docker::engine().await?;
        let chosen = toolbox.options();
        let mut options = Self {
            kubernetes: chosen
                .kubernetes
                .as_ref()
                .map(|version| format!("v{}", version.trim_start_matches('v'))),
            mirror: chosen.registry_mirror.as_deref().map(|mirror| without_scheme(mirror).to_owned()),
            registries: toolbox.uses_registries(),
            upgauge: upgauge.to_owned(),
            ..Self::default()
        };
        let version = options.kubernetes.clone().unwrap_or_else(|| format!("v{}", pins::KUBERNETES));
        let stock = options.mirrored(&format!("{STOCK_IMAGE}:{version}"));
        options.node_image = node_image.map_or(stock, str::to_owned);
        options.digest = options.fetch(progress).await.map_err(|cause| {
            Error::Other(format!(
                "Docker has no node image {}: {cause}\n\
                 Name one that it has or can pull with --node-image, or a release of kindest/node with --kubernetes.",
                options.node_image
            ))
        })?;
        // An image that is no node's is told apart when it does not boot.
        let ask =
            ["run", "--rm", "--network=none", "--entrypoint=cat", "--", &options.node_image, "/kind/version"];
        options.node_version = docker::run(&ask).await.unwrap_or_default();
        Ok(options)
    }

    /// The image's digest in its registry or, if it came from none, its id.
    async fn fetch(&self, progress: impl Fn(&str)) -> Result<String, Error> {
        let format = "{{range .RepoDigests}}{{.}} {{end}}{{.Id}}";
        let inspect = ["image", "inspect", "--format", format, "--", &self.node_image];
        let names = match docker::run(&inspect).await {
            Ok(names) => names,
            Err(_) if !self.registries => {
                return Err(Error::Other("UPGAUGE_NO_REGISTRY forbids pulling it".to_owned()));
            }
            Err(_) => {
                progress(&format!("pulling {}", self.node_image));
                docker::within(PULL_DEADLINE, &["pull", "--quiet", "--", &self.node_image]).await?;
                docker::run(&inspect).await?
            }
        };
        Ok(names.split(' ').next().and_then(|name| name.rsplit('@').next()).unwrap_or_default().to_owned())
    }

    /// The mirror takes the place of the image's registry.
    pub(super) fn mirrored(&self, image: &str) -> String {
        let Some(mirror) = &self.mirror else { return image.to_owned() };
        let path =
            image.split_once('/').filter(|(host, _)| host.contains('.')).map_or(image, |(_, path)| path);
        format!("{mirror}/{path}")
    }

    /// The node's Kubernetes, which has to be the one that was asked for.
    pub(super) fn component(&self, version: &str) -> Result<Component, Error> {
        if let Some(asked) = self.kubernetes.as_ref().filter(|asked| *asked != version) {
            return Err(Error::Other(format!(
                "--kubernetes asks for {asked}, but the node image {} has {version}. \
                 Leave out either that flag, or --node-image and UPGAUGE_NODE_IMAGE.",
                self.node_image
            )));
        }
        let stock = [STOCK_IMAGE.to_owned(), self.mirrored(STOCK_IMAGE)]
            .iter()
            .any(|name| self.node_image.strip_prefix(name).is_some_and(|rest| rest.starts_with([':', '@'])));
        Ok(Component {
            name: "kubernetes".to_owned(),
            version: version.to_owned(),
            fidelity: if stock { Fidelity::Upstream } else { Fidelity::User },
            source: Some(format!("node image {}", self.node_image)),
            digest: Some(self.digest.clone()),
        })
    }
}

/// Whether a node can pull from this `--registry-mirror`. It has a loopback of its own, and insists on TLS.
pub fn node_reaches(mirror: &str) -> bool {
    let registry = without_scheme(mirror).split('/').next().unwrap_or_default();
    !mirror.starts_with("http://") && !is_loopback(registry)
}

/// Whether `HOST[:PORT]` is this machine's own.
pub(super) fn is_loopback(authority: &str) -> bool {
    let host = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => authority.split(':').next(),
    };
    host.is_some_and(|host| host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
}

pub(super) fn without_scheme(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_replaces_the_registry_and_keeps_the_path() {
        let options = Options { mirror: Some("mirror.example/cache".into()), ..Options::default() };
        assert_eq!(options.mirrored("ghcr.io/fluxcd/flux:v1"), "mirror.example/cache/fluxcd/flux:v1");
        assert_eq!(options.mirrored("kindest/node:v1.34.3"), "mirror.example/cache/kindest/node:v1.34.3");
    }

    #[test]
    fn a_node_reaches_neither_loopback_nor_plain_http() {
        assert!(node_reaches("mirror.example:5000/cache") && node_reaches("https://localhost.example"));
        for mirror in ["localhost:5000", "https://127.0.0.1/cache", "[::1]:5000", "http://mirror.example"] {
            assert!(!node_reaches(mirror), "{mirror}");
        }
    }

    #[test]
    fn a_node_of_another_version_than_was_asked_for_is_refused() {
        let options = Options { kubernetes: Some("v1.33.0".into()), ..Options::default() };
        assert!(options.component("v1.34.3").unwrap_err().to_string().contains("has v1.34.3"));
        assert_eq!(options.component("v1.33.0").unwrap().fidelity, Fidelity::User);
    }
}
