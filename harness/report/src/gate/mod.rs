//! The release gate: one decision from many runs.

mod outcome;

pub use self::outcome::{Case, Category, Cause, Comparison, Decision, FORMAT, Gate, Waiver, WaiverState};
