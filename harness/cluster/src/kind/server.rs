//! The file server, as a container on kind's network.

use std::path::Path;

use super::helper::{Container, Helper};
use super::{docker, node};
use crate::error::Error;
use crate::setup::Setup;

const PORT: u16 = 8080;

pub struct Server {
    pub address: String,
    pub container: Container,
}

impl Server {
    pub async fn start(setup: &Setup, cluster: &str, root: &Path) -> Result<Self, Error> {
        let name = format!("{cluster}-files");
        let helper = Helper {
            name: name.clone(),
            fixture: "serve",
            folder: root,
            port: PORT,
            network: node::NETWORK.to_owned(),
        };
        let container = helper.start(setup, cluster).await?;
        // Pods cannot resolve the names of containers on every node image.
        let format = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}";
        Ok(Self { address: docker::run(&["inspect", "--format", format, &name]).await?, container })
    }

    pub fn url(&self) -> String {
        format!("http://{}:{PORT}", self.address)
    }
}
