//! Writes that must not be lost.

use std::time::Duration;

/// The pause after a write that did not reach the API server.
const RETRY: Duration = Duration::from_millis(200);

/// Writes until the API server has answered. A refusal means that the object has moved on.
pub async fn persist<T, F: Future<Output = Result<T, upgauge_api::Error>>>(
    write: impl Fn() -> F,
) -> Option<T> {
    loop {
        match write().await {
            Ok(written) => return Some(written),
            Err(error) if error.code().is_some_and(|code| code < 429) => {
                tracing::debug!(%error, "a write was refused");
                return None;
            }
            Err(_) => tokio::time::sleep(RETRY).await,
        }
    }
}
