//! The formats of upgauge: what a user writes, what is run, what is recorded and what is concluded.
//!
//! A scenario becomes a [`plan::CasePlan`] once. Running it gives a [`recording::Recording`], and
//! judging that gives a [`result::CaseResult`]. Nothing here talks to a cluster.

pub mod archive;
pub mod check;
pub mod component;
pub mod disarm;
pub mod forecast;
pub mod missing;
pub mod plan;
pub mod policy;
pub mod predicate;
mod problem;
pub mod recording;
mod released;
pub mod result;
pub mod scenario;
pub mod versions;
pub mod yaml;

pub use upgauge_kube::Seconds;

pub use self::released::*;
