//! Turns a recording into measurements and verdicts.
//!
//! The recording is indexed once (`history`), holds and moments are measured from that (`holds`,
//! `moments`), each check is put to the measurements (`rules`, `defaults`), `verdict` asks whether the recording
//! can carry the answer, and a failure is traced to its cause (`diagnosis`).
//! `docs/measuring.md` gives the method and its limits.

mod case;
mod defaults;
mod diagnosis;
mod error;
mod evidence;
pub mod forecast;
mod history;
mod holds;
mod interval;
mod moments;
mod not_tested;
mod projection;
mod rules;
mod samples;
mod verdict;
mod waivers;
mod wording;

pub use self::case::{judge, judge_file};
pub use self::defaults::default_checks;
