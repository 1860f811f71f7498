//! Reports and the release gate.

pub mod format;
pub mod gate;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod terminal;
mod wording;
