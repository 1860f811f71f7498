//! Figures beside their targets, printed as they come.

use std::ops::RangeBounds;
use std::process::Command;
use std::time::Instant;

use nix::unistd::Pid;
use upgauge_model::Seconds;

use crate::support::Output;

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

/// The most that a process has had in memory so far, in MiB.
pub fn peak_memory(process: Pid) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
