//! How observers are ended.

use std::time::Duration;

use tokio::sync::watch;

/// Tells an observer to read its source one last time.
#[derive(Clone)]
pub struct Finish(pub watch::Receiver<bool>);

impl Finish {
    pub async fn asked(mut self) {
        let _ = self.0.wait_for(|finish| *finish).await;
    }

    /// Waits for this long at most.
    pub async fn is_asked_within(&self, time: Duration) -> bool {
        tokio::time::timeout(time, self.clone().asked()).await.is_ok()
    }
}
