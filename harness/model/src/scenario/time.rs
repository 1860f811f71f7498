//! Production time, and what the time scale makes of it.

use upgauge_kube::duration;
use upgauge_kube::time_scale::{self, SHORTEST_BUDGET, SHORTEST_TIMEOUT};

use super::reader::{Reader, Workspace};
use super::scalar;
use crate::Seconds;
use crate::problem::{Place, Read};
use crate::yaml::Node;

const SCALES: std::ops::RangeInclusive<f64> = 0.1..=10_000.0;

/// A kind of time that stops meaning anything below some length, because Flux polls every 5 s at any scale.
#[derive(Clone, Copy)]
pub struct Floor {
    what: &'static str,
    seconds: Seconds,
    remedy: &'static str,
}

pub const TIMEOUT: Floor =
    Floor { what: "timeout", seconds: SHORTEST_TIMEOUT, remedy: "lengthen the timeout" };
pub const DEFAULT_TIMEOUT: Floor = Floor { what: "default timeout", remedy: "set spec.timeout", ..TIMEOUT };
const BUDGET: Floor = Floor { what: "budget", seconds: SHORTEST_BUDGET, remedy: "raise the budget" };
pub const WORKER_WAIT: Floor = Floor { remedy: "use a `hold` check of `queueing`", ..BUDGET };

/// A time that the scale takes below its floor.
pub struct Squeeze {
    place: Place,
    floor: Floor,
    written: Seconds,
    scale: f64,
    /// The largest scale that works.
    largest: f64,
}

/// Only the tightest is reported, because only its largest scale works for all the others.
pub fn report_tightest(workspace: &Workspace) {
    let Some(squeeze) = workspace.tightest.take() else { return };
    let Squeeze { place, floor, written, scale, largest } = &squeeze;
    let cause = format!(
        "a time scale of {scale} takes the {} of {} to {}, under {}s; the largest scale that works is {largest}",
        floor.what,
        duration::format(*written),
        duration::format(written / scale),
        floor.seconds,
    );
    workspace.log.refuse(place, cause, format!("lower the scale, or {}", floor.remedy));
}

pub fn scale_above(r: &Reader, node: &Node, written: Seconds, floor: Floor) -> Seconds {
    let mut tightest = r.workspace.tightest.borrow_mut();
    if let Some(largest) = time_scale::exceeded(r.scale, written, floor.seconds)
        && tightest.as_ref().is_none_or(|other| largest < other.largest)
    {
        *tightest = Some(Squeeze { place: node.place.clone(), floor, written, scale: r.scale, largest });
    }
    written / r.scale
}

pub fn scale(r: &Reader, node: &Node) -> Read<f64> {
    let scale = scalar::amount(r, node)?;
    usable_scale(r, node, scale, "timeScale")
}

pub fn usable_scale(r: &Reader, node: &Node, scale: f64, given_as: &str) -> Read<f64> {
    let cause = format!("{given_as} is {scale}, and must be from {} to {}", SCALES.start(), SCALES.end());
    if SCALES.contains(&scale) { Ok(scale) } else { Err(r.refuse(node, cause, "")) }
}

pub fn parse(r: &Reader, node: &Node, text: &str) -> Read<Seconds> {
    duration::parse(text)
        .map_err(|error| r.refuse(node, error, "write a duration such as 90s, 1m30s or 1.5h"))
}

/// In production time, even if a placeholder has scaled it.
pub fn written(r: &Reader, node: &Node) -> Read<Seconds> {
    let text = node.text().filter(|_| !node.is_null()).ok_or_else(|| r.mismatch(node, "a duration"))?;
    Ok(parse(r, node, text)? * if node.is_scaled() { r.scale } else { 1.0 })
}

pub fn delay(r: &Reader, node: &Node) -> Read<Seconds> {
    Ok(written(r, node)? / r.scale)
}

/// A delay that is longer than nothing.
pub fn period(r: &Reader, node: &Node) -> Read<Seconds> {
    let seconds = delay(r, node)?;
    if seconds > 0.0 { Ok(seconds) } else { Err(r.mismatch(node, "a duration longer than 0s")) }
}

pub fn budget(r: &Reader, node: &Node) -> Read<Seconds> {
    Ok(scale_above(r, node, written(r, node)?, BUDGET))
}

/// A latency is negative when its end came first.
pub fn signed(r: &Reader, node: &Node, read: fn(&Reader, &Node) -> Read<Seconds>) -> Read<Seconds> {
    match node.text().and_then(|text| text.strip_prefix('-')) {
        Some(text) if node.is_scaled() => Ok(-parse(r, node, text)?),
        Some(text) => Ok(-parse(r, node, text)? / r.scale),
        None => read(r, node),
    }
}
