//! Reports and the release gate.

pub mod format;
pub mod gate;
pub mod terminal;
