//! Doing work side by side, and no piece of it twice.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Registries throttle a client that asks for much more at once.
const AT_ONCE: usize = 8;

/// Answers by their question. A thread that asks what another is working out waits for that answer.
pub struct Answers<T>(Mutex<BTreeMap<String, Arc<OnceLock<T>>>>);

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Answers<T> {
    pub fn get(&self, question: &str, work_out: impl FnOnce() -> T) -> T {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = all.entry(question.to_owned()).or_default().clone();
        drop(all);
        answer.get_or_init(work_out).clone()
    }
}

/// The results are in the order of the items.
pub fn in_parallel<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE.min(items.len()) {
            scope.spawn(|| {
                let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for index in indexes.take_while(|index| *index < items.len()) {
                    results[index].get_or_init(|| work(&items[index]));
                }
            });
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
