//! The way to a helm-controller's log and metrics, in upgauge's own cluster or in somebody else's.

use std::sync::Arc;

use futures::stream::BoxStream;
use serde_json::Value;
use upgauge_cluster::Cluster;

use super::remote::Controllers;
use super::request::Error;

pub enum Reach {
    Own(Arc<Cluster>),
    Live(Box<Controllers>),
}

impl Reach {
    pub async fn logs(&self, pod: &Value) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        match self {
            Self::Own(cluster) => Ok(cluster.logs(pod).await?),
            Self::Live(live) => live.logs(pod).await,
        }
    }

    pub async fn metrics(&self, pod: &Value, port: &str) -> Result<String, Error> {
        match self {
            Self::Own(cluster) => Ok(cluster.metrics(pod, port).await?),
            Self::Live(live) => live.metrics(pod, port).await,
        }
    }
}
