//! Limits how many clusters start at once, across all of a user's runs.
//!
//! A starting cluster takes two cores for some seconds. Several at once would disturb the timing of the
//! cases that are running already.

use std::fs::File;
use std::num::NonZeroUsize;
use std::time::Duration;

use futures::future::select_all;
use tokio::sync::oneshot;

/// Past this, whoever has the slots is taken to be stuck, and the case starts without one.
pub const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Given back when it is dropped, or when its process ends.
pub struct StartSlot {
    _lock: Option<File>,
}

impl StartSlot {
    pub async fn take() -> std::io::Result<Self> {
        let dir = upgauge_tools::cache_dir().map_err(std::io::Error::other)?.join("starting");
        let slots = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).div_ceil(2);
        let queue = |slot: usize| {
            std::fs::create_dir_all(&dir)?;
            let file = File::create(dir.join(slot.to_string()))?;
            let (sender, receiver) = oneshot::channel();
            // A lock that comes when nobody waits for it any more is dropped with the message.
            std::thread::spawn(move || sender.send(file.lock().ok().map(|()| file)));
            Ok(receiver)
        };
        let queues: std::io::Result<Vec<_>> = (0..slots).map(queue).collect();
        let first = select_all(queues?);
        Ok(Self {
            _lock: tokio::time::timeout(LONGEST_WAIT, first).await.ok().and_then(|(lock, ..)| lock.ok()?),
        })
    }
}
