//! Other work on the machine.

use std::sync::Arc;

/// Threads that each keep a core busy until this is dropped.
pub struct Load(Arc<()>);

impl Load {
    pub fn of(threads: usize) -> Self {
        let load = Self(Arc::default());
        for _ in 0..threads {
            let wanted = Arc::downgrade(&load.0);
            std::thread::spawn(move || while wanted.strong_count() > 0 {});
        }
        load
    }
}
