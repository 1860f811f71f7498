//! Turns a recording into measurements and verdicts.
//!
//! The recording is indexed once (`history`), holds and moments are measured from that (`holds`,
//! `moments`), each check is put to the measurements (`rules`, `defaults`), and a failure is traced to its cause
//! (`diagnosis`). `docs/measuring.md` gives the method and its limits.

mod case;
mod defaults;
mod diagnosis;
pub mod forecast;
mod history;
mod holds;
mod interval;
mod moments;
mod projection;
mod rules;
mod samples;

pub use self::case::judge;
