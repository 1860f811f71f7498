//! The way to a helm-controller's log and metrics, in upgauge's own cluster or in somebody else's.

use std::sync::Arc;

use futures::stream::BoxStream;
use serde_json::Value;
use upgauge_cluster::{Cluster, Error};

use crate::live::Controllers;

pub enum Reach {
    Own(Arc<Cluster>),
    Live(Box<Controllers>),
}

impl Reach {
    pub async fn logs(&self, pod: &Value) -> Result<BoxStream<'static, std::io::Result<String>>, Error> {
        match self {
            Self::Own(cluster) => cluster.logs(pod).await,
            Self::Live(live) => live.logs(pod).await.map_err(Error::Other),
        }
    }

    pub async fn metrics(&self, pod: &Value, port: &str) -> Result<String, Error> {
        match self {
            Self::Own(cluster) => cluster.metrics(pod, port).await,
            Self::Live(live) => live.metrics(pod, port).await.map_err(Error::Other),
        }
    }
}
