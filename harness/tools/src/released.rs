//! Items that have been replaced, as they were released.

use crate::{Program, Status, Toolbox};

impl Program {
    #[deprecated(note = "use `KNOWN`, which also has kube-scheduler and helm")]
    pub const ALL: [Self; 8] = *Self::KNOWN.first_chunk().expect("programs are only ever added, at the end");
}

impl Toolbox {
    #[deprecated(note = "use `statuses`")]
    #[allow(deprecated)]
    pub async fn survey(&self) -> Vec<Status> {
        self.statuses(&Program::ALL).await
    }
}
