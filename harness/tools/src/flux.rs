//! Asking flux which controllers belong to its release.

use std::time::Duration;

use crate::cache::Cache;
use crate::command::{self, Command};
use crate::{Program, Tool, fingerprint};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Export(#[from] command::Error),
    #[error("`flux install --export` names no tagged image of {0}")]
    NoImage(Program),
}

/// A controller's image, as Flux's manifests name it.
pub struct Release {
    pub repository: String,
    pub tag: String,
}

pub async fn release(controller: Program, flux: &Tool, cache: &Cache) -> Result<Release, Error> {
    let key = format!("images-{}", fingerprint::key(flux.component.digest.as_deref().map(str::as_bytes)));
    let images = match cache.recall::<Vec<String>>(&key) {
        Some(images) => images,
        None => {
            let export =
                Command::new(&flux.path).args(["install", "--export"]).env("KUBECONFIG", "/dev/null");
            let manifests = export.run(Duration::from_secs(60)).await?;
            let images = manifests.lines().filter_map(|line| line.trim().strip_prefix("image: "));
            let images = images.map(str::to_owned).collect();
            cache.remember(&key, &images);
            images
        }
    };
    images
        .iter()
        .filter_map(|image| image.rsplit_once(':'))
        .find(|(repository, _)| repository.rsplit('/').next() == Some(controller.name()))
        .map(|(repository, tag)| Release { repository: repository.to_owned(), tag: tag.to_owned() })
        .ok_or(Error::NoImage(controller))
}
