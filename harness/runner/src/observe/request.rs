//! The deadline of a request that an observer makes, and the ways in which one fails.

use std::time::Duration;

use upgauge_kube::object::Key;

/// For one answer of the API server.
pub const DEADLINE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the API server did not answer in {} s", DEADLINE.as_secs())]
    NoAnswer,
    #[error("the cluster's objects were not listed in {} s", DEADLINE.as_secs())]
    NotListed,
    #[error("{pod} has no port {port}")]
    NoPort { pod: Key, port: String },
    #[error("it does not log JSON at level info or below")]
    LogSettings,
    #[error(transparent)]
    Log(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Address(#[from] hyper::http::Error),
    #[error(transparent)]
    Api(#[from] upgauge_api::Error),
    #[error(transparent)]
    Cluster(#[from] upgauge_cluster::Error),
}

pub async fn answer<T>(request: impl Future<Output = Result<T, impl Into<Error>>>) -> Result<T, Error> {
    tokio::time::timeout(DEADLINE, request).await.map_err(|_| Error::NoAnswer)?.map_err(Into::into)
}
