//! Figures beside their targets, printed as they come.

use std::ops::RangeBounds;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use upgauge_model::Seconds;

use crate::support::{Output, Running};

#[derive(Default)]
pub struct Table {
    missed: bool,
}

impl Table {
    /// `basis` has the measurements that the figure was made from.
    pub fn row(
        &mut self,
        what: &str,
        figure: f64,
        target: impl RangeBounds<f64> + std::fmt::Debug,
        basis: &str,
    ) {
        let met = target.contains(&figure);
        self.missed |= !met;
        println!(
            "{:6}  {what}: {figure:.3} (target {target:?}); {basis}",
            if met { "met" } else { "MISSED" }
        );
    }

    pub fn has_miss(&self) -> bool {
        self.missed
    }
}

/// How long a command takes, which has to succeed.
pub fn time(command: &mut Command) -> Seconds {
    let began = Instant::now();
    Output::of(command).exits(0);
    began.elapsed().as_secs_f64()
}

/// The middle one of three measurements.
pub fn median(measure: impl FnMut(usize) -> Seconds) -> Seconds {
    let mut all = [1, 2, 3].map(measure);
    all.sort_by(f64::total_cmp);
    all[1]
}

/// Takes the measurements in turn, so that a machine whose speed drifts treats them alike. Gives the median of each.
pub fn alternating<const N: usize>(rounds: usize, mut measure: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let all: Vec<[f64; N]> = (1..=rounds).map(&mut measure).collect();
    std::array::from_fn(|column| {
        let mut figures: Vec<f64> = all.iter().map(|row| row[column]).collect();
        figures.sort_by(f64::total_cmp);
        figures[rounds / 2]
    })
}

/// Of a process and of all that it has started: each one's folder in `/proc`.
pub fn family(process: &str) -> Vec<PathBuf> {
    let dir = Path::new("/proc").join(process);
    let tasks = dir.join("task").read_dir().into_iter().flatten().flatten();
    let children: String =
        tasks.map(|task| std::fs::read_to_string(task.path().join("children")).unwrap_or_default()).collect();
    [dir].into_iter().chain(children.split_whitespace().flat_map(family)).collect()
}

/// The most that a process has had in memory so far, in MiB.
pub fn peak_memory(process: Pid) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// Likewise, by the time that it has ended.
pub fn peak_memory_of(mut running: Running) -> f64 {
    let mut peak = 0.0;
    while running.ended().is_none() {
        peak = peak_memory(running.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    peak
}
