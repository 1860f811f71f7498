//! The file server, as a container on kind's network.

use std::path::Path;

use testcontainers::core::{AccessMode, Mount, WaitFor};
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};

use super::linkage::Linkage;
use super::options::Options;
use super::{docker, node, owned};
use crate::error::Error;
use crate::setup::FIXTURE_SUBCOMMAND;

/// What `upgauge __fixture serve` prints once it answers.
pub const LISTENING: &str = "listening";

const PORT: u16 = 8080;
const ROOT: &str = "/served";
const PROGRAMS: &str = "/upgauge";

pub struct Server {
    pub url: String,
    pub container: ContainerAsync<GenericImage>,
}

/// The container runs the node's image with this program mounted into it, so no image is left behind.
pub async fn start(options: &Options, cluster: &str, dir: &Path, root: &Path) -> Result<Server, Error> {
    let Linkage { loader, libraries } = Linkage::of(&options.upgauge).await?;
    let inside = |name: &str| format!("{PROGRAMS}/{name}");
    let mut mounts = vec![(ROOT.to_owned(), root.to_owned()), (inside("upgauge"), options.upgauge.clone())];
    mounts.extend(libraries.into_iter().map(|(name, path)| (inside(&name), path)));
    let mut words: Vec<String> = Vec::new();
    if let Some(loader) = loader {
        mounts.push((inside("loader"), loader));
        words.extend([inside("loader"), "--library-path".to_owned(), PROGRAMS.to_owned()]);
    }
    words.push(inside("upgauge"));
    words.extend([FIXTURE_SUBCOMMAND, "serve", ROOT, &PORT.to_string()].map(str::to_owned));

    // An id has the form NAME:TAG whichever way the user has spelt the image.
    let id = docker::run(&["image", "inspect", "--format", "{{.Id}}", "--", &options.node_image]).await?;
    let (algorithm, hash) = id.split_once(':').unwrap_or_default();
    let name = format!("{cluster}-files");
    let request = GenericImage::new(algorithm, hash)
        .with_entrypoint(&words[0])
        .with_wait_for(WaitFor::message_on_stdout(LISTENING))
        .with_cmd(words[1..].to_vec())
        .with_container_name(&name)
        .with_label(owned::SERVER_LABEL, cluster)
        .with_network(node::NETWORK)
        .with_readonly_rootfs(true)
        .with_host_config_modifier(|config| config.publish_all_ports = Some(false));
    let request = mounts.into_iter().fold(request, |request, (target, source)| {
        request.with_mount(
            Mount::bind_mount(source.to_string_lossy(), target).with_access_mode(AccessMode::ReadOnly),
        )
    });
    let container = owned::creating(dir, async move {
        request.start().await.map_err(|error| {
            Error::Other(format!(
                "cannot start the file server's container: {error}\n\
                 The engine must be on this machine. If you reach it through a Docker context, set DOCKER_HOST."
            ))
        })
    })
    .await?;
    // Pods cannot resolve the names of containers on every node image.
    let format = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}";
    let address = docker::run(&["inspect", "--format", format, &name]).await?;
    Ok(Server { url: format!("http://{address}:{PORT}"), container })
}
