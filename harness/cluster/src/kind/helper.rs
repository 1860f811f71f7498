//! This program in a container beside the node.

use std::path::Path;

use testcontainers::core::{AccessMode, Mount, WaitFor};
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};

use super::linkage::Linkage;
use super::{docker, owned};
use crate::error::Error;
use crate::setup::{FIXTURE_SUBCOMMAND, Setup};

/// What a helper prints once it answers.
pub const LISTENING: &str = "listening";
const FOLDER: &str = "/served";
const PROGRAMS: &str = "/upgauge";

pub type Container = ContainerAsync<GenericImage>;

/// Runs `upgauge __fixture FIXTURE FOLDER PORT`.
pub struct Helper<'a> {
    pub name: String,
    pub fixture: &'a str,
    pub folder: &'a Path,
    pub port: u16,
    /// As `docker run --network` takes it.
    pub network: String,
}

impl Helper<'_> {
    /// The container runs the node's image with this program mounted into it, so no image is left behind.
    pub async fn start(self, setup: &Setup, cluster: &str) -> Result<Container, Error> {
        let options = &setup.kind_options;
        let Linkage { loader, libraries } = Linkage::of(&options.upgauge).await?;
        let inside = |name: &str| format!("{PROGRAMS}/{name}");
        let mut mounts =
            vec![(FOLDER.to_owned(), self.folder.to_owned()), (inside("upgauge"), options.upgauge.clone())];
        mounts.extend(libraries.into_iter().map(|(name, path)| (inside(&name), path)));
        let mut words: Vec<String> = Vec::new();
        if let Some(loader) = loader {
            mounts.push((inside("loader"), loader));
            words.extend([inside("loader"), "--library-path".to_owned(), PROGRAMS.to_owned()]);
        }
        words.push(inside("upgauge"));
        words.extend([FIXTURE_SUBCOMMAND, self.fixture, FOLDER, &self.port.to_string()].map(str::to_owned));

        // An id has the form NAME:TAG whichever way the user has spelt the image.
        let id = docker::run(&["image", "inspect", "--format", "{{.Id}}", "--", &options.node_image]).await?;
        let (algorithm, hash) = id.split_once(':').unwrap_or_default();
        let Self { name, network, .. } = self;
        let request = GenericImage::new(algorithm, hash)
            .with_entrypoint(&words[0])
            .with_wait_for(WaitFor::message_on_stdout(LISTENING))
            .with_cmd(words[1..].to_vec())
            .with_container_name(&name)
            .with_label(owned::SERVER_LABEL, cluster)
            .with_readonly_rootfs(true)
            .with_host_config_modifier(move |config| {
                (config.publish_all_ports, config.network_mode) = (Some(false), Some(network.clone()));
            });
        let request = mounts.into_iter().fold(request, |request, (target, source)| {
            request.with_mount(
                Mount::bind_mount(source.to_string_lossy(), target).with_access_mode(AccessMode::ReadOnly),
            )
        });
        owned::creating(&setup.dir, async move {
            request.start().await.map_err(|error| {
                Error::Other(format!(
                    "cannot start the container {name}: {error}\n\
                     The engine must be on this machine. If you reach it through a Docker context, set DOCKER_HOST."
                ))
            })
        })
        .await
    }
}
