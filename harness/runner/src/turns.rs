//! Decides when the next case of a run may begin: some always run at once, and more while the machine has room.

use std::time::Duration;

use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use crate::observe::starvation::probe;

const REST: Duration = Duration::from_millis(500);
/// The probes that tell whether there is room. They span more than the start of a cluster.
const PROBES: usize = 8;
/// Below this mean slowdown, a core is mostly free.
const ROOMY: f64 = 1.5;

pub struct Turns {
    certain: Semaphore,
    /// The slowdowns since a case last began because there was room.
    slowdowns: Mutex<Vec<f64>>,
}

/// It lasts until it is dropped.
pub struct Turn<'a> {
    _certain: Option<SemaphorePermit<'a>>,
}

impl Turns {
    pub fn new(certain: usize) -> Self {
        Self { certain: Semaphore::new(certain), slowdowns: Mutex::default() }
    }

    /// Turns come in the order in which they are asked for. The caller limits how many ask at once.
    pub async fn take(&self) -> Turn<'_> {
        self.take_by(async || {
            tokio::time::sleep(REST).await;
            tokio::task::spawn_blocking(probe).await.unwrap_or(f64::INFINITY)
        })
        .await
    }

    async fn take_by(&self, mut slowdown: impl AsyncFnMut() -> f64) -> Turn<'_> {
        let room = async {
            let mut seen = self.slowdowns.lock().await;
            while !seen
                .last_chunk::<PROBES>()
                .is_some_and(|last| last.iter().sum::<f64>() < ROOMY * PROBES as f64)
            {
                let next = slowdown().await;
                seen.push(next);
            }
            seen.clear();
        };
        tokio::select! {
            biased;
            permit = self.certain.acquire() => Turn { _certain: permit.ok() },
            () = room => Turn { _certain: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn take<'a>(turns: &'a Turns, slowdowns: &[f64]) -> Option<Turn<'a>> {
        let mut slowdowns = slowdowns.iter();
        let next = async || match slowdowns.next() {
            Some(slowdown) => *slowdown,
            None => std::future::pending().await,
        };
        turns.take_by(next).now_or_never()
    }

    #[test]
    fn a_certain_turn_needs_no_room_and_passes_on() {
        let turns = Turns::new(1);
        let first = take(&turns, &[]).unwrap();
        assert!(take(&turns, &[3.0; 20]).is_none());
        drop(first);
        assert!(take(&turns, &[]).is_some());
    }

    #[test]
    fn each_further_turn_needs_a_quiet_spell_of_its_own() {
        let turns = Turns::new(0);
        assert!(take(&turns, &[9.0]).is_none());
        assert!(take(&turns, &[1.0; 7]).is_none());
        assert!(take(&turns, &[1.0]).is_some());
        assert!(take(&turns, &[1.0; 7]).is_none());
    }
}
